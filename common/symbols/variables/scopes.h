/* The variables that a function can see at one of its instructions. */
#pragma once

#include "common/symbols/variables/routine.h"
#include "common/symbols/variables/types.h"

struct variable {
	const char *name; /* for a parameter, its key in `args` */
	Dwarf_Die die;
	struct type *type;
	struct expression location; /* empty if it has no value here */
	bool is_parameter;
	bool is_hidden; /* by a later one of the same name */
};

struct scope {
	struct routine *routine;
	VEC(struct variable) variables; /* the parameters, then the locals from the outermost on */

	/* NULL, or the instruction itself, if all that a parameter lacks is what this stores. */
	const struct frame_use *pending;

	/* For scopes.c alone. */
	const void *owner;
	struct scope *next;
};

/* Those of the function that has the address, or of a call `inlined` in it. A local is left out
 * until its declaration has run. NULL if DWARF does not describe the function's variables. */
const struct scope *scope_at(struct catalog *catalog, uint64_t address, Dwarf_Die *inlined);

/* The first address at which the most parameters have values, of those that each call passes just
 * once; or else the function's start. */
uint64_t scope_body_start(struct catalog *catalog, uint64_t start);
