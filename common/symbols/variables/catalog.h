/* What a module has learnt of its variables and their types. Each part is read on first need, and
 * lives as long as the module. Addresses in this folder are the file's own. */
#pragma once

#include "common/base/map.h"
#include "common/symbols/symtab.h"
#include "common/symbols/variables/die.h"

struct module;

struct catalog {
	struct module *module;
	struct symtab *symtab;
	VEC(void *) owned;
	struct map types, fillings;		  /* by DIE */
	struct map routines, scopes, frame_rules; /* by address */
	Dwarf_CFI *unwind_tables;
	bool sought_unwind_tables;

	/* See globals.h. */
	bool indexed;
	VEC(struct top_entry *) globals;
	address_list by_name, by_address; /* a name counts as its hash; values index `globals` */

	/* See linking.h. */
	struct tls_anchor *tls;
	bool listed_exported;
	struct map exported; /* by address */
};

struct catalog *module_catalog(struct module *module);

/* Reads nothing yet. */
void catalog_init(struct catalog *catalog, struct module *module, struct symtab *symtab);
void catalog_deinit(struct catalog *catalog);

/* Takes over memory from malloc, which may be NULL, and returns it. */
void *catalog_keep(struct catalog *catalog, void *memory);

/* Zeroed memory that it keeps. */
void *catalog_allocate(struct catalog *catalog, size_t size);
