/* Which definition and which lines a function has. Where identical functions were folded into one,
 * they are those of the function whose name is shown. */
#include "common/symbols/sources.h"

#include <dwarf.h>
#include <inttypes.h>

#include "common/base/macros.h"
#include "common/symbols/spelling.h"

void sources_init(struct sources *sources, const struct elf_file *elf, const char *path)
{
	*sources = (struct sources){ 0 };
	dwarf_units_init(&sources->units, elf, path);
}

void sources_deinit(struct sources *sources)
{
	dwarf_units_deinit(&sources->units);
	source_cache_deinit(&sources->cache);
	map_deinit(&sources->definition_at);
	vec_free(&sources->definitions);
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* 0 if it has none. */
static uint64_t declared_line(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line;

	return dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_line, &attribute), &line)
		       ? 0
		       : line;
}

/* The part of a demangled name after its last scope, outside template arguments. */
static const char *without_scopes(const char *name)
{
	const char *last = name;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		depth += (*at == '<') - (*at == '>');
		if (!depth && strncmp(at, "::", 2) == 0)
			last = at + 2;
	}
	return last;
}

/* Whether a character of a mangled name may tell the forms of a constructor or destructor apart. */
static bool is_form(const char *name, size_t at)
{
	return at && (name[at - 1] == 'C' || name[at - 1] == 'D') && name[at] >= '0' &&
	       name[at] <= '4';
}

/* A symbol may have a compiler's suffix, and DWARF describes just one form of a constructor. */
static bool is_linked_as(const char *linkage, const char *symbol)
{
	const size_t length = strcspn(symbol, ".@");

	if (strcspn(linkage, ".@") != length)
		return false;
	for (size_t at = 0; at < length; at++)
		if (linkage[at] != symbol[at] && !(is_form(linkage, at) && is_form(symbol, at)))
			return false;
	return true;
}

/* gcc gives a static function of C++ no linkage name, and spells template arguments its own way. */
static bool is_named(Dwarf_Die *function, const struct named_code *code)
{
	const char *linkage = string_of(function, DW_AT_linkage_name);

	if (linkage && is_linked_as(linkage, code->symbol))
		return true;

	const char *own = string_of(function, DW_AT_name);
	const char *wanted = without_scopes(code->name);
	const size_t length = strcspn(wanted, "<[");

	return !linkage && own && strcspn(own, "<") == length && strncmp(own, wanted, length) == 0;
}

static struct definition find_at_start(struct sources *sources, const struct named_code *code)
{
	struct dwarf_unit *unit;
	Dwarf_Die *function;

	for (size_t i = 0; (unit = dwarf_units_next_at(&sources->units, code->start, &i));)
		for (size_t j = 0; (function = dwarf_unit_next_function_at(unit, code->start, &j));)
			if (!code->name || is_named(function, code))
				return (struct definition){ unit, function, false };
	return (struct definition){ 0 };
}

/* One that has the name, but no code of its own. */
static Dwarf_Die *find_codeless(struct dwarf_unit *unit, const struct named_code *code)
{
	vec_each(function, dwarf_unit_functions(unit))
		if (is_named(function, code) &&
		    !dwarf_unit_next_range(unit, function, &(struct range_walk){ 0 }))
			return function;
	return NULL;
}

static struct definition find_folded(struct sources *sources, const struct named_code *code,
				     __typeof__(dwarf_units_next_at) *next_unit)
{
	struct dwarf_unit *unit;

	for (size_t i = 0; (unit = next_unit(&sources->units, code->start, &i));) {
		Dwarf_Die *function = find_codeless(unit, code);

		if (function)
			return (struct definition){ unit, function, true };
	}
	return (struct definition){ 0 };
}

/* gold leaves every folded function at the address. gcc and lld leave one, and the rest without
 * code. A name that has no definition at all is an alias, which the programmer gave to another. */
static struct definition find_definition(struct sources *sources, const struct named_code *code)
{
	struct definition found = find_at_start(sources, code);

	if (!found.unit && code->has_aliases)
		found = find_folded(sources, code, dwarf_units_next_at);
	if (!found.unit && code->has_aliases)
		found = find_folded(sources, code, dwarf_units_next_folded_at);
	if (!found.unit && code->name)
		found = find_at_start(sources, &(struct named_code){ .start = code->start });
	return found;
}

struct definition sources_function(struct sources *sources, const struct named_code *code)
{
	const size_t known = map_get(&sources->definition_at, code->start);

	if (known)
		return sources->definitions.items[known - 1];
	vec_push(&sources->definitions, find_definition(sources, code));
	map_set(&sources->definition_at, code->start, sources->definitions.count);
	return *vec_last(&sources->definitions);
}

void sources_gather_folded(struct sources *sources, const struct named_code *code,
			   alias_list *names)
{
	struct dwarf_unit *unit;
	struct section note;
	Dwarf_Die *function;

	if (!code->name ||
	    !elf_file_find_section(sources->units.elf, ".note.gnu.gold-version", &note))
		return;
	for (size_t i = 0; (unit = dwarf_units_next_at(&sources->units, code->start, &i));)
		for (size_t j = 0;
		     (function = dwarf_unit_next_function_at(unit, code->start, &j));) {
			const char *linkage = string_of(function, DW_AT_linkage_name);
			const char *name = linkage ? linkage : string_of(function, DW_AT_name);

			if (name && !dwarf_hasattr_integrate(function, DW_AT_external) &&
			    !is_named(function, code) &&
			    sources_function(sources, code).function != function)
				vec_push(names, spelling_of(name, false));
		}
}

