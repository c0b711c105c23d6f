/* The files and functions that DWARF's entries name, each spelt once for a module. */
#pragma once

#include "common/base/map.h"
#include "common/symbols/dwarf_units.h"

/* Within a module, equal paths are one object. */
struct source_file {
	char *name; /* as `src` has it: as the compiler was given it */
	char *path; /* the same, after the folder in which the compiler ran */
};

struct position {
	const struct source_file *file; /* NULL if the position is unknown */
	uint32_t line, column;		/* a column may be 0 */
};

/* All zeros is an empty one. It owns what its functions return. */
struct source_names {
	struct map file_by_string, file_by_hash, name_by_entry;
	VEC(struct source_file *) files;
	VEC(char *) names;
};

void source_names_deinit(struct source_names *names);

/* `name` is from dwarf_unit_file or dwarf_unit_file_of. NULL gives NULL. */
const struct source_file *source_names_file(struct source_names *names, struct dwarf_unit *unit,
					    const char *name);

struct position source_names_row(struct source_names *names, struct dwarf_unit *unit,
				 const struct line_row *row);

/* Where the function of an entry is defined, and where an inlined one is called. */
struct position source_names_definition(struct source_names *names, struct dwarf_unit *unit,
					Dwarf_Die *die);
struct position source_names_call(struct source_names *names, struct dwarf_unit *unit,
				  Dwarf_Die *die);

/* The name of an entry's function, as its symbol would give it. Entries of one function in one unit
 * give the same pointer. Never NULL. */
const char *source_names_function(struct source_names *names, Dwarf_Die *die);

/* The scopes around any entry, as in "std::pmr", which the caller frees; NULL if there are none. It
 * may read the whole unit. */
char *source_names_scopes(Dwarf_Die *die);

/* Whether `end` is the file's whole path, or the end of that from just after a slash. */
bool source_file_ends_with(const struct source_file *file, const char *end);

/* "file:line", which the caller frees; NULL if it is unknown. */
char *position_text(struct position position);

static inline bool position_same_line(struct position a, struct position b)
{
	return a.file == b.file && a.line == b.line;
}

static inline bool position_equal(struct position a, struct position b)
{
	return position_same_line(a, b) && a.column == b.column;
}
