/* Compares Python files of which a run read only the cached bytecode. That holds the path of its
 * source, so equal code may differ there. The source's size and time, which Python checks, say
 * more. */
#include "replayer/cause/changes/files/file_pair.h"

#include <string.h>

#define CACHE_FOLDER "/__pycache__"

enum {
	HEADER_BYTES = 16 /* of a cache's file: the version, and the source's time and size */
};

/* What one run saw of a Python file. */
struct sighting {
	const struct input_file *source, *cache;
};

bool python_is_cache(const char *path)
{
	return strstr(path, CACHE_FOLDER);
}

bool python_is_source(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcmp(dot, ".py");
}

/* NULL if the path is that of no cache's file. */
static const char *source_of(struct inputs *inputs, const char *path)
{
	const char *folder = strstr(path, CACHE_FOLDER "/"), *name = path_last_part(path);

	if (!folder || folder + strlen(CACHE_FOLDER "/") != name)
		return NULL;

	AUTO_FREE char *source = xasprintf("%.*s/%.*s.py", (int)(folder - path), path,
					   (int)strcspn(name, "."), name);

	return inputs_resolve(inputs, NULL, source);
}

/* By the paths of the sources. Each item is a sighting, which the caller frees. */
static twin_list list_sightings(struct inputs *inputs)
{
	twin_list list = { 0 };
	struct map by_path = { 0 };
	size_t count;
	const struct input_file *files = inputs_files(inputs, &count);

	for (const struct input_file *file = files; file < files + count; file++) {
		const bool is_source = python_is_source(file->path);
		const char *path = is_source ? file->path : source_of(inputs, file->path);

		if (!path || !inputs_given_range(inputs, file, 0).size)
			continue;

		struct sighting *sighting = map_get_pointer(&by_path, (uintptr_t)path);

		if (!sighting) {
			sighting = xcalloc(1, sizeof *sighting);
			vec_push(&list, (struct twin){ .path = path, .item = sighting });
			map_set_pointer(&by_path, (uintptr_t)path, sighting);
		}
		*(is_source ? &sighting->source : &sighting->cache) = file;
	}
	map_deinit(&by_path);
	return list;
}

static bool status_differs(const struct changes *changes, const char *const paths[SIDES],
			   enum status_field field)
{
	const struct input_call *in_a = paths_status_call(changes, SIDE_A, paths[SIDE_A]);
	const struct input_call *in_b = paths_status_call(changes, SIDE_B, paths[SIDE_B]);

	return in_a && in_b &&
	       status_field(inputs_of(changes, SIDE_A), in_a, field) !=
		       status_field(inputs_of(changes, SIDE_B), in_b, field);
}

static bool bytecode_differs(const struct changes *changes,
			     const struct input_file *const files[SIDES])
{
	const struct file_pair pair = { .files = { files[SIDE_A], files[SIDE_B] },
					.is_whole = { true, true } };
	range_list ranges = bytes_compare(changes, &pair, HEADER_BYTES);
	const bool differs = ranges.count;

	vec_free(&ranges);
	return differs;
}

/* Another size is sure. Another time, or other bytecode from another path, may be the same code. */
static void compare(struct changes *changes, const struct twin *twin)
{
	const struct sighting *a = twin->other->item, *b = twin->item;
	const char *const paths[SIDES] = { twin->other->path, twin->path };
	const struct input_file *const files[SIDES] = { a->source ?: a->cache,
							b->source ?: b->cache };
	const bool are_cached = !a->source && !b->source;

	if (a->source && b->source)
		return;

	const bool has_other_size = status_differs(changes, paths, STATUS_SIZE);

	if (!has_other_size && !(are_cached ? bytecode_differs(changes, files)
					    : status_differs(changes, paths, STATUS_MODIFIED)))
		return;

	struct entry *entry = files_add_module(changes, files, paths, twin->twinship != TWIN_SAME);

	if (!has_other_size && (!are_cached || strcmp(paths[SIDE_A], paths[SIDE_B]) != 0))
		entry_change(changes, entry)->weight = WEIGHT_USUAL;
}

void python_compare_cached(struct changes *changes)
{
	twin_list lists[SIDES] = { list_sightings(inputs_of(changes, SIDE_A)),
				   list_sightings(inputs_of(changes, SIDE_B)) };

	twins_find(changes->twins, lists, true);
	vec_each(twin, &lists[SIDE_B])
		if (twin->other)
			compare(changes, twin);
	for (enum side side = 0; side < SIDES; side++) {
		vec_each(twin, &lists[side])
			free(twin->item);
		vec_free(&lists[side]);
	}
}
