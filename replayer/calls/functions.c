/* The functions that a tree names, each stored once. */
#include "replayer/calls/functions.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/map.h"
#include "common/base/text.h"

#include <stdbool.h>
#include <string.h>
#include <xxhash.h>

struct function_table {
	VEC(struct function) functions;
	struct map by_hash; /* a function whose hash is taken has the next free key */
};

struct function_table *functions_create(void)
{
	struct function_table *table = xcalloc(1, sizeof *table);

	vec_push(&table->functions, (struct function){ 0 });
	return table;
}

static void free_strings(const struct function *function)
{
	free((char *)function->name);
	free((char *)function->in);
	free((char *)function->src);
	free((char *)function->also);
}

void functions_destroy(struct function_table *table)
{
	if (!table)
		return;
	vec_each(function, &table->functions)
		free_strings(function);
	vec_free(&table->functions);
	map_deinit(&table->by_hash);
	free(table);
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed + 1;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Returns 0 if the function is not there, and then `key` is free for it. */
static function_id find(const struct function_table *table, const struct function *wanted,
			uint64_t *key)
{
	*key = hash_text(wanted->src, hash_text(wanted->in, hash_text(wanted->name, wanted->kind)));
	for (;; ++*key) {
		function_id id = (function_id)map_get(&table->by_hash, *key);
		const struct function *found = &table->functions.items[id];

		if (!id ||
		    (found->kind == wanted->kind && same_text(found->name, wanted->name) &&
		     same_text(found->in, wanted->in) && same_text(found->src, wanted->src) &&
		     same_text(found->also, wanted->also)))
			return id;
	}
}

function_id functions_intern(struct function_table *table, const struct function *function)
{
	uint64_t key;
	function_id id = find(table, function, &key);

	if (id)
		return id;

	struct function copy = {
		.name = text_to_utf8(function->name),
		.in = function->in ? text_to_utf8(function->in) : NULL,
		.src = function->src ? text_to_utf8(function->src) : NULL,
		.kind = function->kind,
		.also = function->also ? text_to_utf8(function->also) : NULL,
	};

	id = find(table, &copy, &key);
	if (id) {
		free_strings(&copy);
		return id;
	}
	id = functions_limit(table);
	ENSURE(id < UINT32_MAX);
	vec_push(&table->functions, copy);
	map_set(&table->by_hash, key, id);
	return id;
}

const struct function *functions_get(const struct function_table *table, function_id id)
{
	ENSURE(id && id < table->functions.count);
	return &table->functions.items[id];
}

char *function_next_alias(const char **rest)
{
	const char *name = *rest;

	if (!name)
		return NULL;

	const char *end = strchrnul(name, '\n');

	*rest = *end ? end + 1 : NULL;
	return xasprintf("%.*s", (int)(end - name), name);
}

uint32_t functions_limit(const struct function_table *table)
{
	return (uint32_t)table->functions.count;
}

const char *call_kind_name(enum call_kind kind)
{
	static const char *const names[KIND_LIMIT] = {
		[KIND_NATIVE] = NULL,	    [KIND_PYTHON] = "python", [KIND_BUILTIN] = "builtin",
		[KIND_SYSCALL] = "syscall", [KIND_SIGNAL] = "signal", [KIND_JIT] = "jit",
		[KIND_GAP] = "gap",	    [KIND_LINE] = "line",
	};

	return names[kind];
}

const char *call_kind_word(enum call_kind kind)
{
	return kind == KIND_INLINED ? "inlined" : call_kind_name(kind);
}
