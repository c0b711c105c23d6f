/* Replays two traces again, to see why they differ. */
#include "replayer/cause/calls/closeup.h"

#include "common/base/diag.h"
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

/* Results differ harmlessly all the time, as pids do, so they are compared only to explain. */
static void compare_results(struct closeup *closeup, const struct view views[SIDES])
{
	const struct view *a = &views[SIDE_A], *b = &views[SIDE_B];

	if (!a->tree->complete || !b->tree->complete)
		return;
	closeup->output_differs = output_hash(a->name) != output_hash(b->name);
	if (closeup->output_differs || align_exits_differ(views))
		closeup->has_mismatch = probe_find_mismatch(&closeup->mismatch, a->name, b->name);
}

static void probe_difference(struct closeup *closeup, struct view views[SIDES],
			     const struct difference *difference)
{
	struct probe *probes = closeup->probes;
	node_id call = difference->calls[SIDE_A].node;
	/* The kernel decided that, and any branch that follows is an effect. */
	bool is_system_result = difference->change == CHANGE_RESULT &&
				view_function(&views[SIDE_A], call)->kind == KIND_SYSCALL;

	closeup->has_probes = locate_difference(closeup->locations, views, difference);
	for (enum side side = 0; side < SIDES && closeup->has_probes; side++)
		closeup->has_probes =
			probe_take(&probes[side], views[side].name, &closeup->locations[side].gap);
	closeup->has_parting = closeup->has_probes && !is_system_result &&
			       probes_part(&probes[SIDE_A], &probes[SIDE_B], &closeup->parting);
}

void closeup_take(struct closeup *closeup, struct view views[SIDES],
		  const struct difference *difference)
{
	if (!views[SIDE_A].is_trace || !views[SIDE_B].is_trace)
		return;
	if (difference && (difference->calls[SIDE_A].node || difference->calls[SIDE_B].node))
		probe_difference(closeup, views, difference);
	else
		compare_results(closeup, views);
}

void closeup_deinit(struct closeup *closeup)
{
	for (enum side side = 0; side < SIDES; side++) {
		location_deinit(&closeup->locations[side]);
		probe_deinit(&closeup->probes[side]);
	}
	probe_mismatch_deinit(&closeup->mismatch);
}
