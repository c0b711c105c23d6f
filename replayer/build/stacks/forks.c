/* Finds the forked processes that only their parents' records lead to. */
#include "common/trace/scan.h"
#include "replayer/build/stacks/private.h"

enum {
	EVENTS_AFTER_STATE = 2 /* a periodic checkpoint has streams of state, pages and events */
};

static uint32_t events_stream(const struct manifest_checkpoint *checkpoint)
{
	return checkpoint->stream +
	       (checkpoint->stream == checkpoint->image ? 0 : EVENTS_AFTER_STATE);
}

static bool is_worth_showing(int trace_fd, uint32_t stream)
{
	bool is_worth = true;
	struct scan scan;

	scan_init(&scan, trace_fd, stream);
	for (const struct record *record; (record = scan_next(&scan));)
		if (record->kind == RECORD_END)
			is_worth &= ((const struct record_value *)record)->value != 0;
		else if (record->kind == RECORD_EXEC || record->kind == RECORD_CONTINUE)
			is_worth = false;
	scan_deinit(&scan);
	return is_worth && scan.records;
}

/* NULL if the way to it was dropped. */
static const struct manifest_checkpoint *checkpoint_before(int trace_fd, const struct map *owners,
							   uint32_t stream)
{
	for (struct lead lead; (lead = scan_for_lead(trace_fd, stream)).records;) {
		stream = lead.stream;
		if (map_get(owners, stream))
			return map_get_pointer(owners, stream);
	}
	return NULL;
}

const struct manifest_checkpoint *forks_next(int trace_fd, const struct manifest *manifest,
					     const struct map *seen, uint32_t *position)
{
	const struct manifest_checkpoint *found = NULL;
	struct map owners = { 0 }; /* of streams */

	vec_each(checkpoint, &manifest->checkpoints)
		for (uint64_t stream = checkpoint->stream; stream <= events_stream(checkpoint);
		     stream++)
			map_set_pointer(&owners, stream, checkpoint);
	for (; !found && *position < manifest->streams; ++*position)
		if (!map_get(&owners, *position) && !map_get(seen, *position) &&
		    !manifest_has_dropped(manifest, *position) &&
		    is_worth_showing(trace_fd, *position))
			found = checkpoint_before(trace_fd, &owners, *position);
	map_deinit(&owners);
	return found;
}
