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

bool ancestry_passes(const struct ancestry *ancestry, struct moment moment)
{
	return map_get(&ancestry->moments, key_of(moment));
}

bool ancestry_may_reach(const struct ancestry *ancestry, const struct cell *cell,
			struct moment moment)
{
	vec_each(slice, &ancestry->slices)
		if (slice->has_given_up && slice->gave_up_at.image == moment.image &&
		    moment_compare(moment, slice->gave_up_at) < 0)
			return cell->loads > 1 && cell->stores > 1;
	return false;
}

static void follow(struct ancestry *ancestry, const struct seed *seeds, size_t count)
{
	const struct slice_request request = { .timeline = ancestry->run->flow.timeline,
					       .inputs = ancestry->run->inputs,
					       .seeds = seeds,
					       .seed_count = count,
					       .budget = SLICE_BUDGET };
	struct slice slice;

	if (!count)
		return;
	slice_follow(&request, &slice);
	vec_each(node, &slice.nodes)
		if (node->flags & (FLOW_LOADS | FLOW_STORES | FLOW_CALL))
			map_set(&ancestry->moments, key_of(node->moment), true);
	vec_push(&ancestry->slices, slice);
}

/* The last test that the user's own line passed, before the call in which the moment lies. */
static void add_decision(const struct ancestry *ancestry, struct moment moment, seed_list *seeds)
{
	struct replay *replay = timeline_visit(ancestry->run->flow.timeline, moment);
	struct scene scene;

	if (!replay)
		return;
	scene_init(&scene, &ancestry->run->flow, replay);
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
static void add_later_decision(const struct ancestry *ancestry, struct moment moment,
			       seed_list *seeds)
{
	struct replay *replay = timeline_visit(ancestry->run->flow.timeline, moment);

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
static void add_choices(const struct ancestry *ancestry, const struct slice *slice,
			seed_list *seeds)
{
	size_t count = 0;

	vec_each(end, &slice->ends) {
		const struct moment moment = slice->nodes.items[end->node].moment;

		if (end->origin.kind != ORIGIN_CODE || count++ >= DECISIONS_MAX)
			continue;
		add_decision(ancestry, moment, seeds);
		if (end->node && !slice->nodes.items[end->node].flags)
			add_later_decision(ancestry, moment, seeds);
	}
}

/* The last stores of the last few other threads. */
static void add_stores(const struct ancestry *ancestry, const struct slice *slice, seed_list *seeds)
{
	const char *own = turn_at(&ancestry->turns, ancestry->start)->thread, *last = NULL;
	size_t count = 0;

	vec_each(node, &slice->nodes) {
		if (node->moment.image != ancestry->image->number || !(node->flags & FLOW_STORES))
			continue;

		const char *thread = turn_at(&ancestry->turns, node->moment)->thread;

		if (thread != last && thread != own && count++ < DECISIONS_MAX)
			add_decision(ancestry, node->moment, seeds);
		last = thread;
	}
}

/* A race often shows only in what was decided: a constant status, or a store that was made twice.
 */
static void follow_decisions(struct ancestry *ancestry)
{
	seed_list seeds = { 0 };

	add_decision(ancestry, ancestry->start, &seeds);
	vec_each(slice, &ancestry->slices) {
		add_choices(ancestry, slice, &seeds);
		if (ancestry->image)
			add_stores(ancestry, slice, &seeds);
	}
	follow(ancestry, seeds.items, seeds.count);
	vec_free(&seeds);
}

static void take_image(struct ancestry *ancestry, uint32_t number)
{
	const struct census_image *image = census_image(&ancestry->run->images, number);

	if (ancestry->image || !image || !image_has_threads(image))
		return;
	ancestry->image = image;
	ancestry->turns = turns_read(ancestry->run, image);
}

static void choose_image(struct ancestry *ancestry)
{
	uint32_t last = ancestry->start.image;

	take_image(ancestry, last);
	vec_each(slice, &ancestry->slices)
		vec_each(node, &slice->nodes)
			if (node->moment.image != last)
				take_image(ancestry, last = node->moment.image);
}

/* The C library's own memory matters only where it takes a value from one thread to another. */
static bool may_be_shared(const struct ancestry *ancestry, const struct slice *slice,
			  const struct flow_node *node, const struct code_space *space)
{
	const struct code_area *area = space_area_at(space, GUEST(node->moment.pc));

	if (!area || !area->origin || !module_is_c_library(area->origin->module))
		return true;
	return turn_at(&ancestry->turns, node->moment)->thread !=
	       turn_at(&ancestry->turns, slice->nodes.items[node->parent].moment)->thread;
}

static void add_cell(struct ancestry *ancestry, const struct flow_node *node,
		     const struct flow_node *user)
{
	struct cell *cell = cells_add(&ancestry->cells, node->address, node->size);

	if (!cell)
		return;

	/* An instruction that reads and writes the cell has a node only for the write. */
	const struct flow_node *use = node->flags & FLOW_LOADS ? node : user;

	if (!cell->use.thread && !(use->flags & FLOW_SEED))
		cell->use =
			(struct memory_access){ use->moment,
						turn_at(&ancestry->turns, use->moment)->thread };
	cell->loads += node->flags & FLOW_LOADS ||
		       (user->address == node->address && user->flags & FLOW_STORES);
	cell->stores += !!(node->flags & FLOW_STORES);
}

/* Returns false if the process runs Python, whose memory is the interpreter's business. */
static bool add_native_cells(struct ancestry *ancestry)
{
	struct replay *replay =
		timeline_visit(ancestry->run->flow.timeline, vec_last(&ancestry->turns)->stop);
	struct python_process python;

	if (!replay)
		return true;

	const struct code_space *space = replay_view(replay)->space;
	const bool is_native = !python_process_find(&python, NULL, space);

	vec_each(slice, &ancestry->slices)
		for (size_t i = 0; is_native && i < MIN(slice->nodes.count, NODES_SEARCHED); i++) {
			const struct flow_node *node = &slice->nodes.items[i];

			if (node->flags & (FLOW_LOADS | FLOW_STORES) && node->size &&
			    node->moment.image == ancestry->image->number &&
			    may_be_shared(ancestry, slice, node, space))
				add_cell(ancestry, node, &slice->nodes.items[node->parent]);
		}
	replay_close(replay);
	return is_native;
}

void ancestry_init(struct ancestry *ancestry, struct pair *pair, const struct sign *sign)
{
	struct failure ignored = { 0 };
	struct subject subject;

	*ancestry = (struct ancestry){ pair, &pair->runs[SIDE_B], sign,
				       .start = sign->at[SIDE_B].moment };
	if (subject_find(&ancestry->run->flow, &sign->at[SIDE_B], NULL, &subject, &ignored))
		follow(ancestry, subject.seeds.items, subject.seeds.count);
	if (subject.moment.pc)
		ancestry->start = subject.moment;
	choose_image(ancestry);
	if (!subject.has_interpreter)
		follow_decisions(ancestry);
	choose_image(ancestry);
	if (ancestry->image && !add_native_cells(ancestry))
		ancestry_add_python_cells(ancestry);
	if (ancestry->image)
		history_take(ancestry->run, &ancestry->turns, &ancestry->cells);
	subject_deinit(&subject);
	failure_deinit(&ignored);
}

void ancestry_deinit(struct ancestry *ancestry)
{
	vec_each(slice, &ancestry->slices)
		slice_deinit(slice);
	vec_free(&ancestry->slices);
	map_deinit(&ancestry->moments);
	vec_free(&ancestry->turns);
	cells_free(&ancestry->cells);
}
