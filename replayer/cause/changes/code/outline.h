/* An outline: what each line of one function does, in terms that do not depend on where the code
 * lies. Machine code and Python's bytecode are both read into this form. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/hash.h"
#include "common/base/map.h"
#include "replayer/cause/changes/code/match.h"

#include <stdbool.h>
#include <string.h>

enum {
	OP_MEANINGS = 2, /* the operation, and the memory that it uses */
	OP_TARGETS = 2,	 /* where it goes if a condition holds, and if not */
};

/* As a target: the function returns. */
#define TARGET_EXIT UINT64_MAX

struct outline_op {
	char *text;
	/* All are 0 for what only moves values between registers and the stack. */
	uint64_t meanings[OP_MEANINGS];
	uint64_t alias; /* its first meaning, if its constant is the line's own number; else 0 */
	uint64_t exact; /* with its registers */
	uint64_t targets[OP_TARGETS]; /* lines' numbers, or 0 */
	uint64_t address;	      /* the rest is for machine code */
	uint64_t data;		      /* the address of the data that it names, or 0 */
	uint32_t data_size;	      /* 0 if it may use any part of that */
	bool writes_data;	      /* and does not read it */
	bool is_inlined; /* it is no instruction, but stands for a call that was inlined */
};

/* Where there are no lines, each block of machine code stands for one. */
struct outline_line {
	uint64_t number;  /* never 0; the low half is the line, and the rest tells other files apart
			   */
	const char *file; /* NULL for a block */
	VEC(struct outline_op) ops;
	struct sketch sketch;
};

/* All zeros is an empty one. */
struct outline {
	const char *function;
	const char *path;      /* of the module, or of the Python file */
	struct module *module; /* NULL for Python */
	uint64_t start;	       /* of the machine's function that it lies in */
	uint32_t first_line;
	/* Unless this is equal, the compiler had reasons of its own to write other code. */
	uint64_t build;
	/* If this is equal, the compiler had no reason to choose other registers. */
	uint64_t shape;
	bool is_literal; /* nothing was optimised, so jumps go where the source says */

	VEC(struct outline_line) lines; /* by number, once it is finished */
	struct map line_at;		/* from a number to an index plus 1 */
	struct map counts;		/* of each meaning */
	struct sketch sketch;
};

/* Finds or adds a line, which stays where it is until the next call. */
struct outline_line *outline_add_line(struct outline *outline, uint64_t number, const char *file);

/* To be called once all has been added. */
void outline_finish(struct outline *outline);
void outline_deinit(struct outline *outline);

/* The index of the line with that number, or NO_PARTNER. */
static inline uint32_t outline_find(const struct outline *outline, uint64_t number)
{
	return (uint32_t)(map_get(&outline->line_at, number) - 1);
}

static inline uint64_t mix_number(uint64_t hash, uint64_t number)
{
	return hash_64(&number, sizeof number, hash);
}

static inline uint64_t mix_text(uint64_t hash, const char *text)
{
	return hash_64(text, strlen(text), hash);
}
