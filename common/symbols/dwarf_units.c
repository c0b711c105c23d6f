/* A module's compilation units, and the lines and functions of each. */
#include "common/symbols/dwarf_units.h"

#include <dwarf.h>
#include <fcntl.h>

#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/base/macros.h"

enum {
	MAX_NESTING = 64,
	MAX_IMPORTS = 64,
};

void dwarf_units_init(struct dwarf_units *units, const struct elf_file *elf, const char *path)
{
	*units = (struct dwarf_units){ .elf = elf, .path = path };
}

void dwarf_units_deinit(struct dwarf_units *units)
{
	vec_each(unit, &units->all) {
		line_table_deinit(&unit->lines);
		vec_free(&unit->functions);
		vec_free(&unit->function_starts);
	}
	vec_free(&units->all);
	vec_free(&units->code);
	vec_free(&units->starts);
	vec_free(&units->folded);
	dwarf_file_close(&units->own);
	dwarf_file_close(&units->shared);
	debug_file_deinit(&units->shared_file);
}

bool dwarf_units_present(const struct elf_file *elf)
{
	struct section section;

	return elf_file_find_section(elf, ".debug_info", &section) ||
	       elf_file_find_section(elf, ".zdebug_info", &section);
}

/* Linkers move discarded code to address 0, 1 or -1, which a segment may hold but no section does.
 * Ends are added first, so that a start wins where two sections meet. */
static void list_code(struct dwarf_units *units)
{
	struct section section;

	for (uint64_t is_start = 0; is_start <= 1; is_start++)
		for (size_t i = 1; elf_file_section(units->elf, i, &section); i++)
			if (section.header.sh_flags & SHF_EXECINSTR && section.header.sh_size)
				address_list_add(&units->code,
						 section.header.sh_addr +
							 (is_start ? 0 : section.header.sh_size),
						 is_start);
	address_list_sort(&units->code);
}

bool dwarf_unit_next_range(const struct dwarf_unit *unit, Dwarf_Die *die, struct range_walk *walk)
{
	struct span *code = &walk->code;

	while ((walk->offset = dwarf_ranges(die, walk->offset, &walk->base, &code->start,
					    &code->end)) > 0) {
		const struct address_entry *edge =
			address_list_around(&unit->units->code, code->start, NULL);

		if (!edge || !edge->value)
			walk->passed_discarded = true;
		else if (code->start < code->end)
			return true;
	}
	return false;
}

/* .debug_aranges would give the ranges too, but clang does not write it. */
static void add_unit(struct dwarf_units *units, Dwarf_Die *die, bool is_split)
{
	struct dwarf_unit unit = { .units = units, .linked = *die, .is_split = is_split };
	struct range_walk walk = { 0 };

	while (dwarf_unit_next_range(&unit, die, &walk))
		address_list_add(&units->starts, walk.code.start, units->all.count);
	unit.has_discarded_code = walk.passed_discarded;
	vec_push(&units->all, unit);
}

static void list_units(struct dwarf_units *units)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (dwarf_get_units(units->own.dwarf, unit, &unit, NULL, &type, &die, NULL) == 0)
		if (die.addr && (type == DW_UT_compile || type == DW_UT_skeleton))
			add_unit(units, &die, type == DW_UT_skeleton);
	address_list_sort(&units->starts);
}

/* False if dwz has moved a part to a file that is missing. The rest would give wrong types. */
static bool open_shared(struct dwarf_units *units)
{
	if (!debug_file_has_shared(units->elf))
		return true;
	debug_file_find_shared(&units->shared_file, units->elf, units->path);
	dwarf_file_open(&units->shared, &units->shared_file.elf);
	return units->shared.dwarf != NULL;
}

static void open_units(struct dwarf_units *units)
{
	if (units->opened)
		return;
	units->opened = true;
	if (!dwarf_units_present(units->elf) || !open_shared(units))
		return;
	dwarf_file_open(&units->own, units->elf);
	if (!units->own.dwarf)
		return;
	if (units->shared.dwarf)
		dwarf_setalt(units->own.dwarf, units->shared.dwarf);
	list_code(units);
	list_units(units);
}

