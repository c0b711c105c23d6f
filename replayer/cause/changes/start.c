/* Compares what the first process was started with: its variables, arguments and working folder. */
#include "common/base/hash.h"
#include "replayer/cause/changes/private.h"

#include <string.h>

struct start_changes {
	const struct input_start *starts[SIDES];
	uint32_t images[SIDES];
	struct map variables;	      /* from the hash of a name to its entry */
	struct map arguments[SIDES];  /* from an index to its entry */
	struct entry *extra_argument; /* the first that only one run has */
	struct entry *folder;
};

/* A shell sets these by itself. */
static const char *const shell_variables[] = { "_", "OLDPWD", "SHLVL" };

const char *start_folder(const struct changes *changes, enum side side)
{
	return changes->start->starts[side]->directory;
}

/* What follows the working folder in a path that is that or lies in it; else NULL. */
static const char *after_folder(const struct changes *changes, enum side side, const char *path)
{
	const char *folder = start_folder(changes, side);

	if (!folder || !path || strncmp(path, folder, strlen(folder)) != 0)
		return NULL;
	path += strlen(folder);
	return !*path || *path == '/' ? path : NULL;
}

const char *start_short_path(const struct changes *changes, enum side side, const char *path)
{
	const char *rest = after_folder(changes, side, path);

	return !rest ? path : *rest ? rest + 1 : ".";
}

static enum change_weight weight_of_values(const struct changes *changes,
					   const char *const values[SIDES])
{
	const char *in_a = after_folder(changes, SIDE_A, values[SIDE_A]);
	const char *in_b = after_folder(changes, SIDE_B, values[SIDE_B]);

	return in_a && in_b && !strcmp(in_a, in_b) ? WEIGHT_USUAL : WEIGHT_STRONG;
}

/* Fills in the values and where they differ, and lists it. A value is NULL where it is absent. */
static struct entry *add_text(struct changes *changes, struct input_change change,
			      const char *const values[SIDES])
{
	struct snippet texts[SIDES];
	range_list ranges[SIDES] = { 0 };

	for (enum side side = 0; side < SIDES; side++)
		texts[side] = (struct snippet){ values[side],
						values[side] ? strlen(values[side]) + 1 : 0 };
	words_compare(texts, (uint64_t[SIDES]){ 0 }, ranges);
	for (enum side side = 0; side < SIDES; side++) {
		struct origin *origin = &change.origins[side];

		change.is_in[side] = values[side];
		change.values[side] = values[side] ? xstrdup(values[side]) : NULL;
		origin->kind = change.kind;
		origin->moment = moment_start(changes->start->images[side]);
		origin->offset = ranges[side].count ? ranges[side].items[0].offset : 0;
		origin->size = ranges[side].count ? ranges[side].items[0].size : 0;
	}

	struct entry *entry = entry_add(changes, change);

	memcpy(entry->ranges, ranges, sizeof ranges);
	return entry;
}

static void compare_variable(struct changes *changes, const struct map by_name[SIDES],
			     const char *name)
{
	struct start_changes *start = changes->start;
	struct input_change change = { .kind = ORIGIN_ENV };
	const char *values[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		const struct input_variable *own =
			map_get_pointer(&by_name[side], hash_string(name, 0));

		values[side] = own ? own->value : NULL;
		change.origins[side].name = own ? own->name : name;
		change.origins[side].index =
			own ? (uint32_t)(own - start->starts[side]->variables.items) : 0;
	}
	if (map_get(&start->variables, hash_string(name, 0)) ||
	    (values[SIDE_A] && values[SIDE_B] && !strcmp(values[SIDE_A], values[SIDE_B])))
		return;
	change.weight = weight_of_values(changes, values);
	for (size_t i = 0; i < COUNT_OF(shell_variables); i++)
		if (!strcmp(name, shell_variables[i]))
			change.weight = WEIGHT_NOISE;
	change.name = xstrdup(name);
	change.title = xasprintf("the environment variable %s", name);
	map_set_pointer(&start->variables, hash_string(name, 0), add_text(changes, change, values));
}

/* Of two variables with one name, getenv finds the first. */
static void compare_variables(struct changes *changes)
{
	const struct input_start *const *starts = changes->start->starts;
	struct map by_name[SIDES] = { 0 };

	if (!starts[SIDE_A]->has_variables || !starts[SIDE_B]->has_variables)
		return;
	for (enum side side = 0; side < SIDES; side++)
		vec_each(variable, &starts[side]->variables)
			if (!map_get(&by_name[side], hash_string(variable->name, 0)))
				map_set_pointer(&by_name[side], hash_string(variable->name, 0),
						variable);
	for (enum side side = 0; side < SIDES; side++)
		vec_each(variable, &starts[side]->variables)
			compare_variable(changes, by_name, variable->name);
	map_deinit(&by_name[SIDE_A]);
	map_deinit(&by_name[SIDE_B]);
}

