/* Says what an address stands for: a function, an import, a variable, a string or a number. */
#include "replayer/cause/changes/code/native/binary.h"

#include "common/base/macros.h"
#include "common/base/text.h"
#include "common/symbols/spelling.h"
#include "common/symbols/variables/catalog.h"
#include "common/x86/decode.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
	STRING_MAX = 4096,
	STUB_INSTRUCTIONS = 2, /* endbr64, and the jump */
};

static struct symtab *symtab_of(const struct binary *binary)
{
	return module_catalog(binary->module)->symtab;
}

static const Elf64_Phdr *segment_at(const struct binary *binary, uint64_t address)
{
	vec_each(segment, &module_file(binary->module)->segments)
		if (address - segment->p_vaddr < segment->p_memsz)
			return segment;
	return NULL;
}

/* The start-up code takes this address, where any variable or none may follow. */
static bool is_data_end(const struct binary *binary, uint64_t address)
{
	struct section data;

	return elf_file_find_section(module_file(binary->module), ".data", &data) &&
	       address == ALIGN_UP(data.header.sh_addr + data.header.sh_size, sizeof address);
}

static bool is_in(const struct binary *binary, uint64_t address, const char *name)
{
	struct section section;

	return elf_file_find_section(module_file(binary->module), name, &section) &&
	       address - section.header.sh_addr < section.header.sh_size;
}

bool binary_is_writable(const struct binary *binary, uint64_t address)
{
	const Elf64_Phdr *segment = segment_at(binary, address);

	return segment && segment->p_flags & PF_W && !is_in(binary, address, ".data.rel.ro");
}

/* Some linkers put constants in the segment of the code. */
static bool is_code(const struct binary *binary, uint64_t address)
{
	return elf_file_is_code(module_file(binary->module), address, NULL) &&
	       !is_in(binary, address, ".rodata");
}

bool binary_is_fixed_address(const struct binary *binary, uint64_t number)
{
	if (module_file(binary->module)->header.e_type != ET_EXEC)
		return false;
	if (!is_code(binary, number))
		return segment_at(binary, number) || is_data_end(binary, number);

	const struct code_range range = module_code_at(binary->module, number);

	return range.start == number || range.role == CODE_STUB;
}

bool binary_is_pointer(const struct binary *binary, uint64_t slot, uint64_t value)
{
	const Elf64_Phdr *home = segment_at(binary, slot);

	/* Packed relocations are not listed. */
	return map_get(&binary->imports, slot) || binary_is_fixed_address(binary, value) ||
	       (home && home->p_flags & PF_W && value >= PAGE_BYTES && segment_at(binary, value) &&
		elf_file_dynamic(module_file(binary->module), DT_RELR));
}

bool binary_has_jumps_at(const struct binary *binary, uint64_t address)
{
	struct cursor near = elf_file_at(module_file(binary->module), address), far = near;
	const uint64_t distance = cursor_signed(&near, sizeof(int32_t));

	return (distance && is_code(binary, address + distance) && !is_code(binary, address)) ||
	       (module_file(binary->module)->header.e_type == ET_EXEC &&
		is_code(binary, cursor_unsigned(&far, sizeof address)));
}

/* The compiler numbers static variables, as in "count.3", and the numbers move. */
char *binary_object_name(const struct symbol *object)
{
	AUTO_FREE char *name = xstrdup(object->name);
	char *dot = strrchr(name, '.');

	if (dot && dot[1] && strspn(dot + 1, "0123456789") == strlen(dot + 1))
		*dot = '\0';
	return spelling_of(name, false);
}

static void index_imports(struct binary *binary, int64_t tag, int64_t size_tag)
{
	struct cursor table = elf_file_dynamic_table(module_file(binary->module), tag, size_tag);
	Elf64_Rela relocation;

	while (cursor_copy(&table, &relocation, sizeof relocation))
		if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_COPY)
			map_set(&binary->imports, relocation.r_offset,
				ELF64_R_SYM(relocation.r_info) + 1);
}

