/* The streams of a recording and which leads to which, so that the oldest can be dropped. */
#include "common/base/descriptors.h"
#include "common/base/diag.h"
#include "recorder/recorder.h"

#include <errno.h>
#include <unistd.h>

enum {
	LEAST_SHARE =
		4 /* dropping the end of an image leaves at least this part of the room in use */
};

struct stream_writer *history_create_stream(struct recorder *recorder, uint32_t *id)
{
	if (recorder->manifest.streams == TRACE_STREAMS_MAX)
		diag_fail("a trace holds at most %d streams", TRACE_STREAMS_MAX);
	*id = recorder->manifest.streams++;
	recorder->manifest_changed = true;
	vec_push(&recorder->history.streams, (struct stream_note){ .parent = NO_STREAM,
								   .state = NO_STREAM,
								   .pages = NO_STREAM });

	if (!descriptors_can_keep(1)) {
		recorder_lose_trace(recorder, EMFILE);
		return NULL;
	}

	struct stream_writer *writer = stream_create(recorder->trace_fd, *id);

	if (!writer)
		recorder_lose_trace(recorder, errno);
	return writer;
}

static void drop(struct recorder *recorder, uint32_t id)
{
	struct history *history = &recorder->history;

	if (id == NO_STREAM || history->streams.items[id].dropped)
		return;

	struct stream_note *note = &history->streams.items[id];

	note->dropped = history->has_news = true;
	history->size -= note->size;
	history->stream_bytes -= note->size;
	history->stretches -= note->is_stretch;
	history->whole_from =
		MAX(history->whole_from,
		    note->finished ? note->end_time : recorder_now() - recorder->started);
}

bool history_is_first(const struct history *history, uint32_t id)
{
	const uint32_t parent = history->streams.items[id].parent;

	return parent == NO_STREAM || history->streams.items[parent].dropped;
}

void history_note_stretch(struct recorder *recorder, uint32_t id, uint32_t parent, uint32_t state,
			  uint32_t pages)
{
	struct history *history = &recorder->history;

	history->streams.items[id] = (struct stream_note){
		.parent = parent, .state = state, .pages = pages, .is_stretch = true
	};
	if (parent != NO_STREAM)
		history->streams.items[id].lineage = history->streams.items[parent].lineage;
	history->stretches++;
	if (state == NO_STREAM && history_is_first(history, id))
		drop(recorder, id);
	else if (state != NO_STREAM && state != id)
		history->streams.items[parent].is_continued = true;
}

bool history_write(struct recorder *recorder, uint32_t id, struct stream_writer *writer,
		   const void *bytes, size_t size)
{
	struct stream_note *note = &recorder->history.streams.items[id];

	if (note->dropped)
		return true;

	int error = stream_write(writer, bytes, size);

	if (error) {
		recorder_lose_trace(recorder, -error);
		return false;
	}
	recorder->history.size += stream_position(writer) - note->size;
	recorder->history.stream_bytes += stream_position(writer) - note->size;
	note->size = stream_position(writer);
	return true;
}

bool history_finish(struct recorder *recorder, uint32_t id, struct stream_writer *writer)
{
	struct stream_note *note = &recorder->history.streams.items[id];
	int error = stream_finish(writer);

	note->finished = true;
	note->end_time = recorder_now() - recorder->started;
	vec_push(&recorder->history.finished, id);
	recorder->history.has_news |= note->dropped;
	if (error)
		recorder_lose_trace(recorder, -error);
	return !error;
}

/* Streams that can only go together. */
struct bundle {
	VEC(uint32_t) ids;
	uint32_t stretches;
	uint64_t size;
};

static void bundle_add(struct bundle *bundle, const struct history *history, uint32_t id)
{
	vec_push(&bundle->ids, id);
	bundle->stretches += history->streams.items[id].is_stretch;
	bundle->size += history->streams.items[id].size;
}

/* A stretch goes with its checkpoint, and with what can only be replayed by way of it: its forks,
 * up to their first checkpoints. A fork that still runs is no exception, or one that sleeps would
 * hold on to all that its parent does later. */
static struct bundle bundle_of(const struct history *history, uint32_t root)
{
	const struct stream_note *notes = history->streams.items;
	struct bundle bundle = { 0 };
	struct map marked = { 0 };

