/* Replays two traces again, to see why they differ. */
#include "replayer/cause/calls/closeup/closeup.h"

#include "replayer/build/from_trace.h"

/* Results differ harmlessly all the time, as pids do, so they are compared only to explain. */
static void compare_results(struct closeup *closeup, const struct comparison *comparison)
{
	if (comparison_is_partial(comparison))
		return;
	closeup->output_differs = comparison->output_differs;
	if (closeup->output_differs || align_exits_differ(comparison->views))
		closeup->has_mismatch = probe_find_mismatch(&closeup->mismatch, comparison->traces,
							    comparison->views->options);
}

/* A tree file has none, and may have other calls than the trace gives by default. */
static bool has_milestones(const struct comparison *comparison)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct tree *tree = comparison->views[side].tree;

		if (!tree->threads.count || !tree->threads.items[0].milestones.count)
			return false;
	}
	return true;
}

static uint64_t label_at(struct view *view, struct child call)
{
	return call.node ? view_summary(view, call.node)->label : 0;
}

static void locate(struct closeup *closeup, struct view views[SIDES],
		   const struct difference *difference)
{
	/* The kernel decided that, and any branch that follows is an effect. */
	closeup->is_system_result =
		difference->change == CHANGE_RESULT &&
		view_function(&views[SIDE_A], difference->calls[SIDE_A].node)->kind == KIND_SYSCALL;
	closeup->is_located = locate_difference(closeup->locations, views, difference);
}

static bool is_in_calls(const struct difference *difference)
{
	return difference->calls[SIDE_A].node || difference->calls[SIDE_B].node;
}

void closeup_aim(struct closeup *closeup, struct comparison *comparison,
		 const struct difference *difference)
{
	closeup->calls_differ = is_in_calls(difference);
	if (!comparison->traces[SIDE_A] || !closeup->calls_differ)
		return;
	closeup->thread = xstrdup(difference->thread);
	for (enum side side = 0; side < SIDES; side++)
		closeup->labels[side] = label_at(&comparison->views[side], difference->calls[side]);
	if (has_milestones(comparison))
		locate(closeup, comparison->views, difference);
}

struct rebuilding {
	struct closeup *closeup;
	struct comparison comparison;
	bool was_cut;
};

/* The first difference of trees that were cut need not be the first of the whole. */
static bool locate_if_same(void *context, const struct difference *difference)
{
	struct rebuilding *rebuilding = context;
	struct closeup *closeup = rebuilding->closeup;
	struct view *views = rebuilding->comparison.views;

	if (!is_in_calls(difference) || strcmp(difference->thread, closeup->thread) != 0)
		return true;
	for (enum side side = 0; side < SIDES && rebuilding->was_cut; side++)
		if (label_at(&views[side], difference->calls[side]) != closeup->labels[side])
			return true;
	locate(closeup, views, difference);
	return false;
}

static void take_probes(struct closeup *closeup, const struct comparison *comparison)
{
	struct probe *probes = closeup->probes;

	closeup->has_probes = closeup->is_located;
	for (enum side side = 0; side < SIDES && closeup->has_probes; side++)
		closeup->has_probes = probe_take(&probes[side], comparison->traces[side],
						 &closeup->locations[side].gap);
	closeup->has_parting = closeup->has_probes && !closeup->is_system_result &&
			       probes_part(&probes[SIDE_A], &probes[SIDE_B], &closeup->parting);
}

static void probe_default_trees(struct closeup *closeup, const struct comparison *comparison)
{
	struct rebuilding rebuilding = { .closeup = closeup };
	struct tree trees[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		rebuilding.was_cut |= comparison->views[side].tree->select != NULL;
		comparison_tree_init(&trees[side]);
		tree_from_trace(&trees[side],
				&(struct tree_source){ .trace = comparison->traces[side],
						       .milestones = true });
	}
	comparison_init(&rebuilding.comparison, trees, comparison->traces,
			comparison->views->options);
	align_views(rebuilding.comparison.views, locate_if_same, &rebuilding);
	take_probes(closeup, comparison);
	comparison_deinit(&rebuilding.comparison);
	for (enum side side = 0; side < SIDES; side++)
		comparison_tree_deinit(&trees[side]);
}

void closeup_take(struct closeup *closeup, const struct comparison *comparison)
{
	if (!comparison->traces[SIDE_A] || closeup->is_taken)
		return;
	closeup->is_taken = true;
	if (!closeup->calls_differ)
		compare_results(closeup, comparison);
	else if (has_milestones(comparison))
		take_probes(closeup, comparison);
	else
		probe_default_trees(closeup, comparison);
}

void closeup_deinit(struct closeup *closeup)
{
	for (enum side side = 0; side < SIDES; side++) {
		location_deinit(&closeup->locations[side]);
		probe_deinit(&closeup->probes[side]);
	}
	free(closeup->thread);
	probe_mismatch_deinit(&closeup->mismatch);
}
