/* Pairs the paths of two runs that stand for the same file. Each rule gives a path a key, and the
 * rules are tried in turn on the paths that have no twin yet. */
#include "common/base/hash.h"
#include "replayer/cause/changes/private.h"
#include "replayer/diff/paths.h"

#include <ctype.h>
#include <string.h>

/* From the hash of a path to a number that it shares with the other run's path in its place. */
typedef struct map renaming[SIDES];

struct twins {
	renaming folders; /* the working folders */
	renaming named;	  /* what arguments and variables name, and the folders around all these */
	struct path_rules rules;
};

enum rule {
	BY_WORKING_FOLDER,
	BY_PATH,
	BY_MASKED_PATH,
	BY_NAMED_PATH,
	BY_NAMED_FOLDER,
	BY_LAST_THREE_PARTS,
	BY_LAST_TWO_PARTS,
	BY_LAST_PART,
	BY_LETTERS,
	RULES,
};

const char *path_last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* The length of the folder that has the first `length` bytes of a path. It is 0 for the root. */
static size_t folder_length(const char *path, size_t length)
{
	const char *slash = memrchr(path, '/', length);

	return slash ? (size_t)(slash - path) : 0;
}

static void rename_path(renaming names, const struct snippet paths[SIDES])
{
	const uint64_t in_a = hash_64(paths[SIDE_A].bytes, paths[SIDE_A].size, 0);
	const uint64_t in_b = hash_64(paths[SIDE_B].bytes, paths[SIDE_B].size, 0);

	if (in_a == in_b || map_get(&names[SIDE_A], in_a) || map_get(&names[SIDE_B], in_b))
		return;
	map_set(&names[SIDE_A], in_a, in_a | 1);
	map_set(&names[SIDE_B], in_b, in_a | 1);
}

static void rename_with_folders(struct twins *twins, const char *a, const char *b)
{
	struct snippet paths[SIDES] = { { a, strlen(a) }, { b, strlen(b) } };

	while (paths[SIDE_A].size && paths[SIDE_B].size) {
		rename_path(twins->named, paths);
		for (enum side side = 0; side < SIDES; side++)
			paths[side].size = folder_length(paths[side].bytes, paths[side].size);
	}
}

/* A value may be a path, an option such as --file=PATH, or a list of paths with colons. */
static void learn_values(struct twins *twins, const struct changes *changes,
			 const struct input_change *change)
{
	const char *at[SIDES], *paths[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		const char *equals = strchr(change->values[side], '=');

		at[side] = equals ? equals + 1 : change->values[side];
	}
	while (*at[SIDE_A] && *at[SIDE_B]) {
		for (enum side side = 0; side < SIDES; side++) {
			const size_t length = strcspn(at[side], ":");
			AUTO_FREE char *path = xasprintf("%.*s", (int)length, at[side]);

			paths[side] = inputs_resolve(inputs_of(changes, side),
						     start_folder(changes, side), path);
			at[side] += length + !!at[side][length];
		}
		rename_with_folders(twins, paths[SIDE_A], paths[SIDE_B]);
	}
}

struct twins *twins_open(const struct changes *changes)
{
	struct twins *twins = xcalloc(1, sizeof *twins);
	const char *a = start_folder(changes, SIDE_A), *b = start_folder(changes, SIDE_B);

	path_rules_init(&twins->rules);
	if (a && b) {
		rename_path(twins->folders,
			    (struct snippet[]){ { a, strlen(a) }, { b, strlen(b) } });
		rename_with_folders(twins, a, b);
	}
	vec_each(change, &changes->list)
		if (change->kind != ORIGIN_DIRECTORY && change->weight != WEIGHT_NOISE &&
		    change->is_in[SIDE_A] && change->is_in[SIDE_B])
			learn_values(twins, changes, change);
	return twins;
}

void twins_close(struct twins *twins)
{
	for (enum side side = 0; side < SIDES; side++) {
		map_deinit(&twins->folders[side]);
		map_deinit(&twins->named[side]);
	}
	path_rules_deinit(&twins->rules);
	free(twins);
}

