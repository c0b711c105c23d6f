/* One ELF file: what kind of file it is, and which of its facts names a function. */
#include "common/symbols/module.h"

#include <inttypes.h>

#include "common/base/macros.h"
#include "common/symbols/aliases.h"
#include "common/symbols/debug_file.h"
#include "common/symbols/go_table.h"
#include "common/symbols/loaded.h"
#include "common/symbols/signature.h"
#include "common/symbols/sources.h"
#include "common/symbols/spelling.h"
#include "common/symbols/spots.h"
#include "common/symbols/system_files.h"
#include "common/symbols/variables/catalog.h"
#include "common/symbols/variants.h"
#include "common/x86/disasm.h"

enum {
	OPCODE_CALL = 0xe8
};

/* What a debug file adds. With no such file, its tables are empty. */
struct debug_names {
	bool sought;
	struct debug_file file;
	struct symtab symtab;
	struct variants variants;
};

struct module {
	char *name, *path;
	bool is_c_library, is_loader, is_go;
	struct elf_file elf;
	struct symtab symtab;
	struct pointers pointers;
	struct ranges ranges;
	struct variants variants;
	struct debug_names debug; /* reached through debug_of */
	struct sources sources;	  /* reached through sources_of */
	struct go_table go;	  /* reached through go_of */
	bool go_sought;
	const char *go_root;					 /* NULL until it is needed */
	struct map name_at, others_at, all_others_at, source_at; /* from an address to a string */
	VEC(char *) strings;					 /* owns those */
	struct map signature_at;
	VEC(struct signature *) signatures;
	struct spot_cache spots;
	struct catalog catalog;
};

static char *choose_name(const struct elf_file *elf, const char *path)
{
	struct strings strings = strings_from(elf_file_dynamic_table(elf, DT_STRTAB, DT_STRSZ));
	uint64_t offset = elf_file_dynamic(elf, DT_SONAME);
	const char *soname = offset ? strings_get(strings, offset) : "";
	const char *slash = strrchr(path, '/');

	if (*soname)
		return xstrdup(soname);
	return xstrdup(slash ? slash + 1 : path);
}

struct module *module_open(const void *elf, size_t size, const char *path)
{
	struct module *module = xcalloc(1, sizeof *module);
	struct section section;

	elf_file_init(&module->elf, elf, size);
	symtab_init(&module->symtab, &module->elf);
	pointers_init(&module->pointers, &module->symtab);
	ranges_init(&module->ranges, &module->pointers);
	variants_init(&module->variants, &module->ranges, &module->symtab);
	symtab_init(&module->debug.symtab, &module->debug.file.elf);
	variants_init(&module->debug.variants, &module->ranges, &module->debug.symtab);
	catalog_init(&module->catalog, module, &module->symtab);
	module->path = xstrdup(path);
	sources_init(&module->sources, &module->elf, module->path);
	module->name = choose_name(&module->elf, path);
	module->is_go = elf_file_find_section(&module->elf, ".go.buildinfo", &section);
	if (module->elf.segments.count) {
		module->is_c_library = system_file_is_c_library(module->name);
		module->is_loader = system_file_is_loader(module->name);
	}
	return module;
}

void module_close(struct module *module)
{
	if (!module)
		return;
	vec_each(string, &module->strings)
		free(*string);
	vec_free(&module->strings);
	vec_each(signature, &module->signatures)
		free(*signature);
	vec_free(&module->signatures);
	map_deinit(&module->signature_at);
	map_deinit(&module->name_at);
	map_deinit(&module->others_at);
	map_deinit(&module->all_others_at);
	map_deinit(&module->source_at);
	catalog_deinit(&module->catalog);
	spot_cache_deinit(&module->spots);
	sources_deinit(&module->sources);
	variants_deinit(&module->debug.variants);
	symtab_deinit(&module->debug.symtab);
	debug_file_deinit(&module->debug.file);
	variants_deinit(&module->variants);
	ranges_deinit(&module->ranges);
	pointers_deinit(&module->pointers);
	symtab_deinit(&module->symtab);
	elf_file_deinit(&module->elf);
	free(module->name);
	free(module->path);
	free(module);
}

const char *module_name(const struct module *module)
{
	return module->name;
}

