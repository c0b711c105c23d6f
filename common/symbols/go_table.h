/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#pragma once

#include "common/symbols/pointers.h"

/* The parts of the table. All zeros is no table. */
struct go_table {
	struct cursor whole, functions, units, files, values;
	uint64_t function_count, text, names_offset;
	bool has_start_lines;
};

/* Reads the header alone. */
void go_table_init(struct go_table *table, struct pointers *pointers);

/* "file:line" for the function that starts at an address, which the caller frees; or NULL. */
char *go_table_definition(const struct go_table *table, uint64_t address);

/* Likewise for the instruction at an address. */
char *go_table_line(const struct go_table *table, uint64_t address);

/* How far the return address lies above the stack pointer at an instruction; negative if unknown.
 */
int32_t go_table_frame_size(const struct go_table *table, uint64_t address);

/* Its functions as ELF symbols, whose entries the caller frees. Empty if there is no such table. */
struct symbol_table go_table_read(struct symtab *symtab);
