/* Follows a sign back for a short way, to learn which places in memory it depends on. */
#include "common/base/hash.h"
#include "common/symbols/module.h"
#include "replayer/cause/race/private.h"
#include "replayer/flow/seeds/seeds.h"

enum {
	SLICE_BUDGET = 12000000,
	DECISIONS_MAX = 3, /* of constants, and of stores */
	CHOICE_STEPS = 12,
	NODES_SEARCHED = 1 << 14,
};

typedef VEC(struct seed) seed_list;

static uint64_t key_of(struct moment moment)
{
	return hash_64(&moment, sizeof moment, 0);
}

bool trail_passes(const struct trail *trail, struct moment moment)
{
	return map_get(&trail->moments, key_of(moment));
}

bool trail_may_reach(const struct trail *trail, const struct cell *cell, struct moment moment)
{
	vec_each(slice, &trail->slices)
		if (slice->has_given_up && slice->gave_up_at.image == moment.image &&
		    moment_compare(moment, slice->gave_up_at) < 0)
			return cell->loads > 1 && cell->stores > 1;
	return false;
}

static void follow(struct trail *trail, const struct seed *seeds, size_t count)
{
	const struct slice_request request = { .timeline = trail->run->flow.timeline,
					       .inputs = trail->run->inputs,
					       .seeds = seeds,
					       .seed_count = count,
					       .budget = SLICE_BUDGET };
	struct slice slice;

	if (!count)
		return;
	slice_follow(&request, &slice);
	vec_each(node, &slice.nodes)
		if (node->flags & (FLOW_LOADS | FLOW_STORES | FLOW_CALL))
			map_set(&trail->moments, key_of(node->moment), true);
	vec_push(&trail->slices, slice);
}

/* The last test that the user's own line passed, before the call in which the moment lies. */
static void add_decision(const struct trail *trail, struct moment moment, seed_list *seeds)
{
	struct replay *replay = timeline_visit(trail->run->flow.timeline, moment);
	struct scene scene;

	if (!replay)
		return;
	scene_init(&scene, &trail->run->flow, replay);
	if (scene.site.grade != SITE_FOREIGN && !scene.python)
		vec_push(seeds,
			 (struct seed){ replay_now(replay), SEED_BRANCH,
					.address = scene.native ? scene.stack.native.frames
									  .items[scene.native - 1]
									  .slot
								: 0 });
	scene_deinit(&scene);
	replay_close(replay);
}

/* A compiler may load a constant first, and only then test whether to keep it. */
static void add_later_decision(const struct trail *trail, struct moment moment, seed_list *seeds)
{
	struct replay *replay = timeline_visit(trail->run->flow.timeline, moment);

	if (!replay)
		return;

	const uint64_t sp = replay_regs(replay).gpr[GPR_RSP];

	for (size_t i = 0; i < CHOICE_STEPS && replay_step(replay) == ARRIVED &&
			   replay_regs(replay).gpr[GPR_RSP] == sp;
	     i++)
		moment = replay_now(replay);
	vec_push(seeds, (struct seed){ moment, .kind = SEED_BRANCH });
	replay_close(replay);
}

/* The constants that the sign has from the user's own code. */
static void add_choices(const struct trail *trail, const struct slice *slice, seed_list *seeds)
{
	size_t count = 0;

	vec_each(end, &slice->ends) {
		const struct moment moment = slice->nodes.items[end->node].moment;

		if (end->origin.kind != ORIGIN_CODE || count++ >= DECISIONS_MAX)
			continue;
		add_decision(trail, moment, seeds);
		if (end->node && !slice->nodes.items[end->node].flags)
			add_later_decision(trail, moment, seeds);
	}
}

/* The last stores of the last few other threads. */
static void add_stores(const struct trail *trail, const struct slice *slice, seed_list *seeds)
{
	const char *own = turn_at(&trail->turns, trail->start)->thread, *last = NULL;
	size_t count = 0;

	vec_each(node, &slice->nodes) {
		if (node->moment.image != trail->image->number || !(node->flags & FLOW_STORES))
			continue;

		const char *thread = turn_at(&trail->turns, node->moment)->thread;

		if (thread != last && thread != own && count++ < DECISIONS_MAX)
			add_decision(trail, node->moment, seeds);
		last = thread;
	}
}

/* A race often shows only in what was decided: a constant status, or a store that was made twice.
 */
