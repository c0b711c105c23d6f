/* Translates the program's code into a unit. */
#pragma once

#include "common/symbols/module.h"
#include "common/translate/unit.h"

struct guest_insn;
struct origin_facts;
struct tracee;

/* The file that code was mapped from. Only the tree flavour needs more than `file`. */
struct code_origin {
	const struct stored_file *file;
	struct module *module;
	const struct origin_facts *facts; /* for the hooks; NULL in a recording */
};

/* Spots: the instructions before which translated code enters the runtime, to be looked at. The
 * answers must not change while `serial` stays the same. Addresses are a module's own; with no
 * `origin`, they are the process's. Code that has spots is not saved. */
struct code_spots {
	uint32_t serial; /* from code_spots_serial */
	void *context;
	bool (*has_any)(void *context, const struct code_origin *origin);
	bool (*has)(void *context, const struct code_origin *origin, uint64_t address);
};

/* A number that no spots have had. */
uint32_t code_spots_serial(void);

/* A range of executable memory. */
struct code_source {
	uint64_t start, end;
	const uint8_t *bytes;  /* of a file's unit; else NULL, and they are read from... */
	struct tracee *tracee; /* ...this stopped process */
	bool checked;	       /* it can change with no system call, so check it before each run */
	const struct code_origin *origin; /* or NULL */
	uint64_t bias;			  /* an address, less the module's own address for it */
	const struct control *control;	  /* of the process, unless the code is a file's */
	const struct code_spots *spots;	  /* NULL if it has none */
};

/* What a flavour adds around the program's instructions. Hooks emit with emit.h. */
struct code_hooks {
	/* False if they add nothing to this code, which lets some instructions be merged. */
	bool (*apply)(const struct code_source *source);
	void (*before)(struct unit *out, const struct code_source *source,
		       const struct guest_insn *insn);
	/* Not called for branches. */
	void (*after)(struct unit *out, const struct code_source *source,
		      const struct guest_insn *insn);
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

/* Translates for one use: the instruction at pc, and perhaps more of those that follow it below
 * `limit`. Every way out of that code enters the runtime, if the tick budget is 1. The unit is a
 * process's own. */
enum translate_result translate_step(struct unit *unit, const struct code_source *source,
				     uint64_t pc, uint64_t limit, uint32_t *code);

/* Makes the blocks that overlap the range report themselves stale when they next run. Returns
 * false if the unit has no room for that. */
bool translate_invalidate(struct unit *unit, uint64_t start, uint64_t end);