static void add_argument(struct changes *changes, const struct hunk *part)
{
	struct start_changes *start = changes->start;
	const enum side shown = part->count[SIDE_B] ? SIDE_B : SIDE_A;
	struct input_change change = { .kind = ORIGIN_ARGUMENT };
	const char *values[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		values[side] = part->count[side]
				       ? start->starts[side]->arguments.items[part->start[side]]
				       : NULL;
		change.origins[side].index = (uint32_t)part->start[side];
	}
	change.weight = weight_of_values(changes, values);
	change.name =
		xasprintf("%sargument %zu", shown == SIDE_A ? "A's " : "", part->start[shown]);
	change.title = xasprintf("%s of the command line", change.name);

	struct entry *entry = add_text(changes, change, values);

	for (enum side side = 0; side < SIDES; side++)
		if (values[side])
			map_set_pointer(&start->arguments[side], part->start[side], entry);
		else if (!start->extra_argument)
			start->extra_argument = entry;
}

static void compare_arguments(struct changes *changes)
{
	snippet_list lists[SIDES] = { 0 };

	for (enum side side = 0; side < SIDES; side++)
		vec_each(argument, &changes->start->starts[side]->arguments)
			vec_push(&lists[side], (struct snippet){ *argument, strlen(*argument) });

	hunk_list hunks = sequences_align(lists);

	vec_each(hunk, &hunks) {
		hunk_list parts = sequences_split(lists, *hunk);

		vec_each(part, &parts)
			add_argument(changes, part);
		vec_free(&parts);
	}
	vec_free(&hunks);
	vec_free(&lists[SIDE_A]);
	vec_free(&lists[SIDE_B]);
}

static void compare_folders(struct changes *changes)
{
	const char *const folders[SIDES] = { start_folder(changes, SIDE_A),
					     start_folder(changes, SIDE_B) };

	if (!folders[SIDE_A] || !folders[SIDE_B] || !strcmp(folders[SIDE_A], folders[SIDE_B]))
		return;
	changes->start->folder =
		add_text(changes,
			 (struct input_change){ .kind = ORIGIN_DIRECTORY,
						.weight = WEIGHT_USUAL,
						.origins = { { .path = folders[SIDE_A] },
							     { .path = folders[SIDE_B] } },
						.name = xstrdup("the working folder") },
			 folders);
}

void start_compare(struct changes *changes)
{
	static const struct input_start unknown;
	struct start_changes *start = changes->start = xcalloc(1, sizeof *start);

	for (enum side side = 0; side < SIDES; side++) {
		const census *images = &changes->pair->runs[side].images;

		start->images[side] = images->count ? images->items[0].number : 0;
		start->starts[side] =
			inputs_start_of(inputs_of(changes, side), start->images[side]) ?: &unknown;
	}
	compare_variables(changes);
	compare_arguments(changes);
	compare_folders(changes);
}

void start_free(struct start_changes *start)
{
	map_deinit(&start->variables);
	map_deinit(&start->arguments[SIDE_A]);
	map_deinit(&start->arguments[SIDE_B]);
	free(start);
}

const struct input_change *changes_variable(const struct changes *changes, const char *name)
{
	struct entry *entry = map_get_pointer(&changes->start->variables, hash_string(name, 0));

	return entry ? entry_change(changes, entry) : NULL;
}

/* A child's variable is the first process's if nobody has given it another value. */
static struct entry *variable_of(const struct changes *changes, enum side side,
				 const struct origin *origin)
{
	struct entry *entry = origin->name ? map_get_pointer(&changes->start->variables,
							     hash_string(origin->name, 0))
					   : NULL;
	const char *first = entry ? entry_change(changes, entry)->values[side] : NULL;

	if (!entry || !origin->size)
		return entry;

	const char *value = inputs_value_of(inputs_of(changes, side), origin);

	return first && value && !strcmp(first, value) ? entry : NULL;
}

/* The index after the last argument stands for their count. */
static struct contact argument_contact(const struct changes *changes, enum side side,
				       const struct origin *origin)
{
	const struct start_changes *start = changes->start;
	const size_t count = start->starts[side]->arguments.count;

	if (inputs_start_of(inputs_of(changes, side), origin->moment.image) != start->starts[side])
		return (struct contact){ 0 };
	if (origin->index == count && count != start->starts[other_side(side)]->arguments.count)
		return (struct contact){ TOUCH_NEAR, start->extra_argument };
	return entry_contact(map_get_pointer(&start->arguments[side], origin->index), side, origin,
			     TOUCH_NEAR);
}

/* A process that went to the same place in both runs learns nothing from where it is. */
static struct contact folder_contact(const struct changes *changes, enum side side,
				     const struct origin *origin)
{
	const enum side other = other_side(side);

	if (origin->path && !after_folder(changes, side, origin->path) &&
	    paths_has(changes, other,
		      inputs_resolve(inputs_of(changes, other), NULL, origin->path)))
		return (struct contact){ 0 };
	return entry_contact(changes->start->folder, side, origin, TOUCH_NEAR);
}

struct contact start_contact(const struct changes *changes, enum side side,
			     const struct origin *origin)
{
	if (origin->kind == ORIGIN_ENV)
		return entry_contact(variable_of(changes, side, origin), side, origin, TOUCH_NEAR);
	if (origin->kind == ORIGIN_ARGUMENT)
		return argument_contact(changes, side, origin);
	return folder_contact(changes, side, origin);
}
