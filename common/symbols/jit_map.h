/* The names that a JIT gives its code, read from a perf map or from PyPy's log.
 *
 * A time, such as `when`, is any number above 0 that grows as the process runs. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/map.h"
#include "common/trace/records.h"

#include <stdbool.h>

enum jit_code_kind {
	JIT_FUNCTION,
	JIT_PYPY_LOOP,
	JIT_PYPY_BRIDGE,
};

struct jit_code {
	enum jit_code_kind kind;
	uint64_t start, end;
	char *name;
	char *src;	    /* FILE:LINE, or NULL */
	uint64_t id;	    /* a loop's number, or the guard that leads to a bridge */
	uint64_t loop_head; /* an instruction that runs once in each pass of its last label, or 0 */
	uint64_t since, until; /* the JIT logged it between these times */
};

/* One log, as far as it has been read. */
struct jit_text {
	VEC(char) line;
	uint64_t line_since, last_write;
	size_t writes;
	bool is_buffered; /* some write was not exactly one line */
};

/* All zeros is an empty map. */
struct jit_map {
	VEC(struct jit_code) codes; /* in the order of the log */
	struct map buckets;
	struct jit_text texts[JIT_LOG_PYPY + 1];

	VEC(char *) positions; /* in PyPy's listings */
	struct map guards;     /* the position of each: its index, plus one */

	/* Of PyPy's latest trace. */
	size_t trace;	 /* its index, plus one */
	size_t position; /* likewise */
	uint64_t offsets_base;
	bool in_listing, after_label;
};

/* Takes the bytes of one write. Lines that mean nothing are passed over. */
void jit_map_feed(struct jit_map *map, enum jit_log log, const uint8_t *bytes, size_t size,
		  uint64_t when);

/* Call it once, after the last write and before any question. */
void jit_map_finish(struct jit_map *map);
void jit_map_deinit(struct jit_map *map);

struct jit_name {
	char *name;	 /* NULL if there is none; the caller frees it */
	const char *src; /* or NULL */
	uint64_t start;	 /* of the code so named; of the first, if there is doubt */
	bool is_early;	 /* the log names the address only later, so the name ends in "?" */
	uint64_t expiry; /* the answer holds before this time */
};

/* Where the log leaves open which code was there, the name is "FIRST or SECOND". */
struct jit_name jit_map_name(const struct jit_map *map, uint64_t address, uint64_t when);
