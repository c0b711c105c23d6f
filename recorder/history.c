/* The streams of a recording and which leads to which, so that the oldest can be dropped. */
#include "common/base/diag.h"
#include "recorder/recorder.h"

#include <errno.h>
#include <unistd.h>

struct stream_writer *history_create_stream(struct recorder *recorder, uint32_t *id)
{
	if (recorder->manifest.streams == TRACE_STREAMS_MAX)
		diag_fail("a trace holds at most %d streams", TRACE_STREAMS_MAX);
	*id = recorder->manifest.streams++;
	recorder->manifest_changed = true;
	vec_push(&recorder->history.streams, (struct stream_note){ .parent = NO_STREAM,
								   .state = NO_STREAM,
								   .pages = NO_STREAM });

	struct stream_writer *writer = stream_create(recorder->trace_fd, *id);

	if (!writer)
		recorder_lose_trace(recorder, errno);
	return writer;
}

void history_note_stretch(struct recorder *recorder, uint32_t id, uint32_t parent, uint32_t state,
			  uint32_t pages)
{
	recorder->history.streams.items[id] = (struct stream_note){
		.parent = parent, .state = state, .pages = pages, .is_stretch = true
	};
}

bool history_write(struct recorder *recorder, uint32_t id, struct stream_writer *writer,
		   const void *bytes, size_t size)
{
	struct stream_note *note = &recorder->history.streams.items[id];
	int error = stream_write(writer, bytes, size);

	if (error) {
		recorder_lose_trace(recorder, -error);
		return false;
	}
	recorder->history.size += stream_position(writer) - note->size;
	note->size = stream_position(writer);
	return true;
}

bool history_finish(struct recorder *recorder, uint32_t id, struct stream_writer *writer)
{
	int error = stream_finish(writer);

	recorder->history.streams.items[id].finished = true;
	if (error)
		recorder_lose_trace(recorder, -error);
	return !error;
}

/* Marks what can only be replayed by way of a stretch: its forks, up to their first checkpoints.
 * Returns false if some of that is still being written, or if nothing would be left. */
static bool mark_dependants(const struct history *history, uint32_t root, bool *marked)
{
	bool leaves_some = false;

	for (uint32_t id = 0; id < history->streams.count; id++) {
		const struct stream_note *note = &history->streams.items[id];

		marked[id] = id == root || (note->is_stretch && note->state == NO_STREAM &&
					    note->parent != NO_STREAM && marked[note->parent]);
		if (marked[id] && !note->finished)
			return false;
		leaves_some |= note->is_stretch && !note->dropped && !marked[id];
	}
	return leaves_some;
}

static bool is_root(const struct history *history, uint32_t id)
{
	const struct stream_note *note = &history->streams.items[id];

	return note->is_stretch && !note->dropped &&
	       (note->parent == NO_STREAM || history->streams.items[note->parent].dropped);
}

static void drop(struct history *history, uint32_t id)
{
	if (id == NO_STREAM || history->streams.items[id].dropped)
		return;
	history->streams.items[id].dropped = true;
	history->size -= history->streams.items[id].size;
}

static bool drop_oldest(struct history *history)
{
	AUTO_FREE bool *marked = xcalloc(history->streams.count, sizeof *marked);

	for (uint32_t root = 0; root < history->streams.count; root++) {
		if (!is_root(history, root) || !mark_dependants(history, root, marked))
			continue;
		drop(history, history->streams.items[root].state);
		drop(history, history->streams.items[root].pages);
		for (uint32_t id = root; id < history->streams.count; id++)
			if (marked[id])
				drop(history, id);
		return true;
	}
	return false;
}

static void update_checkpoints(struct recorder *recorder)
{
	const struct history *history = &recorder->history;
	struct manifest *manifest = &recorder->manifest;
	struct map roots = { 0 };
	size_t kept = 0;

	for (uint32_t id = 0; id < history->streams.count; id++)
		if (is_root(history, id))
			map_set(&roots, history->streams.items[id].state, true);
	vec_each(checkpoint, &manifest->checkpoints) {
		checkpoint->is_first = map_get(&roots, checkpoint->stream);
		if (history->streams.items[checkpoint->stream].dropped)
			free(checkpoint->thread);
		else
			manifest->checkpoints.items[kept++] = *checkpoint;
	}
	manifest->checkpoints.count = kept;
	manifest->dropped = recorder->manifest_changed = true;
	map_deinit(&roots);
}

/* The manifest changes first, so that it never names a stream that is gone. */
void history_trim(struct recorder *recorder)
{
	struct history *history = &recorder->history;
	bool dropped = false;

	while (recorder->options->max_size && history->size > recorder->options->max_size &&
	       drop_oldest(history))
		dropped = true;
	if (!dropped)
		return;
	update_checkpoints(recorder);
	recorder_save_manifest(recorder);
	for (uint32_t id = 0; id < history->streams.count && !recorder->failed; id++) {
		struct stream_note *note = &history->streams.items[id];

		if (!note->dropped || note->size == UINT64_MAX)
			continue;

		AUTO_FREE char *name = stream_name(id);

		unlinkat(recorder->trace_fd, name, 0);
		note->size = UINT64_MAX; /* it is gone */
	}
}