bool module_is_c_library(const struct module *module)
{
	return module->is_c_library;
}

bool module_is_loader(const struct module *module)
{
	return module->is_loader;
}

const char *module_path(const struct module *module)
{
	return module->path;
}

const struct elf_file *module_file(const struct module *module)
{
	return &module->elf;
}

bool module_is_go(const struct module *module)
{
	return module->is_go;
}

static struct debug_names *debug_of(struct module *module)
{
	struct debug_names *debug = &module->debug;

	if (!debug->sought && !dwarf_units_present(&module->elf))
		debug_file_find(&debug->file, &module->elf, module->path);
	debug->sought = true;
	return debug;
}

static struct sources *sources_of(struct module *module)
{
	struct debug_file *file = &debug_of(module)->file;

	if (file->origin != DEBUG_NONE)
		module->sources.units.elf = &file->elf;
	if (file->path)
		module->sources.units.path = file->path;
	return &module->sources;
}

static const struct go_table *go_of(struct module *module)
{
	if (!module->go_sought)
		go_table_init(&module->go, &module->pointers);
	module->go_sought = true;
	return &module->go;
}

int32_t module_go_frame_size(struct module *module, uint64_t address)
{
	return go_table_frame_size(go_of(module), address);
}

const char *module_go_root(struct module *module)
{
	if (module->go_root)
		return module->go_root;

	char *src = go_table_line(go_of(module), module_symbol(module, "runtime.main"));
	char *package = src ? strstr(src, "runtime/proc.go:") : NULL;

	if (package)
		*package = '\0';
	vec_push(&module->strings, src);
	return module->go_root = package ? src : "";
}

/* NULL unless something names more than the exported functions. */
static const char *full_names_source(struct module *module)
{
	struct debug_names *debug = debug_of(module);

	if (dwarf_units_present(&module->elf))
		return "dwarf";
	if (dwarf_units_present(&debug->file.elf) || symtab_names_code(&debug->symtab, TABLE_FULL))
		return debug->file.origin == DEBUG_EMBEDDED ? "debugdata" : "debug-file";
	if (symtab_names_code(&module->symtab, TABLE_FULL))
		return "symtab";
	return symtab_names_code(&module->symtab, TABLE_GO) ? "gopclntab" : NULL;
}

const char *module_names_source(struct module *module)
{
	const char *source = full_names_source(module);

	if (source)
		return source;
	return symtab_names_code(&module->symtab, TABLE_DYNAMIC) ? "dynsym" : "none";
}

bool module_lacks_names(struct module *module)
{
	return !full_names_source(module);
}

uint64_t module_address_of_offset(const struct module *module, uint64_t offset)
{
	return elf_file_address_of(&module->elf, offset);
}

struct code_range module_code_at(struct module *module, uint64_t address)
{
	return ranges_find(&module->ranges, address);
}

uint64_t module_symbol(struct module *module, const char *name)
{
	return symtab_address_of(&module->symtab, name);
}

uint64_t module_export(struct module *module, const char *name)
{
	return symtab_export(&module->symtab, name);
}

const char *module_next_export(struct module *module, uint64_t *position, uint64_t *address)
{
	struct symbol symbol;

	if (!symtab_next_export(&module->symtab, position, &symbol))
		return NULL;
	*address = symbol.address;
	return symbol.name;
}

void module_load(struct module *module, struct loaded *loaded)
{
	loaded_init(loaded, &module->pointers);
}

const void *module_bytes(const struct module *module, uint64_t address, size_t size)
{
	struct cursor bytes = elf_file_at(&module->elf, address);

	return cursor_take(&bytes, size);
}

uint64_t module_pointer(struct module *module, uint64_t address)
{
	return pointers_read(&module->pointers, address);
}

/* Older linkers give every library an entry point, at whatever code comes first. */
static bool is_program_entry(const struct module *module, uint64_t address)
{
	const struct elf_file *elf = &module->elf;

	if (!address || address != elf->header.e_entry)
		return false;
	return elf->header.e_type == ET_EXEC || elf->has_interpreter || module_is_loader(module) ||
	       (elf_file_dynamic(elf, DT_FLAGS_1) & DF_1_PIE);
}