/* Namesakes are told apart by their order, so each has a key of its own. */
static void index_object(struct binary *binary, const struct symbol *object, struct map *seen)
{
	AUTO_FREE char *name = binary_object_name(object);
	const uint64_t plain = mix_text(0, name), key = plain + map_get(seen, plain);

	map_set(seen, plain, map_get(seen, plain) + 1);
	address_list_add(&binary->objects, object->address, object->id);
	map_set(&binary->object_by_name, key, object->id + 1);
	map_set(&binary->object_keys, object->address, key);
}

static void index_objects(struct binary *binary)
{
	struct map seen = { 0 };
	struct symbol symbol;

	if (binary->has_objects)
		return;
	binary->has_objects = true;
	for (uint64_t id = 0; symtab_get(symtab_of(binary), id, &symbol); id++)
		if (symbol.type == STT_OBJECT && symbol.defined && symbol.size &&
		    (binary->has_names || symbol.exported) && *symbol.name != '.' &&
		    strncmp(symbol.name, "anon.", strlen("anon.")) != 0 &&
		    !map_get(&binary->object_keys, symbol.address))
			index_object(binary, &symbol, &seen);
	address_list_sort(&binary->objects);
	index_imports(binary, DT_RELA, DT_RELASZ);
	index_imports(binary, DT_JMPREL, DT_PLTRELSZ);
	map_deinit(&seen);
}

bool binary_object_at(struct binary *binary, uint64_t address, struct symbol *object)
{
	index_objects(binary);

	const struct address_entry *entry = address_list_around(&binary->objects, address, NULL);

	return entry && symtab_get(symtab_of(binary), entry->value, object) &&
	       address - object->address < object->size;
}

bool binary_twin_object(struct binary *binary, const struct symbol *object, struct symbol *twin)
{
	index_objects(binary->twin);

	const uint64_t id = map_get(&binary->twin->object_by_name,
				    map_get(&binary->object_keys, object->address));

	return id && symtab_get(symtab_of(binary->twin), id - 1, twin);
}

char *binary_string_at(const struct binary *binary, uint64_t address, uint64_t length)
{
	const struct cursor bytes = elf_file_at(module_file(binary->module), address);
	const size_t limit = MIN(bytes.left, length ? MIN(length, STRING_MAX) : STRING_MAX);

	if (!limit)
		return NULL;

	char *text = xasprintf("%.*s", (int)limit, (const char *)bytes.at);
	size_t step;

	for (const char *at = text; *at; at += step) {
		step = text_sequence_length(at);
		if (!step || ((uint8_t)*at < ' ' && !strchr("\t\n\r\033", *at))) {
			free(text);
			return NULL;
		}
	}
	return text;
}

static struct referent known_as(char *text)
{
	return (struct referent){ text, mix_text(0, text), false };
}

/* A program that exports nothing does not say how many symbols it has, so symtab.h has none. */
static bool find_import(struct binary *binary, uint64_t slot, struct referent *referent)
{
	const struct elf_file *elf = module_file(binary->module);
	Elf64_Sym symbol;

	index_objects(binary);
	if (map_get(&binary->imports, slot) <= 1)
		return false;

	struct cursor entry =
		elf_file_at(elf, elf_file_dynamic(elf, DT_SYMTAB) +
					 (map_get(&binary->imports, slot) - 1) * sizeof symbol);
	const struct strings names = strings_from(elf_file_dynamic_table(elf, DT_STRTAB, DT_STRSZ));

	if (!cursor_copy(&entry, &symbol, sizeof symbol))
		return false;
	*referent = known_as(spelling_of(strings_get(names, symbol.st_name), false));
	return true;
}

static struct referent stub_referent(struct binary *binary, uint64_t address)
{
	struct cursor code = elf_file_at(module_file(binary->module), address);
	struct referent referent;
	struct insn insn;

	for (int i = 0; i < STUB_INSTRUCTIONS && code.left &&
			insn_decode(code.at, code.left, &insn) == DECODE_OK;
	     i++) {
		struct cursor operand = code;

		cursor_take(&code, insn.length);
		cursor_take(&operand, insn.modrm_at + 1U);
		if (insn.rip_relative &&
		    find_import(binary, code.address + cursor_signed(&operand, sizeof(int32_t)),
				&referent))
			return referent;
	}
	return known_as(xstrdup("stub"));
}

