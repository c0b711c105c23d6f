/* An index of what a module defines outside its functions. */
#include "common/symbols/variables/globals.h"

#include "common/base/hash.h"
#include "common/symbols/module.h"
#include "common/symbols/source_names.h"

enum {
	NESTING_MAX = 16,
	NAMESAKES_MAX =
		64, /* definitions of a record that are compared; most are from one header */
};

struct indexer {
	struct catalog *catalog;
	struct dwarf_unit *unit;
	struct map imported; /* the partial units that have been read, by DIE */
};

static uint64_t hash_of(const char *name)
{
	return hash_64(name, strlen(name), 0);
}

/* 0 unless the variable has a fixed address. */
static uint64_t address_of(Dwarf_Die *variable)
{
	struct expression location = die_location_at(variable, 0);
	Dwarf_Attribute indexed;
	Dwarf_Addr address;

	if (location.count != 1)
		return 0;
	if (location.ops->atom == DW_OP_addr)
		return location.ops->number;
	if (dwarf_getlocation_attr(&location.attribute, location.ops, &indexed) != 0 ||
	    dwarf_formaddr(&indexed, &address) != 0)
		return 0;
	return address;
}

static void add_global(struct indexer *indexer, Dwarf_Die *die, bool is_variable)
{
	struct catalog *catalog = indexer->catalog;
	const struct top_entry global = { *die, indexer->unit, die_string(die, DW_AT_name),
					  is_variable };

	if (!global.name || dwarf_hasattr(die, DW_AT_declaration))
		return;

	const uint64_t address = is_variable ? address_of(die) : 0;

	if (address)
		address_list_add(&catalog->by_address, address, catalog->globals.count);
	address_list_add(&catalog->by_name, hash_of(global.name), catalog->globals.count);
	vec_push(&catalog->globals, catalog_keep(catalog, xmemdup(&global, sizeof global)));
}

/* NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it */
static void index_scope(struct indexer *indexer, Dwarf_Die *scope, unsigned depth)
{
	Dwarf_Die imported;

	if (depth > NESTING_MAX)
		return;
	die_each_child(child, scope) {
		const int tag = dwarf_tag(&child);

		if (tag == DW_TAG_variable || tag == DW_TAG_structure_type ||
		    tag == DW_TAG_class_type || tag == DW_TAG_union_type) {
			add_global(indexer, &child, tag == DW_TAG_variable);
		} else if (tag == DW_TAG_namespace) {
			index_scope(indexer, &child, depth + 1);
		} else if (tag == DW_TAG_imported_unit &&
			   die_link(&child, DW_AT_import, &imported) &&
			   !map_get(&indexer->imported, (uintptr_t)imported.addr)) {
			map_set(&indexer->imported, (uintptr_t)imported.addr, true);
			index_scope(indexer, &imported, depth + 1);
		}
	}
}

static void make_index(struct catalog *catalog)
{
	struct indexer indexer = { .catalog = catalog };

	if (catalog->indexed)
		return;
	catalog->indexed = true;
	for (size_t i = 0; (indexer.unit = dwarf_units_get(module_dwarf(catalog->module), i));
	     i++) {
		dwarf_unit_load_locations(indexer.unit);
		index_scope(&indexer, dwarf_unit_die(indexer.unit), 0);
	}
	map_deinit(&indexer.imported);
	address_list_sort(&catalog->by_name);
	address_list_sort(&catalog->by_address);
}

/* Lists those of one name: returns the next, or NULL. `*position` starts as 0. */
static struct top_entry *next_named(struct catalog *catalog, const char *name, bool is_variable,
				    size_t *position)
{
	const uint64_t hash = hash_of(name);
	const struct address_entry *entry;

	make_index(catalog);
	while ((entry = address_list_next_around(&catalog->by_name, hash, position)) &&
	       entry->address == hash) {
		struct top_entry *global = catalog->globals.items[entry->value];

		if (global->is_variable == is_variable && strcmp(global->name, name) == 0)
			return global;
	}
	return NULL;
}

