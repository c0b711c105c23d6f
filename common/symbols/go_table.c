/* Reads .gopclntab, as Go 1.18 and later write it. */
#include "common/symbols/go_table.h"

#include <inttypes.h>

#include "common/base/macros.h"

#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

/* The offsets count from the start of this header. */
struct go_header {
	uint32_t magic;
	uint8_t padding[2], instruction_unit, pointer_size;
	uint64_t function_count, file_count;
	uint64_t text; /* what functions' addresses count from; see find_text */
	uint64_t names_offset, units_offset, files_offset, values_offset, functions_offset;
};

/* The start of the runtime's `moduledata`, which has its own section from Go 1.26 on. */
struct go_module {
	uint64_t header;
	struct {
		uint64_t items, count, capacity;
	} names, units, files, values, details, rows;
	uint64_t buckets, lowest_pc, highest_pc;
	uint64_t text;
};

/* One more row than there are functions gives the end of the last. */
struct go_row {
	uint32_t start;
	uint32_t details_offset; /* from the first row */
};

struct go_details {
	uint32_t start;
	uint32_t name_offset;
	uint32_t arguments_size, defer_return, stack_values;
	uint32_t file_values, line_values; /* offsets among the values, or 0 for none */
	uint32_t other_values_count;
	uint32_t unit;	     /* the index among the units of the function's file 0 */
	uint32_t start_line; /* from Go 1.20 on */
};

static struct cursor skip(struct cursor bytes, uint64_t count)
{
	cursor_take(&bytes, count);
	return bytes;
}

/* Where a C linker has put Go's code is not the start of a section. The header says where, once it
 * is relocated, or from Go 1.26 on only the runtime's own data do. 0 if neither does. */
static uint64_t find_text(struct pointers *pointers, uint64_t header)
{
	struct section module;

	if (!elf_file_find_section(pointers->symtab->elf, ".go.module", &module))
		return pointers_read(pointers, header + offsetof(struct go_header, text));
	if (pointers_read(pointers, module.header.sh_addr) != header)
		return 0;
	return pointers_read(pointers, module.header.sh_addr + offsetof(struct go_module, text));
}

static bool read_header(struct pointers *pointers, struct go_header *header, struct cursor *table)
{
	const struct elf_file *elf = pointers->symtab->elf;
	struct section section;

	if (!elf_file_find_section(elf, ".gopclntab", &section) &&
	    !elf_file_find_section(elf, ".data.rel.ro.gopclntab", &section))
		return false;
	*table = elf_file_section_bytes(elf, &section);

	struct cursor bytes = *table;

	if (!cursor_copy(&bytes, header, sizeof *header))
		return false;
	if (!header->text)
		header->text = find_text(pointers, table->address);
	return header->text && (header->magic == MAGIC_GO_1_18 || header->magic == MAGIC_GO_1_20);
}

void go_table_init(struct go_table *table, struct pointers *pointers)
{
	struct go_header header;
	struct cursor whole;

	*table = (struct go_table){ 0 };
	if (!read_header(pointers, &header, &whole))
		return;
	*table = (struct go_table){
		.whole = whole,
		.functions = skip(whole, header.functions_offset),
		.units = skip(whole, header.units_offset),
		.files = skip(whole, header.files_offset),
		.values = skip(whole, header.values_offset),
		.text = header.text,
		.names_offset = header.names_offset,
		.has_start_lines = header.magic == MAGIC_GO_1_20,
	};
	table->function_count =
		MIN(header.function_count, table->functions.left / sizeof(struct go_row));
}

static struct go_row row_at(const struct go_table *table, uint64_t index)
{
	struct cursor bytes = skip(table->functions, index * sizeof(struct go_row));
	struct go_row row = { 0 };

	cursor_copy(&bytes, &row, sizeof row);
	return row;
}

