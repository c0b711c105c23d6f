/* Pairs the files that the runs read, and compares each pair in the way that suits it. */
#include "replayer/cause/changes/files/file_pair.h"

#include <fnmatch.h>
#include <string.h>

enum {
	SNIFFED_BYTES = 4096 /* a file with a zero among its first bytes is no text */
};

struct file_changes {
	struct changes *changes; /* whose lines get their entries when they are first touched */
	VEC(struct file_pair *) pairs; /* those that differ */
	struct map by_number[SIDES];
	struct map differing[SIDES]; /* the addresses of their paths */
	struct map modules[SIDES];   /* from the address of a path to its entry */
	struct map
		opened_as[SIDES]; /* from that of a path with no links to the one that was opened */
};

static bool lies_in(const char *path, const char *folder)
{
	return !strncmp(path, folder, strlen(folder));
}

static enum change_weight weight_of(const char *path)
{
	if (lies_in(path, "/proc/sys/") || lies_in(path, "/sys/") ||
	    !fnmatch("*/.*cache/*", path, 0))
		return WEIGHT_USUAL;
	return lies_in(path, "/proc/") ? WEIGHT_NOISE : WEIGHT_STRONG;
}

struct entry *files_add_module(struct changes *changes, const struct input_file *const files[SIDES],
			       const char *const paths[SIDES], bool has_moved)
{
	struct input_change change = { .kind = ORIGIN_CODE,
				       .weight = WEIGHT_STRONG,
				       .is_in = { true, true },
				       .name = xstrdup(
					       start_short_path(changes, SIDE_B, paths[SIDE_B])),
				       .is_module = true,
				       .has_moved = has_moved };

	for (enum side side = 0; side < SIDES; side++) {
		change.origins[side] = (struct origin){ .kind = ORIGIN_CODE,
							.path = paths[side],
							.moment = files[side]->first };
		change.values[side] = xstrdup(start_short_path(changes, side, paths[side]));
	}
	change.title =
		xasprintf(has_moved ? "the code of %s" : "%s, whose contents changed", change.name);

	struct entry *entry = entry_add(changes, change);

	for (enum side side = 0; side < SIDES; side++) {
		map_set(&changes->files->differing[side], (uintptr_t)paths[side], true);
		map_set_pointer(&changes->files->modules[side], (uintptr_t)paths[side], entry);
		map_set_pointer(&changes->files->modules[side], (uintptr_t)files[side]->path,
				entry);
	}
	return entry;
}

/* Whether a run was given the file up to its end. */
static bool is_whole(const struct changes *changes, enum side side, const struct input_file *file)
{
	const struct inputs *inputs = inputs_of(changes, side);
	const struct input_call *status = paths_status_call(changes, side, file->path);
	const struct byte_range first = inputs_given_range(inputs, file, 0);

	if (first.offset || inputs_given_range(inputs, file, first.size).size)
		return false;
	if (file->has_ended && !file->was_written)
		return true;
	return status && first.size && status_field(inputs, status, STATUS_SIZE) == first.size;
}

/* Whether it is a text that the run read from its start, with no gap. */
static bool is_text(const struct inputs *inputs, const struct input_file *file)
{
	const struct byte_range first = inputs_given_range(inputs, file, 0);
	char bytes[SNIFFED_BYTES];

	return !first.offset && !inputs_given_range(inputs, file, first.size).size &&
	       !memchr(bytes, 0, inputs_given_bytes(inputs, file, 0, bytes, sizeof bytes));
}

static void compare_bytes(struct changes *changes, struct file_pair *pair)
{
	range_list ranges = bytes_compare(changes, pair, 0);

	if (!ranges.count)
		return;
	pair->bytes = entry_add(changes, bytes_describe(changes, pair, ranges.items[0]));
	pair->bytes->ranges[SIDE_A] = ranges;
	vec_copy(&pair->bytes->ranges[SIDE_B], &ranges);
}

static void add_module(struct changes *changes, struct file_pair *pair)
{
	const char *const paths[SIDES] = { pair->files[SIDE_A]->path, pair->files[SIDE_B]->path };

	pair->module = files_add_module(changes, pair->files, paths, pair->has_moved);
}

static void compare_contents(struct changes *changes, struct file_pair *pair)
{
	for (enum side side = 0; side < SIDES; side++)
		pair->is_whole[side] = is_whole(changes, side, pair->files[side]);
	if (!is_text(inputs_of(changes, SIDE_A), pair->files[SIDE_A]) ||
	    !is_text(inputs_of(changes, SIDE_B), pair->files[SIDE_B]))
		return compare_bytes(changes, pair);
	lines_find_edits(changes, pair);
	if (!python_is_source(pair->files[SIDE_B]->path))
		lines_list(changes, pair);
	else if (pair->edits.count)
		add_module(changes, pair);
}

static void compare(struct changes *changes, struct file_pair *pair)
{
	const struct input_file *a = pair->files[SIDE_A], *b = pair->files[SIDE_B];
	const bool are_stored = a->stored_hash && b->stored_hash;

	if (a->is_folder != b->is_folder || (are_stored && a->stored_hash == b->stored_hash))
		return;
	if (a->is_folder)
		folders_compare(changes, pair);
	else if (are_stored && (a->is_module || b->is_module))
		add_module(changes, pair);
	else
		compare_contents(changes, pair);
}

