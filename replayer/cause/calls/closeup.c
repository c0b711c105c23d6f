/* Replays two traces again, to see why they differ. */
#include "replayer/cause/calls/closeup.h"

#include "common/base/diag.h"
#include "replayer/build/from_trace.h"
#include "replayer/replay/replay.h"

#include <xxhash.h>

/* Each stream has its own hash, so that it does not matter how the bytes were divided. */
struct output_hashes {
	XXH3_state_t *out, *error;
};

static void hash_output(void *context, int stream, const void *bytes, size_t size)
{
	const struct output_hashes *hashes = context;

	XXH3_64bits_update(stream == 1 ? hashes->out : hashes->error, bytes, size);
}

static uint64_t output_hash(const char *trace)
{
	struct output_hashes hashes = { XXH3_createState(), XXH3_createState() };
	struct replay *replay = replay_open(trace, FAILURE_IS_FATAL);

	if (!hashes.out || !hashes.error)
		diag_fail("out of memory");
	XXH3_64bits_reset(hashes.out);
	XXH3_64bits_reset(hashes.error);
	replay_run(replay, &(struct replay_observer){ .context = &hashes, .output = hash_output });
	replay_close(replay);

	const uint64_t both[] = { XXH3_64bits_digest(hashes.out),
				  XXH3_64bits_digest(hashes.error) };

	XXH3_freeState(hashes.out);
	XXH3_freeState(hashes.error);
	return XXH3_64bits(both, sizeof both);
}

bool outputs_differ(const char *const traces[SIDES])
{
	return output_hash(traces[SIDE_A]) != output_hash(traces[SIDE_B]);
}

/* Results differ harmlessly all the time, as pids do, so they are compared only to explain. */
static void compare_results(struct closeup *closeup, const struct comparison *comparison)
{
	if (comparison_is_partial(comparison))
		return;
	closeup->output_differs = comparison->output_differs;
	if (closeup->output_differs || align_exits_differ(comparison->views))
		closeup->has_mismatch = probe_find_mismatch(
			&closeup->mismatch, comparison->traces[SIDE_A], comparison->traces[SIDE_B]);
}

/* Whether it has the calls that `calltrace tree` writes by default, which are what a probe counts.
 */
static bool is_default_tree(const struct tree *tree)
{
	for (function_id id = 1; id < functions_limit(tree->functions); id++) {
		const enum call_kind kind = functions_get(tree->functions, id)->kind;

		if (kind == KIND_LINE || kind == KIND_INLINED ||
		    (kind == KIND_PYTHON && !tree->folded.count))
			return false;
	}
	return !tree->select;
}

static bool needs_rebuilding(const struct comparison *comparison)
{
	for (enum side side = 0; side < SIDES; side++)
		if (comparison->views[side].name != comparison->traces[side] &&
		    !is_default_tree(comparison->views[side].tree))
			return true;
	return false;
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
	for (enum side side = 0; side < SIDES; side++)
		closeup->locations[side].gap.thread = closeup->thread;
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
	if (!needs_rebuilding(comparison))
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

static void locate_in_default_trees(struct closeup *closeup, const struct comparison *comparison)
{
	struct rebuilding rebuilding = { .closeup = closeup };
	struct tree trees[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		rebuilding.was_cut |= comparison->views[side].tree->select != NULL;
		comparison_tree_init(&trees[side]);
		tree_from_trace(&trees[side],
				&(struct tree_source){ .trace = comparison->traces[side] });
	}
	comparison_init(&rebuilding.comparison, trees, comparison->traces,
			comparison->views->options);
	align_views(rebuilding.comparison.views, locate_if_same, &rebuilding);
	comparison_deinit(&rebuilding.comparison);
	for (enum side side = 0; side < SIDES; side++)
		comparison_tree_deinit(&trees[side]);
}

static void probe_difference(struct closeup *closeup, const struct comparison *comparison)
{
	struct probe *probes = closeup->probes;

	if (needs_rebuilding(comparison))
		locate_in_default_trees(closeup, comparison);
	closeup->has_probes = closeup->is_located;
	for (enum side side = 0; side < SIDES && closeup->has_probes; side++)
		closeup->has_probes = probe_take(&probes[side], comparison->traces[side],
						 &closeup->locations[side].gap);
	closeup->has_parting = closeup->has_probes && !closeup->is_system_result &&
			       probes_part(&probes[SIDE_A], &probes[SIDE_B], &closeup->parting);
}

void closeup_take(struct closeup *closeup, const struct comparison *comparison)
{
	if (!comparison->traces[SIDE_A] || closeup->is_taken)
		return;
	closeup->is_taken = true;
	if (closeup->calls_differ)
		probe_difference(closeup, comparison);
	else
		compare_results(closeup, comparison);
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