bool module_is_program(const struct module *module)
{
	return !module->is_loader && is_program_entry(module, module->elf.header.e_entry) &&
	       !module->is_c_library;
}

/* Whether a function may be one of the C library's private ones. `own` is its symbol, or NULL. In a
 * static executable only their reserved names tell them from the user's. */
static bool is_private_to_c_library(const struct module *module, const struct symbol *own)
{
	bool reserved = own && strncmp(own->name, "__", 2) == 0;

	if (module_is_c_library(module))
		return !own || !own->exported;
	return reserved && !elf_file_dynamic(&module->elf, DT_NEEDED);
}

/* The file's own symbols come first, so that a debug file never changes a public name. */
static bool find_symbol(struct module *module, uint64_t start, struct symbol *symbol)
{
	return symtab_best_at(&module->symtab, start, symbol) ||
	       symtab_best_at(&debug_of(module)->symtab, start, symbol);
}

static bool find_ifunc(struct module *module, uint64_t start, struct symbol *ifunc)
{
	return variants_ifunc_of(&module->variants, start, ifunc) ||
	       variants_ifunc_of(&debug_of(module)->variants, start, ifunc);
}

/* For an address past the start of a function that has a symbol; otherwise NULL. */
static char *name_inside(struct module *module, uint64_t address)
{
	const struct code_range range = module_code_at(module, address);
	struct symbol around;

	if (range.role != CODE_FUNCTION || !find_symbol(module, range.start, &around) ||
	    address - range.start >= around.size)
		return NULL;

	AUTO_FREE char *name = spelling_of(around.name, false);

	return xasprintf("%s+%" PRIu64, name, address - range.start);
}

static char *choose_function_name(struct module *module, uint64_t start)
{
	struct symbol own;
	struct symbol ifunc;
	bool named = find_symbol(module, start, &own);

	if (is_private_to_c_library(module, named ? &own : NULL) &&
	    find_ifunc(module, start, &ifunc))
		return spelling_of(ifunc.name, false);
	if (named)
		return spelling_of(own.name, module_code_at(module, start).role == CODE_FRAGMENT);
	if (is_program_entry(module, start))
		return xstrdup("_start");

	char *inside = name_inside(module, start);

	return inside ? inside
		      : xasprintf("%s+0x%" PRIx64, module->name,
				  elf_file_offset_of(&module->elf, start));
}

/* What `find` gives for an address, which is kept until the module is closed. It may be NULL. */
static const char *recall(struct module *module, struct map *map, uint64_t address,
			  char *(*find)(struct module *module, uint64_t address))
{
	static const char nothing;
	const char *known = map_get_pointer(map, address);

	if (!known) {
		char *found = find(module, address);

		vec_push(&module->strings, found);
		known = found ? found : &nothing;
		map_set_pointer(map, address, known);
	}
	return known == &nothing ? NULL : known;
}

uint64_t module_unwind_entry(struct module *module, uint64_t address)
{
	struct span window = EVERYWHERE;
	struct unwind_entry entry;

	return unwind_entry_at(&module->ranges.unwind, address, &window, &entry) ? entry.address
										 : 0;
}

const char *module_name_at(struct module *module, uint64_t start)
{
	return recall(module, &module->name_at, start, choose_function_name);
}

/* The C library gives most of its functions several names on purpose. */
static alias_list list_aliases(struct module *module, uint64_t start)
{
	const bool is_static = !elf_file_dynamic(&module->elf, DT_NEEDED) &&
			       is_program_entry(module, module->elf.header.e_entry);
	alias_list names = { 0 };

	if (!module->is_c_library && !module->is_loader) {
		aliases_gather(&names, &module->symtab, start, is_static);
		aliases_gather(&names, &debug_of(module)->symtab, start, is_static);
	}
	return names;
}

static char *list_other_names(struct module *module, uint64_t start)
{
	alias_list names = list_aliases(module, start);

	return names.count ? aliases_join(&names, module_name_at(module, start)) : NULL;
}

const char *module_other_names(struct module *module, uint64_t start)
{
	return recall(module, &module->others_at, start, list_other_names);
}

static struct named_code named_code_at(struct module *module, uint64_t start)
{
	const char *symbol = module_linkage_name(module, start);

