/* Which calls a diff leaves out, because they vary between runs that did the same thing. */
#pragma once

#include "common/base/alloc.h"
#include "replayer/calls/functions.h"

#include <stdbool.h>

/* What a function is, as far as the rules care. Bits, so that a rule can name several. */
enum role {
	ROLE_PROGRAM = 1 << 0,
	ROLE_LOADER = 1 << 1,
	ROLE_LIBC = 1 << 2,
	ROLE_SYSCALL = 1 << 3,
	ROLE_MAPPING = 1 << 4,	/* a system call that only manages memory */
	ROLE_IGNORED = 1 << 5,	/* named by --ignore */
	ROLE_UNTIMELY = 1 << 6, /* a signal that arrives at an arbitrary point */
	ROLE_CUT = 1 << 7,	/* by --only or --hide */
	ROLE_PYTHON = 1 << 8,	/* it reads through buffers with no call to show for it */
	ROLE_READ = 1 << 9,	/* a system call that reads */
	ROLE_TIMING = 1 << 10,	/* one that waits for a lock, or asks for the time or for chance */
	ROLE_READER = 1 << 11,	/* a library's function that reads through a buffer */
	ROLE_REFILL = 1 << 12,	/* it fills or empties a buffer */
	ROLE_BUFFER_END = 1 << 13,	/* it is called at the end of a buffer, and leads to that */
	ROLE_CODE_FINDER = 1 << 14,	/* it gives a module's bytecode, from a cache or not */
	ROLE_CODE_CACHE = 1 << 15,	/* it runs or not, as that cache stands */
	ROLE_INLINED_BUILTIN = 1 << 16, /* a warm call site does its work without calling it */

	/* These belong to a call, not to its function. */
	ROLE_NOTABLE = 1 << 17, /* it or a call under it did not return, or is no plain refill */
	ROLE_WAY_TO_FOLDER = 1 << 18, /* it finds no link in a folder above the working one */
};

enum noise {
	NOISE_LOADER,
	NOISE_LIBC,
	NOISE_MEMORY,
	NOISE_SIGNALS,
	NOISE_IGNORED,
	NOISE_CUT,
	NOISE_BUFFERS,
	NOISE_TIMING,
	NOISE_BYTECODE,
	NOISE_BUILTINS,
	NOISE_NONE,
};

struct selection;

struct noise_options {
	bool all;
	VEC(const char *) ignore;    /* globs */
	const struct selection *cut; /* its `only` and `hide` */
};

struct noise_name {
	const char *key;   /* in "hidden" */
	const char *words; /* follow "N calls" in the report */
};

extern const struct noise_name noise_names[NOISE_NONE];

enum role noise_role(const struct noise_options *options, const struct function *function);

/* Whether --ignore names this function or path. */
bool noise_ignores(const struct noise_options *options, const char *text);

/* Why a call is left out. Its children then move up, and are judged with it as their
 * caller, unless noise_takes_children. */
enum noise noise_of_call(enum role caller, enum role callee);

static inline bool noise_takes_children(enum noise noise)
{
	return noise == NOISE_IGNORED || noise == NOISE_SIGNALS || noise == NOISE_BUFFERS ||
	       noise == NOISE_BYTECODE;
}

/* Whether what such a call reads is still an input. */
static inline bool noise_keeps_reads(enum noise noise)
{
	return noise == NOISE_BUFFERS || noise == NOISE_BYTECODE;
}