/* A function with no name is known by where A has it. */
static struct referent code_referent(struct binary *binary, uint64_t address)
{
	const struct machine_function *function = binary_function_at(binary, address);

	if (!function)
		return stub_referent(binary, address);

	const struct machine_function *in_a =
		binary->side == SIDE_A || !function->twin ? function : function->twin;
	struct referent referent =
		known_as(xstrdup(module_name_at(binary->module, function->code.start)));

	if (!binary->has_names)
		referent.meaning = function->twin ? mix_number(0, in_a->code.start) : 1;
	return referent;
}

static struct referent number_referent(const uint8_t *bytes, uint64_t size)
{
	struct cursor cursor = { .at = bytes, .left = size };
	double wide;
	float narrow;
	char *text;

	if (size == sizeof wide && cursor_copy(&cursor, &wide, size))
		text = xasprintf("%.15g", wide);
	else if (size == sizeof narrow && cursor_copy(&cursor, &narrow, size))
		text = xasprintf("%.7g", (double)narrow);
	else
		text = xasprintf("0x%" PRIx64 "%s",
				 cursor_unsigned(&cursor, MIN(size, sizeof wide)),
				 size > sizeof wide ? "…" : "");
	return (struct referent){ text, hash_64(bytes, size, 0), false };
}

/* One of addresses, whose first bytes may look like a string. */
static bool is_table(const struct binary *binary, uint64_t address)
{
	return address % sizeof(int32_t) == 0 &&
	       (binary_has_jumps_at(binary, address) ||
		binary_is_fixed_address(binary, module_pointer(binary->module, address)));
}

static char *counted_string_at(const struct binary *binary, uint64_t slot)
{
	const uint64_t start = module_pointer(binary->module, slot);
	struct cursor rest = elf_file_at(module_file(binary->module), slot + sizeof start);
	const uint64_t length = cursor_unsigned(&rest, sizeof length);

	return length && is_in(binary, start, ".rodata") ? binary_string_at(binary, start, length)
							 : NULL;
}

static struct referent unnamed_referent(struct binary *binary, uint64_t address, uint64_t size,
					uint64_t length)
{
	const Elf64_Phdr *segment = segment_at(binary, address);
	const bool is_fixed = segment && !(segment->p_flags & PF_W);
	const uint8_t *bytes = module_bytes(binary->module, address, size);
	AUTO_FREE char *text = is_fixed && !size && !is_table(binary, address)
				       ? binary_string_at(binary, address, length)
				       : NULL;

	if (is_fixed && size &&
	    binary_is_fixed_address(binary, module_pointer(binary->module, address)) &&
	    size % sizeof address == 0)
		return known_as(xstrdup("address"));
	if (is_fixed && size && bytes)
		return number_referent(bytes, size);
	if (text)
		return known_as(text_quoted(text));
	/* Rust's formats are lists of strings, each a pointer and a length. */
	if (binary->counts_strings && is_in(binary, address, ".data.rel.ro"))
		text = counted_string_at(binary, address);
	if (text)
		return known_as(text_quoted(text));
	return (struct referent){ xstrdup("data"), 1, true };
}

struct referent binary_referent(struct binary *binary, uint64_t address, uint64_t size,
				uint64_t length)
{
	struct referent referent;
	struct symbol object;

	if (!size && is_data_end(binary, address))
		return unnamed_referent(binary, address, size, length);
	if (binary_object_at(binary, address, &object)) {
		AUTO_FREE char *name = binary_object_name(&object);

		referent =
			known_as(address == object.address ? xstrdup(name)
							   : xasprintf("%s+%" PRIu64, name,
								       address - object.address));
		referent.is_data = true;
		return referent;
	}
	if (find_import(binary, address, &referent))
		return referent;
	if (is_code(binary, address))
		return code_referent(binary, address);

	/* Rust calls even its own functions through slots. */
	if (size && is_in(binary, address, ".got"))
		return binary_referent(binary, module_pointer(binary->module, address), 0, 0);
	return unnamed_referent(binary, address, size, length);
}
