/* The layout of an ELF file: its segments, its sections and its dynamic table. */
#pragma once

#include <elf.h>
#include <libelf.h>

#include "common/base/cursor.h"
#include "common/symbols/address_list.h"

/* A string table in which every string ends. */
struct strings {
	const char *text;
	size_t size;
};

struct elf_file {
	const uint8_t *bytes;
	size_t size;
	Elf64_Ehdr header;	  /* all zeros unless the file is x86-64 ELF */
	Elf *libelf;		  /* NULL if libelf refuses the file, which may run all the same */
	VEC(Elf64_Phdr) segments; /* the loaded ones, cut down to the bytes that the file has */
	struct strings section_names;
	struct cursor dynamic;
	uint64_t unwind_header; /* the address of .eh_frame_hdr, or 0 */
	bool has_interpreter;
};

/* Reads the headers alone. A file that is not x86-64 ELF has no segments and no sections. */
void elf_file_init(struct elf_file *elf, const void *bytes, size_t size);
void elf_file_deinit(struct elf_file *elf);

/* The bytes from an address to the end of its segment; none if the file does not hold it. */
struct cursor elf_file_at(const struct elf_file *elf, uint64_t address);

/* The bytes of a span, as far as the segment that it starts in has them. */
struct cursor elf_file_span(const struct elf_file *elf, struct span span);

/* Whether an executable segment holds the address. Unless `window` is NULL, cuts it at the edges
 * of every such segment. */
bool elf_file_is_code(const struct elf_file *elf, uint64_t address, struct span *window);

/* The file offset of an address, or the address itself if the file does not hold it. */
uint64_t elf_file_offset_of(const struct elf_file *elf, uint64_t address);

/* The inverse, for the start of a mapping. Code wins where segments share a page of the file. */
uint64_t elf_file_address_of(const struct elf_file *elf, uint64_t offset);

/* The value of the first dynamic entry with this tag, or 0. */
uint64_t elf_file_dynamic(const struct elf_file *elf, int64_t tag);

/* The table whose address and size in bytes two dynamic entries give. */
struct cursor elf_file_dynamic_table(const struct elf_file *elf, int64_t tag, int64_t size_tag);

struct section {
	const char *name; /* "" if it has none */
	Elf64_Shdr header;
};

/* False if the section headers were stripped, or are too damaged to have names. */
static inline bool elf_file_has_sections(const struct elf_file *elf)
{
	return elf->section_names.size > 1;
}

/* Reads a section's header. Sections are numbered from 1; false past the last. */
bool elf_file_section(const struct elf_file *elf, size_t index, struct section *section);

/* Finds the first section with this name. */
bool elf_file_find_section(const struct elf_file *elf, const char *name, struct section *section);

/* A section's bytes; none unless all of them are in the file. */
struct cursor elf_file_section_bytes(const struct elf_file *elf, const struct section *section);

struct strings strings_from(struct cursor bytes);

/* The string at an offset, or "" if that is outside the table. */
static inline const char *strings_get(struct strings strings, uint64_t offset)
{
	return offset < strings.size ? strings.text + offset : "";
}