	if (notes[root].pages != NO_STREAM)
		bundle_add(&bundle, history, notes[root].pages);
	if (notes[root].state != NO_STREAM && notes[root].state != root)
		bundle_add(&bundle, history, notes[root].state);
	for (uint32_t id = root; id < history->streams.count; id++) {
		if (id != root &&
		    (!notes[id].is_stretch || notes[id].dropped || notes[id].state != NO_STREAM ||
		     !map_get(&marked, notes[id].parent)))
			continue;
		map_set(&marked, id, true);
		bundle_add(&bundle, history, id);
	}
	map_deinit(&marked);
	return bundle;
}

/* The end of a program must not make way for the few calls of the shell that waited for it. */
static bool leaves_enough(const struct recorder *recorder, const struct bundle *bundle)
{
	const struct history *history = &recorder->history;
	const uint64_t most = recorder->options->max_size;
	const uint64_t files = history->size - history->stream_bytes;
	const uint64_t room = files < most ? most - files : most;

	return bundle->stretches < history->stretches &&
	       history->stream_bytes - bundle->size >= room / LEAST_SHARE;
}

/* The kept stretch that ended first, or NO_STREAM. */
static uint32_t find_oldest(struct history *history)
{
	for (; history->oldest < history->finished.count; history->oldest++) {
		const uint32_t id = history->finished.items[history->oldest];

		if (history->streams.items[id].is_stretch && !history->streams.items[id].dropped)
			return id;
	}
	return NO_STREAM;
}

static bool drop_oldest(struct recorder *recorder)
{
	struct history *history = &recorder->history;
	const uint32_t oldest = find_oldest(history);

	if (oldest == NO_STREAM)
		return false;

	struct bundle bundle = bundle_of(history, oldest);
	const bool may_go =
		history->streams.items[oldest].is_continued || leaves_enough(recorder, &bundle);

	for (size_t i = 0; may_go && i < bundle.ids.count; i++)
		drop(recorder, bundle.ids.items[i]);
	vec_free(&bundle.ids);
	return may_go;
}

static void update_checkpoints(struct recorder *recorder)
{
	const struct history *history = &recorder->history;
	struct manifest *manifest = &recorder->manifest;
	struct map roots = { 0 };

	for (uint32_t id = 0; id < history->streams.count; id++)
		if (history->streams.items[id].is_stretch && history_is_first(history, id))
			map_set(&roots, history->streams.items[id].state, true);
	vec_each(checkpoint, &manifest->checkpoints)
		checkpoint->is_first = map_get(&roots, checkpoint->stream);
	manifest_drop_checkpoints(manifest);
	map_deinit(&roots);
}

static void list_dropped(const struct history *history, struct manifest *manifest)
{
	manifest->dropped = true;
	manifest->whole_from = history->whole_from;
	manifest->dropped_streams.count = 0;
	for (uint32_t id = 0; id < history->streams.count; id++) {
		if (!history->streams.items[id].dropped)
			continue;
		if (id && history->streams.items[id - 1].dropped)
			vec_last(&manifest->dropped_streams)->last = id;
		else
			vec_push(&manifest->dropped_streams, (struct stream_range){ id, id });
	}
}

static void remove_dropped(struct recorder *recorder)
{
	for (uint32_t id = 0; id < recorder->history.streams.count && !recorder->failed; id++) {
		struct stream_note *note = &recorder->history.streams.items[id];

		if (!note->dropped || !note->finished || note->removed)
			continue;

		AUTO_FREE char *name = stream_name(id);

		unlinkat(recorder->trace_fd, name, 0);
		note->removed = true;
	}
}

void history_trim(struct recorder *recorder)
{
	struct history *history = &recorder->history;

	while (recorder->options->max_size && history->size > recorder->options->max_size &&
	       drop_oldest(recorder))
		continue;
	if (!history->has_news)
		return;
	history->has_news = false;
	/* An image whose stretch has gone from under it is recorded again from its next checkpoint.
	 */
	vec_each(image, &recorder->images)
		if (history->streams.items[(*image)->stream_id].dropped)
			(*image)->control->checkpoint_due = true;
	/* The manifest changes first, so that it never names a stream that is gone. */
	list_dropped(history, &recorder->manifest);
	update_checkpoints(recorder);
	recorder_write_manifest(recorder);
	remove_dropped(recorder);
}
