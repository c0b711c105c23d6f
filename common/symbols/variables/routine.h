/* A function that has code of its own, and the frame that it and its inlined calls share. */
#pragma once

#include "common/symbols/dwarf_units.h"
#include "common/symbols/variables/frame_uses.h"

struct routine {
	struct catalog *catalog;
	struct dwarf_unit *unit;
	Dwarf_Die die;
	struct span code;      /* the range that begins with its entry */
	uint64_t prologue_end; /* by the line table; the entry if that does not tell */

	/* What DW_OP_fbreg counts from, if that is the same slot throughout. LLVM names a register,
	 * which is right only between the prologue and the epilogue, and with no argument pushed.
	 */
	bool has_base;
	struct slot base;

	/* For this folder alone. */
	bool read_uses, surveyed, may_leave_by_jump, has_lists;
	frame_uses uses;
	address_list returns; /* of the call sites; the value is an index in `calls` */
	Dwarf_Die *calls;
	uint64_t body_start;
};

/* The one that has the instruction at an address; NULL if DWARF has none. */
struct routine *routine_at(struct catalog *catalog, uint64_t address);

/* Those of its `code`, and then those of its other ranges. */
const frame_uses *routine_uses(struct routine *routine);

/* Whether no jump passes over an address in its `code`, or comes back to it. */
bool routine_passes_once(struct routine *routine, uint64_t address);

/* The entry for the call that returns to an address, or NULL. */
Dwarf_Die *routine_call_site(struct routine *routine, uint64_t return_address);

/* False only if the compiler has listed its tail calls, and there are none. */
bool routine_may_tail_call(struct routine *routine);

/* Whether any of its variables moves, which only an optimiser brings about. */
bool routine_is_optimised(struct routine *routine);
