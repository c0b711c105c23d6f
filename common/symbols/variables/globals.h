/* The variables and records that a module defines outside its functions. The first call reads the
 * top of every unit. */
#pragma once

#include "common/symbols/dwarf_units.h"
#include "common/symbols/variables/catalog.h"

struct top_entry {
	Dwarf_Die die;
	struct dwarf_unit *unit;
	const char *name; /* without its scopes */
	bool is_variable;
};

/* Finds a variable by its name, with as many of its scopes as it takes: `count`, `store::count`, or
 * `::count` for the one in none. Those of `unit`, which may be NULL, come first, and then those
 * that every file can see. Returns NULL if there is none, or `*is_ambiguous`. */
struct top_entry *globals_named(struct catalog *catalog, const char *name,
				const struct dwarf_unit *unit, bool *is_ambiguous);

/* The last variable that starts at or before an address, or NULL. */
struct top_entry *globals_before(struct catalog *catalog, uint64_t address);

/* A variable's name with all its scopes, which the caller frees. */
char *global_full_name(struct top_entry *global);

/* The definition of a record that is only declared; NULL if there is none, or if several differ. */
Dwarf_Die *globals_definition(struct catalog *catalog, Dwarf_Die *declaration);
