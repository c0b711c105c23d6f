/* Finds RECORD_JIT_LOG in a process's streams. A moment is a stream's place in their chain, and
 * then a count of its records. */
#include "replayer/replay/jit_logs.h"

#include "replayer/replay/session.h"

#define STREAM_MOMENTS (UINT64_C(1) << 40)

struct jit_logs {
	struct jit_map map;
	struct map starts; /* the moment at which each stream begins */
	uint64_t last_start;
};

static uint64_t place_stream(struct jit_logs *logs, uint32_t id)
{
	logs->last_start += STREAM_MOMENTS;
	map_set(&logs->starts, id, logs->last_start);
	return logs->last_start;
}

/* Returns true if the process goes on in another stream, which is then `id`. Damage is for the
 * replay to report, when it gets there. */
static bool read_stream(struct jit_logs *logs, int trace_fd, uint32_t *id)
{
	struct stream_reader *reader = stream_open(trace_fd, *id);
	AUTO_FREE uint8_t *frame = xmalloc(STREAM_FRAME_MAX);
	uint64_t moment = place_stream(logs, *id);
	struct record_continue onward = { 0 };
	size_t size;

	while (reader && stream_read(reader, frame, &size) == STREAM_FRAME &&
	       frame_is_valid(frame, size)) {
		for (size_t at = 0; at < size;) {
			const struct record *record = (const void *)(frame + at);

			moment++;
			if (record->kind == RECORD_JIT_LOG && record->detail <= JIT_LOG_PYPY)
				jit_map_feed(&logs->map, (enum jit_log)record->detail,
					     frame + at + sizeof *record,
					     record->size - sizeof *record, moment);
			if (record->kind == RECORD_CONTINUE)
				onward = *(const struct record_continue *)record;
			at += record_span(record);
		}
	}
	if (reader)
		stream_close(reader);
	if (onward.head.kind != RECORD_CONTINUE)
		return false;
	if (onward.head.detail == CONTINUE_PAST_CHECKPOINT)
		place_stream(logs, onward.state);
	*id = onward.next;
	return !map_get(&logs->starts, *id);
}

static struct jit_logs *read_from(const struct replay *replay, uint32_t id)
{
	struct jit_logs *logs = xcalloc(1, sizeof *logs);

	while (read_stream(logs, replay->trace_fd, &id))
		continue;
	jit_map_finish(&logs->map);
	return logs;
}

/* A replay that starts at a checkpoint needs what the process logged before that. */
static uint32_t earliest_stream(const struct replayed *image)
{
	const struct manifest *manifest = &image->replay->manifest;

	vec_each(start, &manifest->checkpoints) {
		if (start->image != image->first_id)
			continue;
		if (!manifest->dropped)
			return start->process;
		vec_each(kept, &manifest->checkpoints)
			if (kept->process == start->process)
				return kept->image;
	}
	return image->first_id;
}

static const struct jit_logs *logs_of(struct replayed *image)
{
	if (image->jit_logs)
		return image->jit_logs;
	image->jit_logs = read_from(image->replay, earliest_stream(image));

	/* An earlier stream is damaged, and does not lead here. */
	if (!map_get(&image->jit_logs->starts, image->first_id)) {
		jit_logs_destroy(image->jit_logs);
		image->jit_logs = read_from(image->replay, image->first_id);
	}
	return image->jit_logs;
}

static struct replayed *image_of(struct replay_view *view)
{
	return (struct replayed *)((char *)view - offsetof(struct replayed, view));
}

const struct jit_map *jit_logs_map(struct replay_view *view)
{
	return &logs_of(image_of(view))->map;
}

uint64_t jit_logs_moment(struct replay_view *view)
{
	struct replayed *image = image_of(view);

	return map_get(&logs_of(image)->starts, image->id) + image->records;
}

static struct jit_name own_name(struct replay_view *view, uint64_t address)
{
	return jit_map_name(jit_logs_map(view), address, jit_logs_moment(view));
}

/* Its ancestors wait, each at its fork, so their names are still those that it inherited. */
struct jit_name jit_logs_name(struct replay_view *view, uint64_t address)
{
	const struct replay *replay = image_of(view)->replay;
	struct jit_name name = own_name(view, address);

	for (size_t i = replay->running.count; i-- && (!name.name || name.is_early);) {
		struct jit_name inherited = own_name(&replay->running.items[i]->view, address);

		if (inherited.name && !inherited.is_early) {
			free(name.name);
			inherited.expiry = name.expiry;
			return inherited;
		}
		free(inherited.name);
	}
	return name;
}

void jit_logs_destroy(struct jit_logs *logs)
{
	if (!logs)
		return;
	jit_map_deinit(&logs->map);
	map_deinit(&logs->starts);
	free(logs);
}
