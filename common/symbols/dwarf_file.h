/* One file's DWARF, opened for libdw however its sections are compressed. */
#pragma once

#include <elfutils/libdw.h>

#include "common/symbols/elf_file.h"

/* A section on its way from the file to the copy. */
struct dwarf_section {
	struct section section; /* as the copy has it */
	struct cursor stored;
	uint32_t compression; /* ELFCOMPRESS_*, or 0 if `stored` is copied as it is */
	bool deferred;
};

/* All zeros is closed. */
struct dwarf_file {
	Dwarf *dwarf; /* NULL if the file has none that can be read */
	Elf *elf;
	uint8_t *copy; /* what libdw reads, unless it can read the file itself */
	size_t copy_size;
	VEC(struct dwarf_section) sections;
};

/* The ELF file must outlive the file. libdw is never shown a link to another file, since it would
 * open any path that one names: see dwarf_setalt. */
void dwarf_file_open(struct dwarf_file *file, const struct elf_file *elf);
void dwarf_file_close(struct dwarf_file *file);

/* The bytes of .debug_line, inflated. */
struct cursor dwarf_file_lines(const struct dwarf_file *file);

/* To be called before a location list is read. They are large, and only values need them. */
void dwarf_file_load_locations(struct dwarf_file *file);