/* Finds the function that holds an address. */
static bool find_details(const struct go_table *table, uint64_t address, struct go_details *details)
{
	const uint64_t offset = address - table->text;
	uint64_t low = 0;
	uint64_t high = table->function_count;

	if (!high || offset < row_at(table, low).start || offset >= row_at(table, high).start)
		return false;
	while (high - low > 1) {
		const uint64_t middle = low + (high - low) / 2;

		if (row_at(table, middle).start <= offset)
			low = middle;
		else
			high = middle;
	}

	struct cursor bytes = skip(table->functions, row_at(table, low).details_offset);

	return cursor_copy(&bytes, details, sizeof *details);
}

/* A value starts as -1. Each step has a change to it, with the sign in the lowest bit, and the
 * count of bytes of code for which it then holds. A later change of 0 is the end. Negative for
 * none. */
static int32_t value_at(const struct go_table *table, uint32_t values_offset, uint64_t into_code)
{
	struct cursor steps = skip(table->values, values_offset);
	uint32_t value = UINT32_MAX;

	for (uint64_t covered = 0; values_offset;) {
		const uint32_t change = (uint32_t)cursor_leb(&steps);

		if (steps.failed || (!change && covered))
			break;
		value += change % 2 ? ~(change / 2) : change / 2;
		covered += cursor_leb(&steps);
		if (into_code < covered)
			return (int32_t)value;
	}
	return -1;
}

static const char *file_name(const struct go_table *table, uint64_t index)
{
	struct cursor entry = skip(table->units, index * sizeof(uint32_t));
	const struct cursor name = skip(table->files, cursor_unsigned(&entry, sizeof(uint32_t)));

	return !entry.failed && name.left && memchr(name.at, 0, name.left) ? (const char *)name.at
									   : NULL;
}

static char *find_source(const struct go_table *table, uint64_t address, bool of_definition)
{
	struct go_details details;

	if (!find_details(table, address, &details))
		return NULL;

	const uint64_t into_code = address - table->text - details.start;
	const int32_t file = value_at(table, details.file_values, into_code);
	const int32_t line = of_definition && table->has_start_lines && !into_code
				     ? (int32_t)details.start_line
				     : value_at(table, details.line_values, into_code);
	const char *name = file < 0 ? NULL : file_name(table, details.unit + (uint64_t)file);

	return name && line > 0 ? xasprintf("%s:%" PRId32, name, line) : NULL;
}

char *go_table_definition(const struct go_table *table, uint64_t address)
{
	return find_source(table, address, true);
}

char *go_table_line(const struct go_table *table, uint64_t address)
{
	return find_source(table, address, false);
}

int32_t go_table_frame_size(const struct go_table *table, uint64_t address)
{
	struct go_details details;

	return find_details(table, address, &details)
		       ? value_at(table, details.stack_values,
				  address - table->text - details.start)
		       : -1;
}

struct symbol_table go_table_read(struct symtab *symtab)
{
	struct pointers pointers;
	struct go_table table;

	pointers_init(&pointers, symtab);
	go_table_init(&table, &pointers);
	pointers_deinit(&pointers);

	const struct cursor functions = table.functions;
	struct cursor rows = functions;
	VEC(Elf64_Sym) symbols = { 0 };
	struct go_row row = { 0 };
	struct go_row next;

	cursor_copy(&rows, &row, sizeof row);
	while (symbols.count < table.function_count && cursor_copy(&rows, &next, sizeof next)) {
		struct cursor bytes = skip(functions, row.details_offset);
		struct go_details details;

		if (!cursor_copy(&bytes, &details, sizeof details) || next.start < row.start)
			break;
		/* Names count from the header, since to ELF an offset of 0 means no name. */
		vec_push(&symbols,
			 (Elf64_Sym){
				 .st_name = (uint32_t)table.names_offset + details.name_offset,
				 .st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
				 .st_shndx = SHN_ABS,
				 .st_value = table.text + row.start,
				 .st_size = next.start - row.start,
			 });
		row = next;
	}
	return (struct symbol_table){ (const uint8_t *)symbols.items, symbols.count,
				      strings_from(table.whole) };
}
