/* Which definition and which lines of the source a function's code has, from DWARF. */
#pragma once

#include "common/symbols/aliases.h"
#include "common/symbols/dwarf_units.h"
#include "common/symbols/source_cache.h"

struct sources {
	struct dwarf_units units;
	struct source_cache cache;
	struct map definition_at; /* from a function's start to an index in `definitions`, plus 1 */
	VEC(struct definition) definitions;
};

/* A function as its symbols describe it. */
struct named_code {
	uint64_t start;
	const char *symbol,
		*name; /* as the linker and as users spell it; both NULL if it has none */
	bool has_aliases;
};

struct definition {
	struct dwarf_unit *unit; /* NULL if DWARF has none for the function */
	Dwarf_Die *function;
	bool is_folded; /* its own code is gone, and another's stands for it */
};

/* Reads nothing yet. */
void sources_init(struct sources *sources, const struct elf_file *elf, const char *path);
void sources_deinit(struct sources *sources);

struct definition sources_function(struct sources *sources, const struct named_code *code);

/* Adds the static functions that gold has folded into this one, whose symbols it drops. */
void sources_gather_folded(struct sources *sources, const struct named_code *code,
			   alias_list *names);

/* "file:line" of the function's definition, which the caller frees; or NULL. */
char *sources_definition(struct sources *sources, const struct named_code *code);

/* Finds the row of the instruction at an address in the function, and the unit that has it. */
const struct line_row *sources_row(struct sources *sources, const struct named_code *code,
				   uint64_t address, struct dwarf_unit **unit);

/* The same as "file:line", which the caller frees; or NULL. */
char *sources_line(struct sources *sources, const struct named_code *code, uint64_t address);
