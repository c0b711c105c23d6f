/* Counts how often something happens in a run, and finds one of those times.
 *
 * Hits are in the order of their images' numbers, and within an image in that of time. They come
 * through the events with their moments, so no hit costs a stop. */
#include "common/symbols/module.h"
#include "replayer/moments/search.h"

#include <stdlib.h>
#include <string.h>

enum {
	KEPT_HITS = 256 /* of each image; an earlier one is found by another run */
};

struct hunted_image {
	struct hunt *hunt;
	uint64_t count, last_wanted;
	uint64_t doubtful;	 /* the number of the latest such hit, or 0 */
	VEC(struct moment) kept; /* a ring */
	struct map followers;	 /* by the slots of their calls */
	bool has_ended;
};

struct hunt {
	const struct search *search;
	const struct hunter *hunter;
	struct ordinal ordinal;
	const struct manifest_checkpoint *from; /* or NULL */
	const struct census_image *only;	/* or NULL */

	struct hunted_image *images; /* as in the census */
	size_t settled;		     /* so many of the first have ended... */
	uint64_t settled_hits;	     /* ...with this many hits */
	bool has_had_enough;

	struct tree tree;
	struct builder *builder;
	struct replay_observer building;
	struct map calls_seen; /* by function */
	step_list steps;
};

/* NULL if the census lacks it. */
static struct hunted_image *image_of(const struct hunt *hunt, struct replay_view *view)
{
	const struct census_image *image =
		census_image(hunt->search->images, replay_view_image(view));

	return image ? &hunt->images[image - hunt->search->images->items] : NULL;
}

bool sighting_is_new_call(const struct sighting *sighting, function_id function)
{
	struct hunt *hunt = sighting->image->hunt;
	const uint64_t calls = builder_counts(hunt->builder)[function];
	const bool is_new = calls != map_get(&hunt->calls_seen, function);

	map_set(&hunt->calls_seen, function, calls);
	return is_new;
}

const step_list *sighting_pass(const struct sighting *sighting, bool is_new_call, bool *is_doubtful)
{
	struct hunted_image *image = sighting->image;
	const uint64_t pc = sighting->look->event.pc;
	const struct code_area *area = space_area_at(sighting->view->space, GUEST(pc));
	const struct spot *spot =
		area && area->origin ? module_spot_at(area->origin->module, pc - area->bias) : NULL;
	struct running_call call;

	image->hunt->steps.count = 0;
	if (!spot || !builder_running_call(sighting->view, &call))
		return &image->hunt->steps;

	struct follower *follower = map_get_pointer(&image->followers, call.slot);

	*is_doubtful = !follower && call.is_inherited;
	if (!follower) {
		follower = xcalloc(1, sizeof *follower);
		map_set_pointer(&image->followers, call.slot, follower);
	} else if (is_new_call) {
		follower_deinit(follower);
		*follower = (struct follower){ 0 };
	}
	follower_pass(follower, spot, &image->hunt->steps);
	return &image->hunt->steps;
}

static void forget_calls(struct hunted_image *image)
{
	for (size_t i = 0; i < image->followers.capacity; i++) {
		AUTO_FREE struct follower *follower =
			(void *)(uintptr_t)image->followers.slots[i].value;

		if (follower)
			follower_deinit(follower);
	}
	map_deinit(&image->followers);
}

/* No image that may still have hits comes before the one that has the wanted hit. */
static void check_if_enough(struct hunt *hunt)
{
	const census *all = hunt->search->images;
	const struct hunted_image *next =
		&hunt->images[hunt->only ? (size_t)(hunt->only - all->items) : hunt->settled];

	hunt->has_had_enough |=
		!hunt->ordinal.is_from_end && next < hunt->images + all->count &&
		next->count + (hunt->only ? 0 : hunt->settled_hits) >= hunt->ordinal.number;
}

static void keep(struct hunted_image *image, struct moment moment, bool is_doubtful)
{
	if (image->count == image->last_wanted)
		return;
	if (image->kept.count < KEPT_HITS)
		vec_push(&image->kept, moment);
	else
		image->kept.items[image->count % KEPT_HITS] = moment;
	image->count++;
	if (is_doubtful)
		image->doubtful = image->count;
}

static void on_look(void *context, struct replay_view *view, const struct look *look)
{
	struct hunt *hunt = context;
	const struct hunter *hunter = hunt->hunter;
	const struct sighting sighting = { view, look, hunt->builder, hunt->tree.functions,
					   image_of(hunt, view) };

	if (look->event.kind == LOOK_PYTHON_CODE) {
		const function_id function = builder_python_function(view, look->event.value);

		if (function)
			replay_view_sight(view)->new_marks = hunter->marks(
				hunter->context, functions_get(hunt->tree.functions, function));
		return;
	}
	if (!sighting.image)
		return;

	struct hits hits = hunter->take(hunter->context, &sighting);

	if ((hunt->only && hunt->only->number != look->moment.image) ||
	    (hunt->search->thread && strcmp(hunt->search->thread, replay_view_thread(view)) != 0))
		return;
	/* A checkpoint does not say how many points its own tick has had. */
	hits.is_doubtful |= hunt->from && hunt->from->ticks == look->moment.ticks;
	while (hits.count--)
		keep(sighting.image, look->moment, hunt->from && hits.is_doubtful);
	check_if_enough(hunt);
}