	return (struct named_code){ start, symbol, symbol ? module_name_at(module, start) : NULL,
				    symbol && module_other_names(module, start) };
}

struct dwarf_units *module_dwarf(struct module *module)
{
	return &sources_of(module)->units;
}

struct spot_cache *module_spot_cache(struct module *module)
{
	return &module->spots;
}

struct catalog *module_catalog(struct module *module)
{
	return &module->catalog;
}

struct definition module_definition(struct module *module, uint64_t start)
{
	const struct named_code code = named_code_at(module, start);

	return sources_function(sources_of(module), &code);
}

static char *find_definition(struct module *module, uint64_t start)
{
	const struct named_code code = named_code_at(module, start);
	char *source = sources_definition(sources_of(module), &code);

	return source ? source : go_table_definition(go_of(module), start);
}

static char *list_all_other_names(struct module *module, uint64_t start)
{
	const struct named_code code = named_code_at(module, start);
	alias_list names = list_aliases(module, start);

	sources_gather_folded(sources_of(module), &code, &names);
	return aliases_join(&names, module_name_at(module, start));
}

struct function_name module_function_name(struct module *module, uint64_t start)
{
	return (struct function_name){
		module_name_at(module, start),
		recall(module, &module->source_at, start, find_definition),
		recall(module, &module->all_others_at, start, list_all_other_names),
	};
}

const char *module_linkage_name(struct module *module, uint64_t start)
{
	struct symbol own;

	return find_symbol(module, start, &own) ? own.name : NULL;
}

bool module_is_part(struct module *module, uint64_t start)
{
	const char *symbol = module_linkage_name(module, start);

	return symbol && spelling_is_part(symbol);
}

bool module_is_part_of(struct module *module, uint64_t part, uint64_t whole)
{
	const char *its = module_linkage_name(module, part);
	const char *other = module_linkage_name(module, whole);

	return its && other && spelling_is_part_of(its, other);
}

/* Other bytes could look like such a call only by a chance of one in billions. */
bool module_calls_itself(struct module *module, uint64_t start)
{
	const struct span span = { start, module_code_at(module, start).end };

	for (struct cursor code = elf_file_span(&module->elf, span); code.left;) {
		if (cursor_unsigned(&code, 1) != OPCODE_CALL)
			continue;

		struct cursor operand = code;
		const uint64_t distance = cursor_signed(&operand, sizeof(int32_t));

		if (operand.address + distance == start)
			return true;
	}
	return false;
}

/* Compilers name a function that they have specialised or split with a suffix: `f.isra.0`. */
static bool is_clone(struct module *module, uint64_t start)
{
	struct symbol own;

	return find_symbol(module, start, &own) && strchr(own.name, '.');
}

const struct signature *module_signature(struct module *module, uint64_t start)
{
	static const struct signature none;
	const struct signature *known = map_get_pointer(&module->signature_at, start);
	struct signature read;

	if (!known) {
		const struct definition definition = module_definition(module, start);

		known = &none;
		if (signature_read(&read, &definition, start, is_clone(module, start))) {
			vec_push(&module->signatures, xmemdup(&read, sizeof read));
			known = *vec_last(&module->signatures);
		}
		map_set_pointer(&module->signature_at, start, known);
	}
	return known == &none ? NULL : known;
}

const struct line_row *module_row_at(struct module *module, uint64_t address,
				     struct dwarf_unit **unit)
{
	const struct named_code code = named_code_at(module, module_code_at(module, address).owner);

	return sources_row(sources_of(module), &code, address, unit);
}

char *module_line_at(struct module *module, uint64_t address)
{
	const struct named_code code = named_code_at(module, module_code_at(module, address).owner);
	char *source = sources_line(sources_of(module), &code, address);

	return source ? source : go_table_line(go_of(module), address);
}

void module_list_code(struct module *module, uint64_t address, struct listing *listing)
{
	const struct code_range range = module_code_at(module, address);
	struct disasm disasm = { 0 };

	/* Instructions can only be told apart from a known start. */
	if (range.role == CODE_UNKNOWN ||
	    !disasm_list(&disasm, elf_file_at(&module->elf, range.start), address, listing))
		disasm_list(&disasm, elf_file_at(&module->elf, address), address, listing);
	disasm_deinit(&disasm);
}
