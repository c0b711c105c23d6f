/* Where functions are defined. A unit's DWARF is read when one of its functions is asked for. */
#include "common/symbols/sources.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <inttypes.h>

enum {
	MAX_NESTING = 64
};

void sources_init(struct sources *sources, const struct image *image)
{
	*sources = (struct sources){ .image = image };
}

void sources_deinit(struct sources *sources)
{
	dwarf_end(sources->dwarf);
	elf_end(sources->elf);
	free(sources->copy);
	vec_free(&sources->units);
	map_deinit(&sources->read_units);
	map_deinit(&sources->functions);
}

bool sources_present(const struct image *image)
{
	struct section section;

	return image_find_section(image, ".debug_info", &section) ||
	       image_find_section(image, ".zdebug_info", &section);
}

static bool has_compressed_section(const struct image *image)
{
	struct section section;

	for (size_t i = 1; image_section(image, i, &section); i++)
		if ((section.header.sh_flags & SHF_COMPRESSED) || strstr(section.name, ".z"))
			return true;
	return false;
}

/* .debug_aranges would say the same, but clang does not write it. */
static void list_units(struct sources *sources)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (dwarf_get_units(sources->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
		Dwarf_Addr base;
		Dwarf_Addr start;
		Dwarf_Addr end;

		for (ptrdiff_t at = 0;
		     die.addr && (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			if (start < end)
				places_add(&sources->units, start, dwarf_dieoffset(&die));
	}
	places_sort(&sources->units);
}

static void open_dwarf(struct sources *sources)
{
	const struct image *image = sources->image;
	const char *other_file;
	const void *other_id;

	sources->opened = true;
	if (!sources_present(image))
		return;
	/* libelf rewrites a section's header when it decompresses the section. */
	if (has_compressed_section(image))
		sources->copy = xmemdup(image->bytes, image->size);
	sources->elf =
		elf_memory(sources->copy ? sources->copy : (void *)image->bytes, image->size);
	sources->dwarf = dwarf_begin_elf(sources->elf, DWARF_C_READ, NULL);
	/* libdw would open any path that such a link names, and the file may be a stranger's. */
	if (sources->dwarf &&
	    dwelf_dwarf_gnu_debugaltlink(sources->dwarf, &other_file, &other_id) == 0)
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
static char *declared_source(Dwarf_Die *function)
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
	return format_source(&unit, dwarf_filesrc(files, file_number, NULL, NULL), line_number);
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

	const struct place *place = places_around(&sources->units, address, NULL);

	return place && dwarf_offdie(sources->dwarf, place->value, unit);
}

bool sources_function(struct sources *sources, uint64_t address, Dwarf_Die *unit,
		      Dwarf_Die *function)
{
	if (!find_unit(sources, address, unit))
		return false;
	if (!map_get(&sources->read_units, dwarf_dieoffset(unit))) {
		map_set(&sources->read_units, dwarf_dieoffset(unit), 1);
		read_unit(sources, unit);
	}

	uint64_t offset = map_get(&sources->functions, address);

	return offset && dwarf_offdie(sources->dwarf, offset, function);
}

bool sources_has_types(Dwarf_Die *unit)
{
	Dwarf_Die child;

	for (int end = dwarf_child(unit, &child); !end; end = dwarf_siblingof(&child, &child))
		if (dwarf_tag(&child) == DW_TAG_base_type)
			return true;
	return false;
}

char *sources_line(struct sources *sources, uint64_t address)
{
	Dwarf_Die unit;

	return find_unit(sources, address, &unit) ? first_line_source(&unit, address) : NULL;
}

char *sources_definition(struct sources *sources, uint64_t address)
{
	Dwarf_Die unit;
	Dwarf_Die function;
	char *source = sources_function(sources, address, &unit, &function)
			       ? declared_source(&function)
			       : NULL;

	return source ? source : sources_line(sources, address);
}
