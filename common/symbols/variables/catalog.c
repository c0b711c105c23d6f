/* The memory of a module's catalog. */
#include "common/symbols/variables/catalog.h"

void catalog_init(struct catalog *catalog, struct module *module, struct symtab *symtab)
{
	*catalog = (struct catalog){ .module = module, .symtab = symtab };
}

void catalog_deinit(struct catalog *catalog)
{
	vec_each(memory, &catalog->owned)
		free(*memory);
	vec_free(&catalog->owned);
	map_deinit(&catalog->types);
	map_deinit(&catalog->fillings);
	map_deinit(&catalog->routines);
	map_deinit(&catalog->scopes);
	map_deinit(&catalog->frame_rules);
	map_deinit(&catalog->exported);
	if (catalog->unwind_tables)
		dwarf_cfi_end(catalog->unwind_tables);
	vec_free(&catalog->globals);
	vec_free(&catalog->by_name);
	vec_free(&catalog->by_address);
}

void *catalog_keep(struct catalog *catalog, void *memory)
{
	vec_push(&catalog->owned, memory);
	return memory;
}

void *catalog_allocate(struct catalog *catalog, size_t size)
{
	return catalog_keep(catalog, xcalloc(1, size));
}
