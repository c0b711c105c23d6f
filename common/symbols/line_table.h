/* The rows of one line table of DWARF, sequence by sequence. */
#pragma once

#include "common/base/cursor.h"
#include "common/symbols/address_list.h"

/* It holds from its address to that of the next row, which may be the same. */
struct line_row {
	uint64_t address;
	uint32_t file;	 /* a number in the table's own list: see dwarf_unit_file */
	uint32_t line;	 /* 0 for code that belongs to none */
	uint32_t column; /* or 0 */
	bool is_statement, ends_prologue;
};

/* A run of code with no gap. It has at least one row, and their addresses never fall. */
struct line_sequence {
	struct span code;
	size_t first_row, row_count;
};

/* Sequences are in the compiler's order. They overlap where a linker has folded functions. */
struct line_table {
	VEC(struct line_row) rows;
	VEC(struct line_sequence) sequences;
	address_list starts; /* sorted; the value is an index in `sequences` */
};

/* Reads the table that starts the bytes, as far as it is sound. `live` has the edges of the file's
 * code, with the value 1 at a start: a sequence that begins elsewhere is left out. */
void line_table_init(struct line_table *table, struct cursor bytes, const address_list *live);
void line_table_deinit(struct line_table *table);

/* Lists the sequences that hold an address: returns the next, or NULL. `*position` starts as 0. */
const struct line_sequence *line_table_next_at(const struct line_table *table, uint64_t address,
					       size_t *position);

/* The row in force at an address that the sequence holds. */
const struct line_row *line_table_row(const struct line_table *table,
				      const struct line_sequence *sequence, uint64_t address);
