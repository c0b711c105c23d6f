/* The files and functions that DWARF's entries name. */
#include "common/symbols/source_names.h"

#include <dwarf.h>
#include <inttypes.h>

#include "common/base/hash.h"
#include "common/base/macros.h"
#include "common/symbols/spelling.h"

enum {
	MAX_LINKS = 8, /* from an instance to its origin, and on to its declaration */
	MAX_SCOPES = 32,
	MAX_LOCAL_DEPTH = 4, /* of functions that are defined in functions */
};

void source_names_deinit(struct source_names *names)
{
	vec_each(file, &names->files) {
		free((*file)->name);
		free((*file)->path);
		free(*file);
	}
	vec_each(name, &names->names)
		free(*name);
	vec_free(&names->files);
	vec_free(&names->names);
	map_deinit(&names->file_by_string);
	map_deinit(&names->file_by_hash);
	map_deinit(&names->name_by_entry);
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number)
		       ? 0
		       : (uint32_t)number;
}

static struct source_file *intern_file(struct source_names *names, const char *name,
				       const char *path)
{
	uint64_t key = hash_64(path, strlen(path), 0);
	struct source_file *file;

	for (; (file = map_get_pointer(&names->file_by_hash, key)); key++)
		if (strcmp(file->path, path) == 0)
			return file;
	file = xmalloc(sizeof *file);
	*file = (struct source_file){ xstrdup(name), xstrdup(path) };
	vec_push(&names->files, file);
	map_set_pointer(&names->file_by_hash, key, file);
	return file;
}

const struct source_file *source_names_file(struct source_names *names, struct dwarf_unit *unit,
					    const char *name)
{
	const struct source_file *file = map_get_pointer(&names->file_by_string, (uintptr_t)name);

	if (file || !name)
		return file;

	const char *folder = string_of(&unit->linked, DW_AT_comp_dir);
	AUTO_FREE char *path =
		folder && *name != '/' ? xasprintf("%s/%s", folder, name) : xstrdup(name);

	file = intern_file(names, name, path);
	map_set_pointer(&names->file_by_string, (uintptr_t)name, file);
	return file;
}

static struct position position_in(const struct source_file *file, uint32_t line, uint32_t column)
{
	return file && line ? (struct position){ file, line, column } : (struct position){ 0 };
}

struct position source_names_row(struct source_names *names, struct dwarf_unit *unit,
				 const struct line_row *row)
{
	return position_in(source_names_file(names, unit, dwarf_unit_file(unit, row->file)),
			   row->line, row->column);
}

static struct position declared_at(struct source_names *names, struct dwarf_unit *unit,
				   Dwarf_Die *die)
{
	return position_in(
		source_names_file(names, unit, dwarf_unit_file_of(unit, die, DW_AT_decl_file)),
		number_of(die, DW_AT_decl_line), number_of(die, DW_AT_decl_column));
}

struct position source_names_call(struct source_names *names, struct dwarf_unit *unit,
				  Dwarf_Die *die)
{
	return position_in(
		source_names_file(names, unit, dwarf_unit_file_of(unit, die, DW_AT_call_file)),
		number_of(die, DW_AT_call_line), number_of(die, DW_AT_call_column));
}

/* The entry that lies in the function's own scope. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;
	Dwarf_Die next;

	for (int i = 0; i < MAX_LINKS; i++) {
		if (!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
		    !dwarf_attr(&die, DW_AT_specification, &link))
			break;
		if (!dwarf_formref_die(&link, &next))
			break;
		die = next;
	}
	return die;
}

/* Goes down to the child that is the target or has it inside. */
static bool descend(Dwarf_Die *scope, Dwarf_Off target)
{
	Dwarf_Die next;

	if (dwarf_child(scope, scope) != 0)
		return false;
	while (dwarf_siblingof(scope, &next) == 0 && dwarf_dieoffset(&next) <= target &&
	       dwarf_dieoffset(&next) > dwarf_dieoffset(scope))
		*scope = next;
	return dwarf_dieoffset(scope) <= target;
}

/* gcc gives a lambda's position to its class alone. */
struct position source_names_definition(struct source_names *names, struct dwarf_unit *unit,
					Dwarf_Die *die)
{
	Dwarf_Die declaration = declaration_of(*die);
	const Dwarf_Off target = dwarf_dieoffset(&declaration);
	Dwarf_Die scope;

	if (number_of(die, DW_AT_decl_line) || !dwarf_diecu(&declaration, &scope, NULL, NULL))
		return declared_at(names, unit, die);
	for (int i = 0; i < MAX_SCOPES; i++) {
		Dwarf_Die outer = scope;

		if (!descend(&scope, target))
			break;
		if (dwarf_dieoffset(&scope) == target)
			return declared_at(names, unit, &outer);
	}
	return (struct position){ 0 };
}

