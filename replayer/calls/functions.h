/* The functions that a tree names, each stored once. */
#pragma once

#include <stdint.h>

enum call_kind {
	KIND_NATIVE,
	KIND_PYTHON,
	KIND_BUILTIN,
	KIND_SYSCALL,
	KIND_SIGNAL,
	KIND_JIT,
	KIND_GAP,
	KIND_LINE,    /* no call, but an arrival at a line */
	KIND_INLINED, /* native, with "inlined" in place of a kind */
	KIND_LIMIT,
};

/* Dense, from 1. 0 is no function. */
typedef uint32_t function_id;

struct function {
	const char *name; /* the whole name; writers shorten it */
	const char *in;	  /* or NULL */
	const char *src;  /* or NULL */
	enum call_kind kind;
	const char *also; /* the other names of its code, one a line; or NULL */
};

struct function_table;

struct function_table *functions_create(void);
void functions_destroy(struct function_table *table);

/* The id of the function with these fields. Copies the strings, as valid UTF-8. */
function_id functions_intern(struct function_table *table, const struct function *function);

/* The strings live as long as the table; the pointer, until the next functions_intern. */
const struct function *functions_get(const struct function_table *table, function_id id);

/* Steps `*rest`, which starts as a function's `also`, past a name. Returns that, which the caller
 * frees; NULL at the end. */
char *function_next_alias(const char **rest);

/* One more than the highest id. */
uint32_t functions_limit(const struct function_table *table);

/* The value of the "kind" key; NULL for native code. */
const char *call_kind_name(enum call_kind kind);

/* The same for people, who are told "inlined" too. */
const char *call_kind_word(enum call_kind kind);