static void keep_if_different(struct file_changes *files, const struct file_pair *pair)
{
	if (!pair->edits.count && !pair->bytes && !pair->module && !pair->order &&
	    !pair->records[SIDE_A].count && !pair->records[SIDE_B].count)
		return;
	vec_push(&files->pairs, xmemdup(pair, sizeof *pair));
	for (enum side side = 0; side < SIDES; side++) {
		map_set_pointer(&files->by_number[side], pair->files[side]->number,
				*vec_last(&files->pairs));
		map_set(&files->differing[side], (uintptr_t)pair->files[side]->path, true);
	}
}

/* A module that the run has built differs by what it was built from. */
static bool is_compared(const struct inputs *inputs, const struct input_file *file)
{
	if (file->is_internal || python_is_cache(file->path) ||
	    inputs_given_origin(inputs, file, 0, 1).kind != ORIGIN_FILE)
		return false;
	return !file->was_written || inputs_given_range(inputs, file, 0).size;
}

static twin_list list_files(struct changes *changes, enum side side)
{
	twin_list list = { 0 };
	size_t count;
	const struct input_file *all = inputs_files(inputs_of(changes, side), &count);

	for (const struct input_file *file = all; file < all + count; file++) {
		if (file->stored_path)
			map_set_pointer(&changes->files->opened_as[side],
					(uintptr_t)file->stored_path, file->path);
		if (is_compared(inputs_of(changes, side), file))
			vec_push(&list, (struct twin){ .path = file->path,
						       .item = (void *)(uintptr_t)file,
						       .is_module = file->is_module });
	}
	return list;
}

void files_compare(struct changes *changes)
{
	changes->files =
		xmemdup(&(struct file_changes){ .changes = changes }, sizeof *changes->files);

	twin_list lists[SIDES] = { list_files(changes, SIDE_A), list_files(changes, SIDE_B) };

	twins_find(changes->twins, lists, true);
	vec_each(twin, &lists[SIDE_B]) {
		if (!twin->other)
			continue;

		struct file_pair pair = { .files = { twin->other->item, twin->item },
					  .has_moved = twin->twinship != TWIN_SAME,
					  .weight = weight_of(twin->path) };

		compare(changes, &pair);
		keep_if_different(changes->files, &pair);
	}
	vec_free(&lists[SIDE_A]);
	vec_free(&lists[SIDE_B]);
	python_compare_cached(changes);
}

void files_free(struct file_changes *files)
{
	for (enum side side = 0; side < SIDES; side++) {
		vec_each(pair, &files->pairs) {
			map_deinit(&(*pair)->names[side]);
			vec_free(&(*pair)->records[side]);
		}
		map_deinit(&files->by_number[side]);
		map_deinit(&files->differing[side]);
		map_deinit(&files->modules[side]);
		map_deinit(&files->opened_as[side]);
	}
	vec_each(pair, &files->pairs) {
		vec_free(&(*pair)->edits);
		free(*pair);
	}
	vec_free(&files->pairs);
	free(files);
}

bool files_differ_at(const struct changes *changes, enum side side, const char *path)
{
	return map_get(&changes->files->differing[side], (uintptr_t)path);
}

const char *files_opened_as(const struct changes *changes, enum side side,
			    const struct origin *origin)
{
	if (origin->kind != ORIGIN_CODE || !origin->path)
		return origin->path;

	const char *own = inputs_resolve(inputs_of(changes, side), NULL, origin->path);
	const char *opened = map_get_pointer(&changes->files->opened_as[side], (uintptr_t)own);

	return opened ? opened : own;
}

static struct file_pair *pair_of(const struct changes *changes, enum side side,
				 const struct origin *origin)
{
	struct file_pair *pair = map_get_pointer(&changes->files->by_number[side], origin->file);

	return pair && origin->kind == ORIGIN_FILE &&
			       inputs_is_given(inputs_of(changes, side), origin)
		       ? pair
		       : NULL;
}

static struct contact line_contact(struct changes *changes, struct file_pair *pair, enum side side,
				   const struct origin *origin)
{
	enum touch touch;
	const struct line_edit *edit = lines_touched(changes, pair, side, origin, &touch);

	if (edit)
		return (struct contact){ touch, pair->module ?: edit->entry };
	if (pair->rest && origin->offset >= pair->rest->own.origins[side].offset)
		return (struct contact){ TOUCH_NEAR, pair->rest };
	return (struct contact){ 0 };
}

/* Only code.h can tell which constants of a module differ, so any of them is near. */
struct contact files_contact(const struct changes *changes, enum side side,
			     const struct origin *origin)
{
	struct file_pair *pair = pair_of(changes, side, origin);
	const char *path = files_opened_as(changes, side, origin);

	if (pair && pair->edits.count)
		return line_contact(changes->files->changes, pair, side, origin);
	if (pair && pair->files[side]->is_folder)
		return folders_contact(pair, side, origin);
	if (pair && pair->bytes)
		return entry_contact(pair->bytes, side, origin, TOUCH_NONE);
	return (struct contact){ TOUCH_NEAR,
				 map_get_pointer(&changes->files->modules[side], (uintptr_t)path) };
}

void files_focus(struct changes *changes, enum side side, const struct origin *origin)
{
	struct file_pair *pair = pair_of(changes, side, origin);
	enum touch touch;
	const struct line_edit *edit =
		pair && pair->module ? lines_touched(changes, pair, side, origin, &touch) : NULL;
	const struct byte_range *range = pair && pair->bytes
						 ? ranges_meet(&pair->bytes->ranges[side],
							       origin->offset, MAX(origin->size, 1))
						 : NULL;

	if (edit)
		entry_focus(changes, pair->module, lines_describe(changes, pair, edit));
	else if (range)
		entry_focus(changes, pair->bytes, bytes_describe(changes, pair, *range));
}
