/* Tells the variables that a program may have asked for from those that it only carried.
 *
 * Any variable moves the stack, and an interpreter copies them all to its heap. So a trail of
 * addresses and counts can lead to each of them. */
#include "replayer/cause/trail/private.h"

#include <ctype.h>
#include <string.h>

enum {
	VARIABLES_SOUGHT = 64,
	FILE_BYTES_MAX = 1 << 20,
	LONG_NAME =
		6, /* it is not found by chance; Rust and Go put nothing between their strings */
};

enum {
	MENTIONED = 1,
	UNMENTIONED
};

static bool has_name(const void *bytes, size_t size, const char *name)
{
	const size_t length = strlen(name);
	const char *end = (const char *)bytes + size;

	for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), name, length)); at++)
		if (length >= LONG_NAME || at + length == end ||
		    !(isupper((unsigned char)at[length]) || isdigit((unsigned char)at[length]) ||
		      at[length] == '_'))
			return true;
	return false;
}

static bool modules_mention(const struct run *run, const char *name)
{
	struct map searched = { 0 };
	bool is_found = false;

	vec_each(image, &run->images) {
		struct input_module module;

		for (size_t position = 0;
		     !is_found &&
		     inputs_next_module(run->inputs, image->number, &position, &module);) {
			uint64_t size;
			const uint8_t *bytes =
				map_get(&searched, module.number)
					? NULL
					: inputs_module_bytes(run->inputs, &module, &size);

			map_set(&searched, module.number, true);
			is_found = bytes && has_name(bytes, size, name);
		}
	}
	map_deinit(&searched);
	return is_found;
}

static bool texts_mention(const struct run *run, const char *name)
{
	AUTO_FREE char *bytes = xmalloc(FILE_BYTES_MAX);
	size_t count;
	const struct input_file *files = inputs_files(run->inputs, &count);

	vec_each(image, &run->images)
		vec_each(word, &image->command)
			if (has_name(*word, strlen(*word), name))
				return true;
	for (size_t i = 0; i < count; i++)
		if (!files[i].is_module &&
		    has_name(bytes,
			     inputs_given_bytes(run->inputs, &files[i], 0, bytes, FILE_BYTES_MAX),
			     name))
			return true;
	return false;
}

bool trail_is_unmentioned(struct trail *trail, const struct input_change *change)
{
	if (change->kind != ORIGIN_ENV)
		return false;
	if (!map_get(&trail->mentions, (uintptr_t)change) &&
	    trail->mentions.count < VARIABLES_SOUGHT) {
		const enum side side = change->is_in[SIDE_B] ? SIDE_B : SIDE_A;
		const char *name = change->origins[side].name;
		bool is_found = !name || !*name;

		for (enum side each = 0; each < SIDES; each++)
			is_found = is_found || texts_mention(&trail->pair->runs[each], name);
		is_found = is_found || modules_mention(&trail->pair->runs[side], name);
		map_set(&trail->mentions, (uintptr_t)change, is_found ? MENTIONED : UNMENTIONED);
	}
	return map_get(&trail->mentions, (uintptr_t)change) == UNMENTIONED;
}
