/* Translates the program's code into a unit. */
#pragma once

#include "common/python/builtins.h"
#include "common/python/interpreter.h"
#include "common/symbols/module.h"
#include "common/translate/unit.h"

struct tracee;

/* The file that code was mapped from. Only the tree flavour needs more than `file`. */
struct code_origin {
	const struct stored_file *file;
	struct module *module;
	const struct python_interpreter *python; /* or NULL */
	struct python_extension extension;
	struct python_builtins *builtins; /* or NULL */
};

/* A stretch of executable memory. */
struct code_source {
	uint64_t start, end;
	const uint8_t *bytes;  /* of a file's unit; else NULL, and they are read from... */
	struct tracee *tracee; /* ...this stopped process */
	bool checked;	       /* it can change with no system call, so check it before each run */
	const struct code_origin *origin;   /* or NULL */
	uint64_t bias;			    /* an address, less the module's own address for it */
	const struct python_layout *python; /* of the process, whose JIT may have made this code */
};

enum {
	TRANSLATION_ROOM = 48 << 10 /* what a unit must have free before translate is called */
};

enum translate_result {
	TRANSLATED,
	TRANSLATE_TRUNCATED, /* the first instruction runs past the end of the source */
	TRANSLATE_CACHE_FULL,
};

/* Makes sure that this arrival at pc has a published label, and gives its offset. For ENTRY_STALE
 * it replaces the translation. Also translates what direct jumps reach nearby. */
enum translate_result translate(struct unit *unit, const struct code_source *source, uint64_t pc,
				enum runtime_entry arrival, uint32_t *code);

/* Makes the blocks that overlap the range report themselves stale when they next run. Returns
 * false if the unit has no room for that. */
bool translate_invalidate(struct unit *unit, uint64_t start, uint64_t end);
