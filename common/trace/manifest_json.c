/* A manifest's members, to and from JSON. */
#include "common/trace/manifest_json.h"

#include "common/base/macros.h"
#include "common/base/map.h"
#include "common/base/names.h"
#include "common/base/text.h"

#include <json-c/json.h>
#include <string.h>

enum {
	EXIT_STATUS_MAX = 255
};

static struct json_object *new_text(const char *bytes)
{
	return text_to_json(bytes ? bytes : "");
}

static struct json_object *new_texts(char *const *texts, size_t count)
{
	struct json_object *array = json_object_new_array();

	for (size_t i = 0; i < count; i++)
		json_object_array_add(array, new_text(texts[i]));
	return array;
}

static void add_number(struct json_object *object, const char *key, uint64_t value)
{
	json_object_object_add(object, key, json_object_new_uint64(value));
}

struct json_object *program_exit_to_json(struct program_exit exit)
{
	if (exit.kind == EXIT_UNKNOWN)
		return NULL;

	struct json_object *object = json_object_new_object();

	if (exit.kind == EXIT_STATUS)
		json_object_object_add(object, "status", json_object_new_int(exit.code));
	else
		json_object_object_add(object, "signal", new_text(signal_name(exit.code).text));
	return object;
}

static void add_thread(struct json_object *object, const struct manifest_checkpoint *checkpoint,
		       bool is_whole)
{
	AUTO_FREE char *whole = is_whole ? manifest_thread_of(checkpoint) : NULL;

	json_object_object_add(object, "thread", new_text(whole ? whole : checkpoint->thread));
	if (!is_whole && checkpoint->thread_base)
		add_number(object, "thread_base", checkpoint->thread_base);
}

static struct json_object *new_checkpoints(const struct manifest *manifest, bool has_whole_ids)
{
	struct json_object *array = json_object_new_array();

	for (size_t i = 0; i < manifest->checkpoints.count; i++) {
		const struct manifest_checkpoint *checkpoint = &manifest->checkpoints.items[i];
		struct json_object *object = json_object_new_object();

		add_number(object, "id", checkpoint->id);
		add_thread(object, checkpoint, has_whole_ids);
		add_number(object, "image", checkpoint->stream);
		add_number(object, "process", checkpoint->image);
		json_object_object_add(object, "first",
				       json_object_new_boolean(checkpoint->is_first));
		add_number(object, "ticks", checkpoint->ticks);
		add_number(object, "nanoseconds", checkpoint->nanoseconds);
		json_object_array_add(array, object);
	}
	return array;
}

static void add_dropped(const struct manifest *manifest, struct json_object *object)
{
	struct json_object *array = json_object_new_array();

	vec_each(range, &manifest->dropped_streams) {
		struct json_object *item = json_object_new_object();

		add_number(item, "first", range->first);
		add_number(item, "last", range->last);
		json_object_array_add(array, item);
	}
	json_object_object_add(object, "dropped_streams", array);
	add_number(object, "whole_from", manifest->whole_from);
}

static struct json_object *new_xsave(const struct xsave_layout *layout)
{
	struct json_object *array = json_object_new_array();

	for (unsigned i = 0; i < XSAVE_COMPONENTS; i++)
		json_object_array_add(array, layout->features >> i & 1
						     ? json_object_new_uint64(layout->offsets[i])
						     : NULL);
	return array;
}

