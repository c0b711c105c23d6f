/* Where chosen functions begin, in any module, as spots. */
#pragma once

#include "common/symbols/spots.h"
#include "common/translate/translate.h"
#include "replayer/calls/functions.h"

/* `includes` is asked about functions that have no `src` yet, so it goes by their names. */
struct function_choice {
	bool (*includes)(const void *context, const struct function *function);
	const void *context;
	bool internals; /* the C functions of an interpreter count */
	bool inlined;	/* so do inlined functions, outside the system's libraries */
};

enum entry_kind {
	ENTRY_OF_CHOSEN = 1 << 0,
	ENTRY_OF_HOLDER = 1 << 1, /* a chosen function is inlined in the one that begins here */
};

struct entries {
	struct function_choice choice;
	struct code_spots spots;
	struct map modules; /* by origin: a map from a module's address to enum entry_kind */
};

/* It must then stay where it is. A module is searched when it is first asked about. */
void entries_init(struct entries *entries, const struct function_choice *choice);
void entries_deinit(struct entries *entries);

/* The enum entry_kind bits of a module's address. */
unsigned entries_at(struct entries *entries, const struct code_origin *origin, uint64_t address);

/* Whether the choice takes in an inlined function. */
bool entries_choose_inlined(const struct entries *entries, struct module *module, const char *name);

/* Whether a module's lines and inlined calls are shown without `internals`: it is not the C
 * library, the loader or an interpreter. */
bool origin_shows_source(const struct code_origin *origin);
