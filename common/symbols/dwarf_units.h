/* A module's compilation units, as the linker left them: with split units found, and without the
 * code that it discarded. All reading of DWARF starts here; module_dwarf gives a module's.
 *
 * Each part is read on first need, and lives as long as the units do. A DIE's offset is unique only
 * within its own file, so keep a Dwarf_Die itself, or its `addr` as a key. */
#pragma once

#include "common/symbols/debug_file.h"
#include "common/symbols/dwarf_file.h"
#include "common/symbols/line_table.h"

/* A subprogram that is more than a declaration. It may have no code of its own. */
typedef VEC(Dwarf_Die) dwarf_functions;

/* For the functions below alone. */
struct dwarf_unit {
	struct dwarf_units *units;
	Dwarf_Die linked; /* in the module's own DWARF; a skeleton, if the unit is split */
	Dwarf_Die whole;
	bool is_split, has_discarded_code;
	bool sought_whole, read_lines, read_functions;
	struct line_table lines;
	dwarf_functions functions;
	address_list function_starts; /* of each live range; the value is an index in `functions` */
};

struct dwarf_units {
	const struct elf_file *elf; /* the file that has the DWARF */
	const char *path;	    /* of that file */
	bool opened, lacks_split, listed_folded;
	struct dwarf_file own;	       /* closed if there is none that can be used */
	struct debug_file shared_file; /* what dwz has moved out of it */
	struct dwarf_file shared;
	VEC(struct dwarf_unit) all;
	address_list code;   /* the edges of the sections of code; the value is 1 at a start */
	address_list starts; /* of the units' live ranges; the value is an index in `all` */
	address_list folded; /* likewise, of the line sequences of units with discarded code */
};

/* Reads nothing yet. */
void dwarf_units_init(struct dwarf_units *units, const struct elf_file *elf, const char *path);
void dwarf_units_deinit(struct dwarf_units *units);

/* Whether a file has DWARF, without reading it. */
bool dwarf_units_present(const struct elf_file *elf);

/* The compilation units in order, with those that have only data or types. NULL past the last. */
struct dwarf_unit *dwarf_units_get(struct dwarf_units *units, size_t index);

/* Lists the units that may have code at an address: returns the next, or NULL. `*position` starts
 * as 0. There are several where the linker kept one copy for them all. */
struct dwarf_unit *dwarf_units_next_at(struct dwarf_units *units, uint64_t address,
				       size_t *position);

/* Likewise, those that say so only in their line tables, as lld leaves a unit whose function it has
 * folded into another. The first call may read every line table. */
struct dwarf_unit *dwarf_units_next_folded_at(struct dwarf_units *units, uint64_t address,
					      size_t *position);

/* Lists the live ranges of any DIE's code. False at the end. `walk` starts as all zeros. */
struct range_walk {
	struct span code;
	ptrdiff_t offset;
	Dwarf_Addr base;
	bool passed_discarded;
};
bool dwarf_unit_next_range(const struct dwarf_unit *unit, Dwarf_Die *die, struct range_walk *walk);

/* The DIE whose children describe the unit. If that is in a .dwo file that cannot be used, this
 * warns, once for a module, and gives the skeleton: the unit then has lines, but little else. */
Dwarf_Die *dwarf_unit_die(struct dwarf_unit *unit);

/* To be called before a location list is read. */
void dwarf_unit_load_locations(struct dwarf_unit *unit);

const struct line_table *dwarf_unit_lines(struct dwarf_unit *unit);

/* The path that a row's file number stands for, as the compiler was given it; or NULL. */
const char *dwarf_unit_file(struct dwarf_unit *unit, uint64_t number);

/* Likewise for an attribute of one of the unit's DIEs, such as DW_AT_decl_file or DW_AT_call_file,
 * which may be inherited from another unit. */
const char *dwarf_unit_file_of(struct dwarf_unit *unit, Dwarf_Die *die, unsigned attribute);

const dwarf_functions *dwarf_unit_functions(struct dwarf_unit *unit);

/* Lists the functions of which a range starts at an address: returns the next, or NULL. `*position`
 * starts as 0. */
Dwarf_Die *dwarf_unit_next_function_at(struct dwarf_unit *unit, uint64_t address, size_t *position);

/* False for a unit that describes only lines and functions. */
bool dwarf_unit_has_types(struct dwarf_unit *unit);