static void add_members(const struct manifest *manifest, struct json_object *object,
			bool has_whole_ids)
{
	json_object_object_add(object, "command",
			       new_texts(manifest->command.items, manifest->command.count));
	json_object_object_add(object, "exit", program_exit_to_json(manifest->exit));
	json_object_object_add(object, "complete", json_object_new_boolean(manifest->complete));
	json_object_object_add(object, "dropped", json_object_new_boolean(manifest->dropped));
	if (manifest->is_chaotic)
		json_object_object_add(object, "schedule",
				       json_object_new_uint64(manifest->schedule));
	if (manifest->dropped_streams.count)
		add_dropped(manifest, object);
	json_object_object_add(object, "directory", new_text(manifest->directory));
	json_object_object_add(object, "cpu", new_text(manifest->cpu));
	if (manifest->xsave.features)
		json_object_object_add(object, "xsave", new_xsave(&manifest->xsave));
	json_object_object_add(object, "started", json_object_new_int64(manifest->started));
	add_number(object, "nanoseconds", manifest->nanoseconds);
	add_number(object, "region", manifest->region);
	add_number(object, "images", manifest->streams);
	add_number(object, "files", manifest->files);
	json_object_object_add(object, "warnings",
			       new_texts(manifest->warnings.items, manifest->warnings.count));
	json_object_object_add(object, "checkpoints", new_checkpoints(manifest, has_whole_ids));
}

void manifest_add_to_json(const struct manifest *manifest, struct json_object *object)
{
	add_members(manifest, object, true);
}

void manifest_store_in_json(const struct manifest *manifest, struct json_object *object)
{
	add_members(manifest, object, false);
}

/* Reading goes on past a bad member with a harmless value, and `*bad` keeps the first one's key. */
static void require(bool condition, const char *key, const char **bad)
{
	if (!condition && !*bad)
		*bad = key;
}

static struct json_object *get(struct json_object *object, const char *key, enum json_type type,
			       const char **bad)
{
	struct json_object *member = NULL;
	bool good = json_object_object_get_ex(object, key, &member) &&
		    json_object_is_type(member, type);

	require(good, key, bad);
	return good ? member : NULL;
}

static uint64_t get_number(struct json_object *object, const char *key, uint64_t most,
			   const char **bad)
{
	struct json_object *member = get(object, key, json_type_int, bad);
	bool good = json_object_get_int64(member) >= 0 && json_object_get_uint64(member) <= most;

	require(good, key, bad);
	return good ? json_object_get_uint64(member) : 0;
}

static char *copy_text(struct json_object *value, const char *key, const char **bad)
{
	bool is_string = json_object_is_type(value, json_type_string);
	const char *text = is_string ? json_object_get_string(value) : "";

	require(is_string && strlen(text) == (size_t)json_object_get_string_len(value), key, bad);
	return text_to_utf8(text);
}

static char *get_text(struct json_object *object, const char *key, const char **bad)
{
	return copy_text(get(object, key, json_type_string, bad), key, bad);
}