static void on_begin(void *context, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	const struct hunt *hunt = context;
	const struct hunter *hunter = hunt->hunter;

	hunt->building.begin(hunt->building.context, view, parent, spawn);
	view->other_state = context;
	*replay_view_sight(view) =
		(struct sight){ .kinds = hunter->looks | LOOK_BIT(LOOK_PYTHON_CODE),
				.line = hunter->line };
	replay_view_tailor(view, hunter->looks & LOOKS_WITHIN_PYTHON ? FLAVOUR_PYTHON_LINES : 0,
			   hunter->spots);
}

static void on_end(struct replay_view *view)
{
	struct hunt *hunt = view->other_state;
	struct hunted_image *image = image_of(hunt, view);

	hunt->building.end(view);
	if (!image || hunt->has_had_enough)
		return;
	forget_calls(image);
	image->has_ended = true;
	while (hunt->settled < hunt->search->images->count && hunt->images[hunt->settled].has_ended)
		hunt->settled_hits += hunt->images[hunt->settled++].count;
	check_if_enough(hunt);
}

static void hunt_run(struct hunt *hunt)
{
	const census *all = hunt->search->images;

	hunt->images = xcalloc(all->count, sizeof *hunt->images);
	for (size_t i = 0; i < all->count; i++)
		hunt->images[i] = (struct hunted_image){
			.hunt = hunt,
			.last_wanted = hunt->ordinal.is_from_end ? UINT64_MAX : hunt->ordinal.number
		};
	hunt->tree.functions = functions_create();
	hunt->builder = builder_create(&hunt->tree, hunt->hunter->internals ? BUILD_INTERNALS : 0);

	struct replay_observer observer = hunt->building = builder_observer(hunt->builder, 1);

	observer.context = observer.look_context = hunt;
	observer.begin = on_begin;
	observer.end = on_end;
	observer.look = on_look;
	observer.enough = &hunt->has_had_enough;
	replay_set_window(hunt->search->replay,
			  (struct replay_window){ .has_from = hunt->from,
						  .from = hunt->from ? hunt->from->id : 0 });
	replay_run(hunt->search->replay, &observer);
	replay_set_window(hunt->search->replay, (struct replay_window){ 0 });
}

static void hunt_deinit(struct hunt *hunt)
{
	for (size_t i = 0; i < hunt->search->images->count; i++) {
		forget_calls(&hunt->images[i]);
		vec_free(&hunt->images[i].kept);
	}
	free(hunt->images);
	builder_destroy(hunt->builder);
	functions_destroy(hunt->tree.functions);
	tree_deinit(&hunt->tree);
	map_deinit(&hunt->calls_seen);
	vec_free(&hunt->steps);
}

enum outcome {
	OUTCOME_FOUND,
	OUTCOME_TOO_FEW,
	OUTCOME_NOT_KEPT, /* `*next` is the hunt that will find it */
};

static enum outcome hunt_once(struct hunt *hunt, uint64_t *total, struct hunt *next)
{
	const struct search *search = hunt->search;
	enum outcome outcome = OUTCOME_TOO_FEW;

	hunt_run(hunt);
	*total = 0;
	for (size_t i = 0; i < search->images->count; i++)
		*total += hunt->images[i].count;
	if (*total >= hunt->ordinal.number) {
		uint64_t before = hunt->ordinal.is_from_end ? *total - hunt->ordinal.number
							    : hunt->ordinal.number - 1;
		const struct hunted_image *image = hunt->images;

		for (; before >= image->count; image++)
			before -= image->count;
		*next = (struct hunt){ search,
				       hunt->hunter,
				       { before + 1, false },
				       hunt->from,
				       .only = &search->images->items[image - hunt->images] };
		outcome = image->doubtful > before	      ? OUTCOME_TOO_FEW
			  : image->count - before > KEPT_HITS ? OUTCOME_NOT_KEPT
							      : OUTCOME_FOUND;
		search->found->moment = image->kept.items[before % KEPT_HITS];
	} else if (!hunt->from && hunt->hunter->review) {
		hunt->hunter->review(hunt->hunter->context, hunt->builder, hunt->tree.functions);
	}
	hunt_deinit(hunt);
	return outcome;
}

static bool hunt_for(struct hunt hunt, uint64_t *total)
{
	struct hunt next, unused;
	const enum outcome outcome = hunt_once(&hunt, total, &next);

	return (outcome == OUTCOME_NOT_KEPT ? hunt_once(&next, total, &unused) : outcome) ==
	       OUTCOME_FOUND;
}

/* Tries the last stretch of the last image, and then four times as many each time. */
static bool find_near_end(const struct search *search, const struct hunter *hunter,
			  struct ordinal ordinal)
{
	const struct census_image *image = search->image ? search->image : vec_last(search->images);
	const struct manifest *manifest = replay_manifest(search->replay);
	size_t stretches = 0, wanted = 1, all = 0;
	uint64_t total;

	vec_each(checkpoint, &manifest->checkpoints)
		all += checkpoint->image == image->number;
	for (size_t i = manifest->checkpoints.count; i-- && wanted <= all / 2;) {
		const struct manifest_checkpoint *from = &manifest->checkpoints.items[i];

		if (from->image != image->number || ++stretches < wanted)
			continue;
		if (hunt_for((struct hunt){ search, hunter, ordinal, from, .only = image }, &total))
			return true;
		wanted *= 4;
	}
	return false;
}

bool hits_find(const struct search *search, const struct hunter *hunter, struct ordinal ordinal,
	       uint64_t *total)
{
	const bool is_found =
		(ordinal.is_from_end && find_near_end(search, hunter, ordinal)) ||
		hunt_for((struct hunt){ search, hunter, ordinal, .only = search->image }, total);

	replay_forget_spots(search->replay, hunter->spots);
	return is_found;
}
