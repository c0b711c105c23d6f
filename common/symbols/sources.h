/* Where functions are defined, from DWARF. */
#pragma once

#include "common/base/map.h"
#include "common/symbols/debug_file.h"
#include "common/symbols/dwarf_file.h"
#include "common/symbols/source_cache.h"

struct sources {
	const struct elf_file *elf; /* the file that has the DWARF */
	const char *path;	    /* of that file */
	bool opened;
	struct dwarf_file own;	       /* closed if there is none that can be used */
	struct debug_file shared_file; /* what dwz has moved out of it */
	struct dwarf_file shared;
	struct source_cache cache;
	address_list units;    /* where each range of a unit's code starts, and the unit's offset */
	struct map read_units; /* by offset: those whose functions are in `functions` */
	struct map functions;  /* from an address to the offset of the function that starts there */
};

/* Reads nothing yet. */
void sources_init(struct sources *sources, const struct elf_file *elf, const char *path);
void sources_deinit(struct sources *sources);

/* Whether a file has DWARF, without reading it. */
bool sources_present(const struct elf_file *elf);

/* "file:line" for the function that starts at an address, which the caller frees; or NULL. */
char *sources_definition(struct sources *sources, uint64_t address);

/* Likewise for the instruction at an address. */
char *sources_line(struct sources *sources, uint64_t address);

/* Finds the function that starts at an address, and its unit, with all that they refer to. */
bool sources_function(struct sources *sources, uint64_t address, Dwarf_Die *unit,
		      Dwarf_Die *function);

/* False for a unit that describes only lines and functions. */
bool sources_has_types(Dwarf_Die *unit);