static size_t length_of(struct json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static void get_text_lists(struct json_object *object, struct manifest *manifest, const char **bad)
{
	struct json_object *command = get(object, "command", json_type_array, bad);
	struct json_object *warnings = get(object, "warnings", json_type_array, bad);

	for (size_t i = 0; i < length_of(command); i++)
		vec_push(&manifest->command,
			 copy_text(json_object_array_get_idx(command, i), "command", bad));
	for (size_t i = 0; i < length_of(warnings); i++)
		vec_push(&manifest->warnings,
			 copy_text(json_object_array_get_idx(warnings, i), "warnings", bad));
}

static struct program_exit get_exit(struct json_object *object, const char **bad)
{
	struct json_object *exit = NULL;

	require(json_object_object_get_ex(object, "exit", &exit), "exit", bad);
	if (!exit)
		return (struct program_exit){ EXIT_UNKNOWN, 0 };
	if (!json_object_object_get_ex(exit, "signal", NULL))
		return (struct program_exit){ EXIT_STATUS, (int)get_number(exit, "status",
									   EXIT_STATUS_MAX, bad) };

	AUTO_FREE char *name = get_text(exit, "signal", bad);
	int number = signal_number(name);

	require(number != 0, "signal", bad);
	return (struct program_exit){ EXIT_SIGNAL, number };
}

static void get_checkpoints(struct json_object *object, struct manifest *manifest, const char **bad)
{
	struct json_object *array = get(object, "checkpoints", json_type_array, bad);
	struct map ids = { 0 };

	for (size_t i = 0; i < length_of(array); i++) {
		struct json_object *item = json_object_array_get_idx(array, i);
		struct manifest_checkpoint checkpoint = { 0 };

		checkpoint.id = (uint32_t)get_number(item, "id", UINT32_MAX, bad);
		checkpoint.thread = get_text(item, "thread", bad);
		if (json_object_object_get_ex(item, "thread_base", NULL))
			checkpoint.thread_base = (uint32_t)get_number(item, "thread_base", i, bad);
		checkpoint.stream = (uint32_t)get_number(item, "image", UINT32_MAX, bad);
		checkpoint.image = (uint32_t)get_number(item, "process", UINT32_MAX, bad);
		checkpoint.is_first =
			json_object_get_boolean(get(item, "first", json_type_boolean, bad));
		checkpoint.ticks = get_number(item, "ticks", UINT64_MAX, bad);
		checkpoint.nanoseconds = get_number(item, "nanoseconds", UINT64_MAX, bad);
		require(!map_get(&ids, checkpoint.id), "id", bad);
		require(checkpoint.stream < manifest->streams, "image", bad);
		map_set(&ids, checkpoint.id, true);
		vec_push(&manifest->checkpoints, checkpoint);
	}
	map_deinit(&ids);
}

static void get_dropped(struct json_object *object, struct manifest *manifest, const char **bad)
{
	struct json_object *array = get(object, "dropped_streams", json_type_array, bad);
	uint32_t least = 0;

	for (size_t i = 0; i < length_of(array); i++) {
		struct json_object *item = json_object_array_get_idx(array, i);
		struct stream_range range;

		range.first = (uint32_t)get_number(item, "first", TRACE_STREAMS_MAX, bad);
		range.last = (uint32_t)get_number(item, "last", TRACE_STREAMS_MAX, bad);
		require(least <= range.first && range.first <= range.last, "dropped_streams", bad);
		least = range.last + 1;
		vec_push(&manifest->dropped_streams, range);
	}
	manifest->whole_from = get_number(object, "whole_from", UINT64_MAX, bad);
}

static void get_xsave(struct json_object *object, struct xsave_layout *layout, const char **bad)
{
	if (!json_object_object_get_ex(object, "xsave", NULL))
		return;

	struct json_object *array = get(object, "xsave", json_type_array, bad);

	for (unsigned i = 0; i < MIN(length_of(array), XSAVE_COMPONENTS); i++) {
		struct json_object *offset = json_object_array_get_idx(array, i);

		layout->features |= offset ? 1U << i : 0;
		layout->offsets[i] = (uint32_t)json_object_get_int(offset);
	}
	require(xsave_layout_is_valid(layout), "xsave", bad);
}

const char *manifest_from_json(struct json_object *object, struct manifest *manifest)
{
	const char *bad = NULL;

	get_text_lists(object, manifest, &bad);
	manifest->exit = get_exit(object, &bad);
	manifest->complete =
		json_object_get_boolean(get(object, "complete", json_type_boolean, &bad));
	manifest->dropped =
		json_object_get_boolean(get(object, "dropped", json_type_boolean, &bad));
	manifest->directory = get_text(object, "directory", &bad);
	manifest->cpu = get_text(object, "cpu", &bad);
	get_xsave(object, &manifest->xsave, &bad);
	manifest->started = json_object_get_int64(get(object, "started", json_type_int, &bad));
	manifest->nanoseconds = get_number(object, "nanoseconds", UINT64_MAX, &bad);
	manifest->region = get_number(object, "region", UINT64_MAX, &bad);
	manifest->streams = (uint32_t)get_number(object, "images", TRACE_STREAMS_MAX, &bad);
	manifest->files = (uint32_t)get_number(object, "files", UINT32_MAX, &bad);
	get_checkpoints(object, manifest, &bad);
	manifest->is_chaotic = json_object_object_get_ex(object, "schedule", NULL);
	if (manifest->is_chaotic)
		manifest->schedule = get_number(object, "schedule", UINT64_MAX, &bad);
	if (json_object_object_get_ex(object, "dropped_streams", NULL))
		get_dropped(object, manifest, &bad);
	return bad;
}
