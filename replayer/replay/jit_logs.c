/* Finds RECORD_JIT_LOG in a process's streams. A time is a stream's position in their chain, and
 * then a count of its records. */
#include "replayer/replay/jit_logs.h"

#include "common/trace/scan.h"
#include "replayer/replay/session.h"

#define STREAM_DURATION (UINT64_C(1) << 40)

struct forebear {
	struct jit_logs *logs;
	uint64_t when;
};

struct jit_logs {
	struct jit_map map;
	struct map starts; /* the time at which each stream begins */
	uint64_t last_start;
	VEC(struct forebear) ancestors; /* only of the image that a window starts in */
};

static uint64_t date_stream(struct jit_logs *logs, uint32_t id)
{
	logs->last_start += STREAM_DURATION;
	map_set(&logs->starts, id, logs->last_start);
	return logs->last_start;
}

/* Returns true if the process goes on in another stream, which is then `id`. */
static bool read_stream(struct jit_logs *logs, int trace_fd, uint32_t *id)
{
	const uint64_t start = date_stream(logs, *id);
	struct record_continue onward = { 0 };
	struct scan scan;

	scan_init(&scan, trace_fd, *id);
	for (const struct record *record; (record = scan_next(&scan));) {
		if (record->kind == RECORD_JIT_LOG && record->detail <= JIT_LOG_PYPY)
			jit_map_feed(&logs->map, (enum jit_log)record->detail,
				     (const uint8_t *)(record + 1), record->size - sizeof *record,
				     start + scan.records);
		if (record->kind == RECORD_CONTINUE)
			onward = *(const struct record_continue *)record;
	}
	scan_deinit(&scan);
	if (onward.head.kind != RECORD_CONTINUE)
		return false;
	if (onward.head.detail == CONTINUE_PAST_CHECKPOINT)
		date_stream(logs, onward.state);
	*id = onward.next;
	return !map_get(&logs->starts, *id);
}

static struct jit_logs *read_from(const struct replay_source *source, uint32_t id)
{
	struct jit_logs *logs = xcalloc(1, sizeof *logs);

	while (read_stream(logs, source->fd, &id))
		continue;
	jit_map_finish(&logs->map);
	return logs;
}

/* A replay that starts at a checkpoint needs what the process logged before that. */
static uint32_t earliest_stream(const struct replayed *image)
{
	const struct manifest *manifest = &image->source->manifest;

	vec_each(start, &manifest->checkpoints) {
		if (start->stream != image->first_stream_id)
			continue;
		if (!manifest->dropped)
			return start->image;
		vec_each(kept, &manifest->checkpoints)
			if (kept->image == start->image)
				return kept->stream;
	}
	return image->first_stream_id;
}

/* Goes back to a process's first stream that is left, and returns the fork that made it. */
static struct lead rewind_process(const struct replay_source *source, uint32_t *id)
{
	struct lead lead;

	while ((lead = scan_for_lead(source->fd, *id)).records && !lead.is_fork)
		*id = lead.stream;
	return lead;
}

static void read_ancestors(struct jit_logs *logs, const struct replay_source *source, uint32_t id)
{
	for (struct lead lead = rewind_process(source, &id); lead.is_fork;) {
		const struct lead forked = lead;

		id = forked.stream;
		lead = rewind_process(source, &id);

		struct jit_logs *theirs = read_from(source, id);

		vec_push(&logs->ancestors,
			 (struct forebear){ theirs, map_get(&theirs->starts, forked.stream) +
							    forked.records });
	}
}

static const struct jit_logs *logs_of(struct replayed *image)
{
	if (image->jit_logs)
		return image->jit_logs;
	image->jit_logs = read_from(image->source, earliest_stream(image));

	/* An earlier stream is damaged, and does not lead here. */
	if (!map_get(&image->jit_logs->starts, image->first_stream_id)) {
		jit_logs_destroy(image->jit_logs);
		image->jit_logs = read_from(image->source, image->first_stream_id);
	}
	if (!image->parent)
		read_ancestors(image->jit_logs, image->source, earliest_stream(image));
	return image->jit_logs;
}

const struct jit_map *jit_logs_map(struct replay_view *view)
{
	return &logs_of(replayed_of_view(view))->map;
}

uint64_t jit_logs_time(struct replay_view *view)
{
	struct replayed *image = replayed_of_view(view);

	return map_get(&logs_of(image)->starts, image->stream_id) + image->records;
}

static struct jit_name name_at_fork(const struct replayed *child, uint64_t address)
{
	const struct jit_logs *logs = logs_of(child->parent);

	return jit_map_name(&logs->map, address,
			    map_get(&logs->starts, child->parent_stream) + child->parent_records);
}

struct jit_ancestor jit_logs_ancestor(struct replay_view *view, size_t number)
{
	struct replayed *eldest = replayed_of_view(view);

	while (eldest->parent)
		eldest = eldest->parent;

	const struct jit_logs *logs = logs_of(eldest);

	if (number >= logs->ancestors.count)
		return (struct jit_ancestor){ 0 };
	return (struct jit_ancestor){ &logs->ancestors.items[number].logs->map,
				      logs->ancestors.items[number].when };
}

static bool is_settled(const struct jit_name *name)
{
	return name->name && !name->is_early;
}

static void inherit(struct jit_name *name, struct jit_name inherited)
{
	if (!is_settled(&inherited)) {
		free(inherited.name);
		return;
	}
	free(name->name);
	inherited.expiry = name->expiry;
	*name = inherited;
}

struct jit_name jit_logs_name(struct replay_view *view, uint64_t address)
{
	struct jit_name name = jit_map_name(jit_logs_map(view), address, jit_logs_time(view));

	for (struct replayed *image = replayed_of_view(view); image->parent && !is_settled(&name);
	     image = image->parent)
		inherit(&name, name_at_fork(image, address));
	for (size_t i = 0; !is_settled(&name); i++) {
		const struct jit_ancestor ancestor = jit_logs_ancestor(view, i);

		if (!ancestor.map)
			break;
		inherit(&name, jit_map_name(ancestor.map, address, ancestor.when));
	}
	return name;
}

static void free_logs(struct jit_logs *logs)
{
	jit_map_deinit(&logs->map);
	map_deinit(&logs->starts);
	free(logs);
}

void jit_logs_destroy(struct jit_logs *logs)
{
	if (!logs)
		return;
	vec_each(ancestor, &logs->ancestors)
		free_logs(ancestor->logs);
	vec_free(&logs->ancestors);
	free_logs(logs);
}