static bool is_closure(Dwarf_Die *type)
{
	Dwarf_Die member;

	if (dwarf_child(type, &member) != 0)
		return false;
	for (Dwarf_Off latest = 0; dwarf_dieoffset(&member) > latest;) {
		const char *name = string_of(&member, DW_AT_name);

		if (name && strncmp(name, "operator()", strlen("operator()")) == 0)
			return true;
		latest = dwarf_dieoffset(&member);
		if (dwarf_siblingof(&member, &member) != 0)
			break;
	}
	return false;
}

/* What a scope adds to a name; NULL for a block. */
static const char *scope_name(Dwarf_Die *scope)
{
	const char *name = string_of(scope, DW_AT_name);

	switch (dwarf_tag(scope)) {
	case DW_TAG_namespace:
		return name ? name : "(anonymous namespace)";
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		if (name)
			return name;
		return is_closure(scope) ? "{lambda}" : "{unnamed type}";
	default:
		return NULL;
	}
}

static char *spell_function(Dwarf_Die *die, int depth);

/* Takes over `outer`, which may be NULL. */
static char *join_scopes(char *outer, const char *inner)
{
	char *joined = outer ? xasprintf("%s::%s", outer, inner) : xstrdup(inner);

	free(outer);
	return joined;
}

/* The scopes around a declaration, which the caller frees; NULL if there are none. */
static char *spell_scopes(Dwarf_Die *declaration, int depth) /* NOLINT(misc-no-recursion) */
{
	const Dwarf_Off target = dwarf_dieoffset(declaration);
	char *scopes = NULL;
	Dwarf_Die scope;

	if (!dwarf_diecu(declaration, &scope, NULL, NULL))
		return NULL;
	for (int i = 0; i < MAX_SCOPES && descend(&scope, target); i++) {
		if (dwarf_dieoffset(&scope) == target)
			break;
		if (dwarf_tag(&scope) == DW_TAG_subprogram && depth < MAX_LOCAL_DEPTH) {
			free(scopes);
			scopes = spell_function(&scope, depth + 1);
		} else if (scope_name(&scope)) {
			scopes = join_scopes(scopes, scope_name(&scope));
		}
	}
	return scopes;
}

char *source_names_scopes(Dwarf_Die *die)
{
	Dwarf_Die declaration = declaration_of(*die);

	return spell_scopes(&declaration, 0);
}

static bool is_written_in_c(Dwarf_Die *die)
{
	Dwarf_Die unit;
	const int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* gcc gives no linkage name to a function of C++ that other files cannot call. */
static char *spell_function(Dwarf_Die *die, int depth) /* NOLINT(misc-no-recursion) */
{
	const char *linkage = string_of(die, DW_AT_linkage_name);
	const char *name = string_of(die, DW_AT_name);
	Dwarf_Die declaration = declaration_of(*die);

	if (!linkage)
		linkage = string_of(die, DW_AT_MIPS_linkage_name);
	if (linkage)
		return spelling_of(linkage, false);
	if (!name)
		return xstrdup("(unnamed)");
	if (is_written_in_c(&declaration))
		return xstrdup(name);
	return join_scopes(spell_scopes(&declaration, depth), name);
}

const char *source_names_function(struct source_names *names, Dwarf_Die *die)
{
	const uint64_t key = (uintptr_t)declaration_of(*die).addr;
	char *name = map_get_pointer(&names->name_by_entry, key);

	if (!name) {
		name = spell_function(die, 0);
		vec_push(&names->names, name);
		map_set_pointer(&names->name_by_entry, key, name);
	}
	return name;
}

bool source_file_ends_with(const struct source_file *file, const char *end)
{
	while (strncmp(end, "./", 2) == 0)
		end += 2;

	const size_t length = strlen(file->path);
	const size_t wanted = strlen(end);

	if (wanted > length || strcmp(file->path + length - wanted, end) != 0)
		return false;
	return wanted == length || file->path[length - wanted - 1] == '/';
}

char *position_text(struct position position)
{
	return position.file ? xasprintf("%s:%" PRIu32, position.file->name, position.line) : NULL;
}
