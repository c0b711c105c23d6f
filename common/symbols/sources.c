/* Where functions are defined. A unit's DWARF is read when one of its functions is asked for. */
#include "common/symbols/sources.h"

#include <dwarf.h>
#include <inttypes.h>

enum {
	MAX_NESTING = 64,
	MAX_IMPORTS = 64,
};

void sources_init(struct sources *sources, const struct elf_file *elf, const char *path)
{
	*sources = (struct sources){ .elf = elf, .path = path };
}

void sources_deinit(struct sources *sources)
{
	dwarf_file_close(&sources->own);
	dwarf_file_close(&sources->shared);
	debug_file_deinit(&sources->shared_file);
	source_cache_deinit(&sources->cache);
	vec_free(&sources->units);
	map_deinit(&sources->read_units);
	map_deinit(&sources->functions);
}

bool sources_present(const struct elf_file *elf)
{
	struct section section;

	return elf_file_find_section(elf, ".debug_info", &section) ||
	       elf_file_find_section(elf, ".zdebug_info", &section);
}

/* .debug_aranges would say the same, but clang does not write it. */
static void list_units(struct sources *sources)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (dwarf_get_units(sources->own.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
		Dwarf_Addr base;
		Dwarf_Addr start;
		Dwarf_Addr end;

		for (ptrdiff_t at = 0;
		     die.addr && (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			if (start < end)
				address_list_add(&sources->units, start, dwarf_dieoffset(&die));
	}
	address_list_sort(&sources->units);
}

/* False if dwz has moved a part to a file that is missing. The rest would give wrong types. */
static bool open_shared(struct sources *sources)
{
	if (!debug_file_has_shared(sources->elf))
		return true;
	debug_file_find_shared(&sources->shared_file, sources->elf, sources->path);
	dwarf_file_open(&sources->shared, &sources->shared_file.elf);
	return sources->shared.dwarf != NULL;
}

static void open_dwarf(struct sources *sources)
{
	sources->opened = true;
	if (!sources_present(sources->elf) || !open_shared(sources))
		return;
	dwarf_file_open(&sources->own, sources->elf);
	if (!sources->own.dwarf)
		return;
	if (sources->shared.dwarf)
		dwarf_setalt(sources->own.dwarf, sources->shared.dwarf);
	list_units(sources);
}

static void add_function(struct sources *sources, Dwarf_Die *function)
{
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
		if (!map_get(&sources->functions, start))
			map_set(&sources->functions, start, dwarf_dieoffset(function));
}

/* Definitions lie in namespaces, in classes, and in other functions and their blocks. */
static void read_unit(struct sources *sources, const Dwarf_Die *unit)
{
	Dwarf_Die path[MAX_NESTING] = { *unit };
	Dwarf_Off latest = 0;
	size_t depth = 0;

	/* Offsets only grow, unless the links between siblings are damaged. */
	while (dwarf_dieoffset(&path[depth]) > latest) {
		int tag = dwarf_tag(&path[depth]);

		latest = dwarf_dieoffset(&path[depth]);
		if (tag == DW_TAG_subprogram)
			add_function(sources, &path[depth]);
		if (tag != DW_TAG_inlined_subroutine && depth + 1 < MAX_NESTING &&
		    dwarf_child(&path[depth], &path[depth + 1]) == 0) {
			depth++;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
}

/* Gives the file as the compiler was given it: not under the folder in which that ran. */
static char *format_source(Dwarf_Die *unit, const char *file, uint64_t line)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	size_t length = folder ? strlen(folder) : 0;

	if (!file || !line)
		return NULL;
	if (length && strncmp(file, folder, length) == 0 && file[length] == '/')
		file += length + 1;
	while (strncmp(file, "./", 2) == 0)
		file += 2;
	return xasprintf("%s:%" PRIu64, file, line);
}

/* dwarf_decl_file takes file 0 for none, though in DWARF 5 clang numbers the main file so. */
static char *declared_source(Dwarf_Die *home, Dwarf_Die *function)
{
	Dwarf_Attribute file;
	Dwarf_Attribute line;
	Dwarf_Word file_number;
	Dwarf_Word line_number;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &file), &file_number) ||
	    dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_line, &line), &line_number) ||
	    !dwarf_cu_die(file.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	/* The declaration may be in a unit that dwz made, which was not compiled in any folder. */
	return format_source(dwarf_tag(&unit) == DW_TAG_partial_unit ? home : &unit,
			     dwarf_filesrc(files, file_number, NULL, NULL), line_number);
}

