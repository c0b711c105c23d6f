/* Where a function's code fills a variable that has one slot for its whole scope. */
#pragma once

#include "common/symbols/variables/routine.h"

#define NEVER_FILLED UINT64_MAX

struct filling {
	uint64_t end; /* the instructions before this address have filled it; 0 if nothing tells */
	const struct frame_use *last; /* the store that ends there, or NULL */
	uint64_t bypass; /* where a loop's first jump over the declaration leads, or 0 */
	bool takes_line; /* nothing tells where on the line that declares it the slot is full */
};

/* `location` is the variable's, and not from a list. Neither returns NULL. */
const struct filling *filling_of_parameter(struct routine *routine, Dwarf_Die *variable,
					   const struct expression *location);
const struct filling *filling_of_local(struct routine *routine, Dwarf_Die *variable,
				       const struct expression *location);

/* For a parameter that is passed by address, in a gap of its list that lies in the prologue: a
 * location from later in the list, whose slot has that address already. Else an empty one. */
struct expression filling_early_location(struct routine *routine, Dwarf_Die *parameter,
					 Dwarf_Attribute list, uint64_t address);