/* How many lines after the function's name the sequence begins it; UINT64_MAX if it does not. */
static uint64_t distance_from(const struct definition *definition, uint64_t start,
			      const struct line_sequence *sequence)
{
	const struct line_table *lines = dwarf_unit_lines(definition->unit);
	const struct line_row *first = &lines->rows.items[sequence->first_row];
	const struct line_row *row = line_table_row(lines, sequence, start);
	const uint64_t line = declared_line(definition->function);

	while (row > first && row[-1].address == row->address)
		row--;

	const char *file = dwarf_unit_file(definition->unit, row->file);
	const char *home =
		dwarf_unit_file_of(definition->unit, definition->function, DW_AT_decl_file);

	return file && home && strcmp(file, home) == 0 && row->line >= line ? row->line - line
									    : UINT64_MAX;
}

/* Each function that a linker has folded keeps its sequence. One that gcc has folded has none, so
 * that the unit's only sequence there belongs to the function that has the code. */
static const struct line_sequence *own_sequence(const struct definition *definition, uint64_t start,
						uint64_t address)
{
	const struct line_table *lines = dwarf_unit_lines(definition->unit);
	const struct line_sequence *best = NULL;
	const struct line_sequence *next;
	size_t count = 0;

	for (size_t i = 0; (next = line_table_next_at(lines, address, &i)); count++)
		if (!best ||
		    distance_from(definition, start, next) < distance_from(definition, start, best))
			best = next;
	if (definition->is_folded && count == 1 &&
	    dwarf_unit_next_function_at(definition->unit, start, &(size_t){ 0 }))
		return NULL;
	return best;
}

static const struct line_sequence *any_sequence(struct sources *sources, uint64_t address,
						struct dwarf_unit **unit)
{
	const struct line_sequence *found = NULL;

	for (size_t i = 0; !found && (*unit = dwarf_units_next_at(&sources->units, address, &i));)
		found = line_table_next_at(dwarf_unit_lines(*unit), address, &(size_t){ 0 });
	return found;
}

/* Where only one sequence claims an address, no function need be read. */
static bool is_contested(struct sources *sources, uint64_t address)
{
	size_t units = 0;
	size_t sequences = 0;
	struct dwarf_unit *unit = dwarf_units_next_at(&sources->units, address, &units);

	if (!unit || dwarf_units_next_at(&sources->units, address, &units))
		return unit != NULL;
	line_table_next_at(dwarf_unit_lines(unit), address, &sequences);
	return line_table_next_at(dwarf_unit_lines(unit), address, &sequences) != NULL;
}

const struct line_row *sources_row(struct sources *sources, const struct named_code *code,
				   uint64_t address, struct dwarf_unit **unit)
{
	const struct definition definition = code->has_aliases || is_contested(sources, address)
						     ? sources_function(sources, code)
						     : (struct definition){ 0 };

	*unit = definition.unit;

	const struct line_sequence *sequence =
		*unit ? own_sequence(&definition, code->start, address)
		      : any_sequence(sources, address, unit);

	return sequence ? line_table_row(dwarf_unit_lines(*unit), sequence, address) : NULL;
}

static char *format_source(const char *file, uint64_t line)
{
	return file && line ? xasprintf("%s:%" PRIu64, file, line) : NULL;
}

char *sources_line(struct sources *sources, const struct named_code *code, uint64_t address)
{
	struct dwarf_unit *unit;
	const struct line_row *row = sources_row(sources, code, address, &unit);

	return row ? format_source(dwarf_unit_file(unit, row->file), row->line) : NULL;
}

/* Assembly, and what the compiler made up, have lines but no declaration. */
static char *read_definition(struct sources *sources, const struct named_code *code)
{
	const struct definition found = sources_function(sources, code);
	char *source = found.unit ? format_source(dwarf_unit_file_of(found.unit, found.function,
								     DW_AT_decl_file),
						  declared_line(found.function))
				  : NULL;

	/* Without a definition, nothing tells whose line it is. */
	if (source || (code->has_aliases && sources->units.lacks_split))
		return source;
	return sources_line(sources, code, code->start);
}

char *sources_definition(struct sources *sources, const struct named_code *code)
{
	struct dwarf_units *units = &sources->units;

	if (!sources->cache.opened && !dwarf_units_present(units->elf))
		return NULL;

	const char *known = source_cache_recall(&sources->cache, units->elf, code->start);

	if (known)
		return *known ? xstrdup(known) : NULL;

	char *source = read_definition(sources, code);

	/* DWARF that cannot be opened now may be once its other files are in place. */
	if (units->own.dwarf && !units->lacks_split)
		source_cache_remember(&sources->cache, code->start, source ? source : "");
	return source;
}