struct dwarf_unit *dwarf_units_get(struct dwarf_units *units, size_t index)
{
	open_units(units);
	return index < units->all.count ? &units->all.items[index] : NULL;
}

struct dwarf_unit *dwarf_units_next_at(struct dwarf_units *units, uint64_t address,
				       size_t *position)
{
	open_units(units);

	const struct address_entry *start =
		address_list_next_around(&units->starts, address, position);

	return start ? &units->all.items[start->value] : NULL;
}

static void read_lines(struct dwarf_unit *unit, struct line_table *lines)
{
	struct cursor bytes = dwarf_file_lines(&unit->units->own);
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(&unit->linked, DW_AT_stmt_list, &attribute), &offset) != 0)
		offset = UINT64_MAX;
	cursor_take(&bytes, offset);
	line_table_init(lines, bytes, &unit->units->code);
}

const struct line_table *dwarf_unit_lines(struct dwarf_unit *unit)
{
	if (!unit->read_lines)
		read_lines(unit, &unit->lines);
	unit->read_lines = true;
	return &unit->lines;
}

static void list_folded(struct dwarf_units *units)
{
	struct line_table lines;

	units->listed_folded = true;
	vec_each(unit, &units->all) {
		if (!unit->has_discarded_code)
			continue;
		read_lines(unit, &lines);
		vec_each(start, &lines.starts)
			address_list_add(&units->folded, start->address,
					 (uint64_t)(unit - units->all.items));
		line_table_deinit(&lines);
	}
	address_list_sort(&units->folded);
}

struct dwarf_unit *dwarf_units_next_folded_at(struct dwarf_units *units, uint64_t address,
					      size_t *position)
{
	const struct address_entry *start;

	open_units(units);
	if (!units->listed_folded)
		list_folded(units);
	while ((start = address_list_next_around(&units->folded, address, position))) {
		struct dwarf_unit *unit = &units->all.items[start->value];

		if (line_table_next_at(dwarf_unit_lines(unit), address, &(size_t){ 0 }))
			return unit;
	}
	return NULL;
}

static const char *own_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *string = dwarf_formstring(dwarf_attr(die, name, &attribute));

	return string ? string : "";
}

/* The one path at which libdw looks for the rest of a unit, if the path is absolute. */
static char *split_path(Dwarf_Die *skeleton)
{
	const char *folder = own_string(skeleton, DW_AT_comp_dir);
	const char *name =
		own_string(skeleton, dwarf_hasattr(skeleton, DW_AT_dwo_name) ? DW_AT_dwo_name
									     : DW_AT_GNU_dwo_name);

	return *name == '/' || !*folder ? xstrdup(name) : xasprintf("%s/%s", folder, name);
}

/* Only libdw can join the two halves, and it checks their ids. But it would open any path that a
 * stranger's file names, and wait for ever on a pipe. Returns what is wrong, or NULL. */
static const char *join_split(struct dwarf_unit *unit, const char *path)
{
	struct stat status;
	Dwarf_Die split;

	if (*path != '/')
		return "is relative to an unknown folder";

	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, &status);

	if (fd < 0)
		return "cannot be opened";
	if (dwarf_cu_info(unit->linked.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) != 0 ||
	    !split.addr)
		return "cannot be read, or belongs to another build";
	unit->whole = split;
	return NULL;
}

static void find_split(struct dwarf_unit *unit)
{
	AUTO_FREE char *path = split_path(&unit->linked);
	const char *fault = join_split(unit, path);

	if (fault && !unit->units->lacks_split)
		diag_warn("some functions of %s lack types: their split DWARF, %s, %s",
			  unit->units->path, path, fault);
	unit->units->lacks_split |= fault != NULL;
}

Dwarf_Die *dwarf_unit_die(struct dwarf_unit *unit)
{
	if (!unit->sought_whole) {
		unit->sought_whole = true;
		unit->whole = unit->linked;
		if (unit->is_split)
			find_split(unit);
	}
	return &unit->whole;
}