/* For assembly and for what the compiler made up, which have lines but no declaration. */
static char *first_line_source(Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *line = dwarf_haspc(unit, address) > 0 ? dwarf_getsrc_die(unit, address) : NULL;
	int number;

	if (!line || dwarf_lineno(line, &number) != 0 || number < 0)
		return NULL;
	return format_source(unit, dwarf_linesrc(line, NULL, NULL), (uint64_t)number);
}

static bool find_unit(struct sources *sources, uint64_t address, Dwarf_Die *unit)
{
	if (!sources->opened)
		open_dwarf(sources);

	const struct address_entry *listed = address_list_around(&sources->units, address, NULL);

	return listed && dwarf_offdie(sources->own.dwarf, listed->value, unit);
}

static bool find_function(struct sources *sources, uint64_t address, Dwarf_Die *unit,
			  Dwarf_Die *function)
{
	if (!find_unit(sources, address, unit))
		return false;
	if (!map_get(&sources->read_units, dwarf_dieoffset(unit))) {
		map_set(&sources->read_units, dwarf_dieoffset(unit), 1);
		read_unit(sources, unit);
	}

	uint64_t offset = map_get(&sources->functions, address);

	return offset && dwarf_offdie(sources->own.dwarf, offset, function);
}

bool sources_function(struct sources *sources, uint64_t address, Dwarf_Die *unit,
		      Dwarf_Die *function)
{
	if (!find_function(sources, address, unit, function))
		return false;
	dwarf_file_load_locations(&sources->own);
	return true;
}

static bool import_of(Dwarf_Die *die, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_tag(die) == DW_TAG_imported_unit &&
	       dwarf_formref_die(dwarf_attr(die, DW_AT_import, &attribute), unit);
}

/* dwz moves types to partial units, which import each other. */
bool sources_has_types(Dwarf_Die *unit)
{
	Dwarf_Die units[MAX_IMPORTS] = { *unit };
	Dwarf_Die child;

	for (size_t i = 0, count = 1; i < count; i++)
		for (int end = dwarf_child(&units[i], &child); !end;
		     end = dwarf_siblingof(&child, &child)) {
			if (dwarf_tag(&child) == DW_TAG_base_type)
				return true;
			if (count < MAX_IMPORTS && import_of(&child, &units[count]))
				count++;
		}
	return false;
}

char *sources_line(struct sources *sources, uint64_t address)
{
	Dwarf_Die unit;

	return find_unit(sources, address, &unit) ? first_line_source(&unit, address) : NULL;
}

static char *read_definition(struct sources *sources, uint64_t address)
{
	Dwarf_Die unit;
	Dwarf_Die function;
	char *source = find_function(sources, address, &unit, &function)
			       ? declared_source(&unit, &function)
			       : NULL;

	return source ? source : sources_line(sources, address);
}

char *sources_definition(struct sources *sources, uint64_t address)
{
	if (!sources->cache.opened && !sources_present(sources->elf))
		return NULL;

	const char *known = source_cache_recall(&sources->cache, sources->elf, address);

	if (known)
		return *known ? xstrdup(known) : NULL;

	char *source = read_definition(sources, address);

	/* DWARF that cannot be opened now may be once its other file is installed. */
	if (sources->own.dwarf)
		source_cache_remember(&sources->cache, address, source ? source : "");
	return source;
}