static void follow_decisions(struct trail *trail)
{
	seed_list seeds = { 0 };

	add_decision(trail, trail->start, &seeds);
	vec_each(slice, &trail->slices) {
		add_choices(trail, slice, &seeds);
		if (trail->image)
			add_stores(trail, slice, &seeds);
	}
	follow(trail, seeds.items, seeds.count);
	vec_free(&seeds);
}

static void take_image(struct trail *trail, uint32_t number)
{
	const struct census_image *image = census_image(&trail->run->images, number);

	if (trail->image || !image || !image_has_threads(image))
		return;
	trail->image = image;
	trail->turns = turns_read(trail->run, image);
}

static void choose_image(struct trail *trail)
{
	uint32_t last = trail->start.image;

	take_image(trail, last);
	vec_each(slice, &trail->slices)
		vec_each(node, &slice->nodes)
			if (node->moment.image != last)
				take_image(trail, last = node->moment.image);
}

/* The C library's own memory matters only where it takes a value from one thread to another. */
static bool may_be_shared(const struct trail *trail, const struct slice *slice,
			  const struct flow_node *node, const struct code_space *space)
{
	const struct code_area *area = space_area_at(space, GUEST(node->moment.pc));

	if (!area || !area->origin || !module_is_c_library(area->origin->module))
		return true;
	return turn_at(&trail->turns, node->moment)->thread !=
	       turn_at(&trail->turns, slice->nodes.items[node->parent].moment)->thread;
}

static void add_cell(struct trail *trail, const struct flow_node *node,
		     const struct flow_node *user)
{
	struct cell *cell = cells_add(&trail->cells, node->address, node->size);

	if (!cell)
		return;

	/* An instruction that reads and writes the cell has a node only for the write. */
	const struct flow_node *use = node->flags & FLOW_LOADS ? node : user;

	if (!cell->use.thread && !(use->flags & FLOW_SEED))
		cell->use = (struct memory_access){ use->moment,
						    turn_at(&trail->turns, use->moment)->thread };
	cell->loads += node->flags & FLOW_LOADS ||
		       (user->address == node->address && user->flags & FLOW_STORES);
	cell->stores += !!(node->flags & FLOW_STORES);
}

/* Returns false if the process runs Python, whose memory is the interpreter's business. */
static bool add_native_cells(struct trail *trail)
{
	struct replay *replay =
		timeline_visit(trail->run->flow.timeline, vec_last(&trail->turns)->stop);
	struct python_process python;

	if (!replay)
		return true;

	const struct code_space *space = replay_view(replay)->space;
	const bool is_native = !python_process_find(&python, NULL, space);

	vec_each(slice, &trail->slices)
		for (size_t i = 0; is_native && i < MIN(slice->nodes.count, NODES_SEARCHED); i++) {
			const struct flow_node *node = &slice->nodes.items[i];

			if (node->flags & (FLOW_LOADS | FLOW_STORES) && node->size &&
			    node->moment.image == trail->image->number &&
			    may_be_shared(trail, slice, node, space))
				add_cell(trail, node, &slice->nodes.items[node->parent]);
		}
	replay_close(replay);
	return is_native;
}

void trail_init(struct trail *trail, struct pair *pair, const struct sign *sign)
{
	struct failure ignored = { 0 };
	struct subject subject;

	*trail =
		(struct trail){ pair, &pair->runs[SIDE_B], sign, .start = sign->at[SIDE_B].moment };
	if (subject_find(&trail->run->flow, &sign->at[SIDE_B], NULL, &subject, &ignored))
		follow(trail, subject.seeds.items, subject.seeds.count);
	if (subject.moment.pc)
		trail->start = subject.moment;
	choose_image(trail);
	if (!subject.has_interpreter)
		follow_decisions(trail);
	choose_image(trail);
	if (trail->image && !add_native_cells(trail))
		trail_add_python_cells(trail);
	if (trail->image)
		history_take(trail->run, &trail->turns, &trail->cells);
	subject_deinit(&subject);
	failure_deinit(&ignored);
}

void trail_deinit(struct trail *trail)
{
	vec_each(slice, &trail->slices)
		slice_deinit(slice);
	vec_free(&trail->slices);
	map_deinit(&trail->moments);
	vec_free(&trail->turns);
	cells_free(&trail->cells);
}