void dwarf_unit_load_locations(struct dwarf_unit *unit)
{
	dwarf_file_load_locations(&unit->units->own);
}

/* `lister` has the list of files, and `compiled` says in which folder the compiler ran. */
static const char *file_in(Dwarf_Die *lister, Dwarf_Die *compiled, uint64_t number)
{
	const char *folder = own_string(compiled, DW_AT_comp_dir);
	const size_t length = strlen(folder);
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(lister, &files, NULL) != 0)
		return NULL;

	const char *file = dwarf_filesrc(files, number, NULL, NULL);

	if (!file)
		return NULL;
	if (length && strncmp(file, folder, length) == 0 && file[length] == '/')
		file += length + 1;
	while (strncmp(file, "./", 2) == 0)
		file += 2;
	return file;
}

const char *dwarf_unit_file(struct dwarf_unit *unit, uint64_t number)
{
	return file_in(&unit->linked, &unit->linked, number);
}

/* dwarf_decl_file takes file 0 for none, though in DWARF 5 clang numbers the main file so. */
const char *dwarf_unit_file_of(struct dwarf_unit *unit, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute file;
	Dwarf_Word number;
	Dwarf_Die home;
	uint8_t type;

	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &file), &number) != 0 ||
	    dwarf_cu_info(file.cu, NULL, &type, &home, NULL, NULL, NULL, NULL) != 0)
		return NULL;
	/* A split unit uses its skeleton's list. The list in its own file is for type units. */
	if (type == DW_UT_split_compile)
		return dwarf_unit_file(unit, number);
	/* A unit that dwz made was not compiled in any folder. */
	return file_in(&home, type == DW_UT_compile ? &home : &unit->linked, number);
}

static void add_function(struct dwarf_unit *unit, Dwarf_Die *function)
{
	if (dwarf_hasattr(function, DW_AT_declaration))
		return;
	for (struct range_walk walk = { 0 }; dwarf_unit_next_range(unit, function, &walk);)
		address_list_add(&unit->function_starts, walk.code.start, unit->functions.count);
	vec_push(&unit->functions, *function);
}

/* Definitions lie in namespaces, in classes, and in other functions and their blocks. */
static void read_functions(struct dwarf_unit *unit)
{
	Dwarf_Die path[MAX_NESTING] = { *dwarf_unit_die(unit) };
	Dwarf_Off latest = 0;
	size_t depth = 0;

	/* Offsets only grow, unless the links between siblings are damaged. */
	while (dwarf_dieoffset(&path[depth]) > latest) {
		int tag = dwarf_tag(&path[depth]);

		latest = dwarf_dieoffset(&path[depth]);
		if (tag == DW_TAG_subprogram)
			add_function(unit, &path[depth]);
		if (tag != DW_TAG_inlined_subroutine && depth + 1 < MAX_NESTING &&
		    dwarf_child(&path[depth], &path[depth + 1]) == 0) {
			depth++;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
	address_list_sort(&unit->function_starts);
}

const dwarf_functions *dwarf_unit_functions(struct dwarf_unit *unit)
{
	if (!unit->read_functions)
		read_functions(unit);
	unit->read_functions = true;
	return &unit->functions;
}

Dwarf_Die *dwarf_unit_next_function_at(struct dwarf_unit *unit, uint64_t address, size_t *position)
{
	const dwarf_functions *functions = dwarf_unit_functions(unit);
	const struct address_entry *start =
		address_list_next_around(&unit->function_starts, address, position);

	return start && start->address == address ? &functions->items[start->value] : NULL;
}

static bool import_of(Dwarf_Die *die, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_tag(die) == DW_TAG_imported_unit &&
	       dwarf_formref_die(dwarf_attr(die, DW_AT_import, &attribute), unit);
}

/* dwz moves types to partial units, which import each other. */
bool dwarf_unit_has_types(struct dwarf_unit *unit)
{
	Dwarf_Die units[MAX_IMPORTS] = { *dwarf_unit_die(unit) };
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
