/* Reads .gopclntab, as Go 1.18 and later write it. */
#include "common/symbols/go_table.h"

#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

/* The offsets count from the start of this header. */
struct go_header {
	uint32_t magic;
	uint8_t padding[2], instruction_unit, pointer_size;
	uint64_t function_count, file_count;
	uint64_t text; /* what functions' addresses count from; 0 if left to the loader */
	uint64_t names_offset, units_offset, files_offset, values_offset, functions_offset;
};

/* One more row than there are functions gives the end of the last. */
struct go_row {
	uint32_t start;
	uint32_t details_offset; /* from the first row */
};

struct go_details {
	uint32_t start;
	uint32_t name_offset;
};

static struct cursor skip(struct cursor bytes, uint64_t count)
{
	cursor_take(&bytes, count);
	return bytes;
}

static bool read_header(const struct image *image, struct go_header *header, struct cursor *table)
{
	struct section section;

	if (!image_find_section(image, ".gopclntab", &section) &&
	    !image_find_section(image, ".data.rel.ro.gopclntab", &section))
		return false;
	*table = image_section_bytes(image, &section);

	struct cursor bytes = *table;

	if (!cursor_copy(&bytes, header, sizeof *header))
		return false;
	if (!header->text && image_find_section(image, ".text", &section))
		header->text = section.header.sh_addr;
	return header->magic == MAGIC_GO_1_18 || header->magic == MAGIC_GO_1_20;
}

struct symbol_table go_table_read(const struct image *image)
{
	struct go_header header;
	struct cursor table;

	if (!read_header(image, &header, &table))
		return (struct symbol_table){ 0 };

	const struct cursor functions = skip(table, header.functions_offset);
	struct cursor rows = functions;
	VEC(Elf64_Sym) symbols = { 0 };
	struct go_row row = { 0 };
	struct go_row next;

	cursor_copy(&rows, &row, sizeof row);
	while (symbols.count < header.function_count && cursor_copy(&rows, &next, sizeof next)) {
		struct cursor bytes = skip(functions, row.details_offset);
		struct go_details details;

		if (!cursor_copy(&bytes, &details, sizeof details) || next.start < row.start)
			break;
		/* Names count from the header, since to ELF an offset of 0 means no name. */
		vec_push(&symbols,
			 (Elf64_Sym){
				 .st_name = (uint32_t)header.names_offset + details.name_offset,
				 .st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
				 .st_shndx = SHN_ABS,
				 .st_value = header.text + row.start,
				 .st_size = next.start - row.start,
			 });
		row = next;
	}
	return (struct symbol_table){ (const uint8_t *)symbols.items, symbols.count,
				      strings_from(table) };
}