/* By the longest start of a path that has been renamed, and what follows that. */
static uint64_t renamed_key(const struct map *names, const char *path, size_t length)
{
	for (; names->count && length; length = folder_length(path, length)) {
		const uint64_t number = map_get(names, hash_64(path, length, 0));

		if (number)
			return hash_string(path + length, number) | 1;
	}
	return 0;
}

static uint64_t by_working_folder(struct twins *twins, enum side side, const char *path)
{
	return renamed_key(&twins->folders[side], path, strlen(path));
}

static uint64_t by_named_path(struct twins *twins, enum side side, const char *path)
{
	return map_get(&twins->named[side], hash_string(path, 0));
}

static uint64_t by_named_folder(struct twins *twins, enum side side, const char *path)
{
	return renamed_key(&twins->named[side], path, folder_length(path, strlen(path)));
}

/* Python's packages all have a file of one name, so that needs its folder. */
static uint64_t by_last_parts(const char *path, size_t parts)
{
	size_t length = strlen(path);

	if (parts == 1 && !strncmp(path_last_part(path), "__", 2))
		return 0;
	for (; parts; parts--)
		length = folder_length(path, length);
	return hash_string(path + length, 0) | 1;
}

/* The name of a module with no version in it. */
static uint64_t by_letters(const char *path)
{
	uint64_t key = 0;

	for (const char *letter = path_last_part(path); *letter; letter++)
		if (isalpha((unsigned char)*letter))
			key = hash_64(letter, 1, key) | 1;
	return key;
}

/* 0 if the rule says nothing of the path. */
static uint64_t key_of(struct twins *twins, enum rule rule, enum side side, const struct twin *twin)
{
	switch (rule) {
	case BY_WORKING_FOLDER:
		return by_working_folder(twins, side, twin->path);
	case BY_PATH:
		return hash_string(twin->path, 0) | 1;
	case BY_MASKED_PATH:
		return path_hash(&twins->rules, twin->path);
	case BY_NAMED_PATH:
		return by_named_path(twins, side, twin->path);
	case BY_NAMED_FOLDER:
		return by_named_folder(twins, side, twin->path);
	case BY_LETTERS:
		return twin->is_module ? by_letters(twin->path) : 0;
	default:
		return by_last_parts(twin->path, BY_LAST_PART - rule + 1);
	}
}

/* Pairs the Nth path of A with the Nth of B that has its key. */
static void apply(struct twins *twins, enum rule rule, twin_list lists[SIDES])
{
	const enum twinship twinship = rule <= BY_MASKED_PATH  ? TWIN_SAME
				       : rule == BY_NAMED_PATH ? TWIN_NAMED
							       : TWIN_MOVED;
	AUTO_FREE uint64_t *next = xcalloc(lists[SIDE_A].count + 1, sizeof *next);
	struct map first = { 0 };

	for (size_t i = lists[SIDE_A].count; i; i--) {
		const struct twin *twin = &lists[SIDE_A].items[i - 1];
		const uint64_t key = twin->twinship ? 0 : key_of(twins, rule, SIDE_A, twin);

		next[i] = map_get(&first, key);
		map_set(&first, key, key ? i : 0);
	}
	for (size_t b = 0; first.count && b < lists[SIDE_B].count; b++) {
		struct twin *twin = &lists[SIDE_B].items[b];
		const uint64_t key = twin->twinship ? 0 : key_of(twins, rule, SIDE_B, twin);
		const uint64_t i = map_get(&first, key);

		if (!i)
			continue;
		map_set(&first, key, next[i]);
		lists[SIDE_A].items[i - 1].twinship = twin->twinship = twinship;
		lists[SIDE_A].items[i - 1].other = twin;
		twin->other = &lists[SIDE_A].items[i - 1];
	}
	map_deinit(&first);
}

void twins_find(struct twins *twins, twin_list lists[SIDES], bool by_name)
{
	for (enum rule rule = 0; rule < (by_name ? RULES : BY_LAST_THREE_PARTS); rule++)
		apply(twins, rule, lists);
}