static char *full_name(Dwarf_Die *die, const char *name)
{
	AUTO_FREE char *scopes = source_names_scopes(die);

	return scopes ? xasprintf("%s::%s", scopes, name) : xstrdup(name);
}

char *global_full_name(struct top_entry *global)
{
	return full_name(&global->die, global->name);
}

/* What speaks for a variable. Each counts for more than all those before it. */
enum fit {
	FIT_NONE,
	FIT_SOME = 1 << 0,
	FIT_HAS_VALUE = 1 << 1,
	FIT_EXTERNAL = 1 << 2,
	FIT_WHOLE_NAME = 1 << 3,
	FIT_OWN_UNIT = 1 << 4,
};

static unsigned fit_of(struct top_entry *global, const char *wanted, const struct dwarf_unit *unit)
{
	AUTO_FREE char *name = global_full_name(global);
	AUTO_FREE char *rooted = xasprintf("::%s", name);
	const size_t length = strlen(rooted);
	const struct expression location = die_location_at(&global->die, 0);
	const bool is_whole = strcmp(name, wanted) == 0 || strcmp(rooted, wanted) == 0;
	const char *end = length > strlen(wanted) ? rooted + length - strlen(wanted) : NULL;

	if (!is_whole && !(end && end[-1] == ':' && strcmp(end, wanted) == 0))
		return FIT_NONE;
	return FIT_SOME | (is_whole ? FIT_WHOLE_NAME : 0) |
	       (location.count || expression_is_constant(&location) ? FIT_HAS_VALUE : 0) |
	       (dwarf_hasattr_integrate(&global->die, DW_AT_external) ? FIT_EXTERNAL : 0) |
	       (global->unit == unit ? FIT_OWN_UNIT : 0);
}

/* Each unit that uses an inline variable defines it. */
static bool are_one_variable(struct top_entry *a, struct top_entry *b)
{
	return address_of(&a->die) && address_of(&a->die) == address_of(&b->die);
}

struct top_entry *globals_named(struct catalog *catalog, const char *name,
				const struct dwarf_unit *unit, bool *is_ambiguous)
{
	const char *colon = strrchr(name, ':');
	struct top_entry *best = NULL;
	struct top_entry *next;
	unsigned best_fit = FIT_NONE;

	*is_ambiguous = false;
	for (size_t i = 0; (next = next_named(catalog, colon ? colon + 1 : name, true, &i));) {
		const unsigned fit = fit_of(next, name, unit);

		if (fit > best_fit) {
			best = next;
			best_fit = fit;
			*is_ambiguous = false;
		} else if (best && fit == best_fit && !are_one_variable(best, next)) {
			*is_ambiguous = true;
		}
	}
	return *is_ambiguous ? NULL : best;
}

struct top_entry *globals_before(struct catalog *catalog, uint64_t address)
{
	make_index(catalog);

	const struct address_entry *entry =
		address_list_around(&catalog->by_address, address, NULL);

	return entry ? catalog->globals.items[entry->value] : NULL;
}

static bool are_alike(Dwarf_Die *a, Dwarf_Die *b)
{
	return die_number(a, DW_AT_byte_size) == die_number(b, DW_AT_byte_size) &&
	       die_number(a, DW_AT_decl_line) == die_number(b, DW_AT_decl_line);
}

Dwarf_Die *globals_definition(struct catalog *catalog, Dwarf_Die *declaration)
{
	const char *name = die_string(declaration, DW_AT_name);
	AUTO_FREE char *wanted = NULL;
	Dwarf_Die *found = NULL;
	struct top_entry *next;

	for (size_t i = 0, seen = 0;
	     name && seen < NAMESAKES_MAX && (next = next_named(catalog, name, false, &i));
	     seen++) {
		if (found && are_alike(found, &next->die))
			continue;

		AUTO_FREE char *its = global_full_name(next);

		if (!wanted)
			wanted = full_name(declaration, name);
		if (strcmp(its, wanted) != 0)
			continue;
		if (found)
			return NULL;
		found = &next->die;
	}
	return found;
}
