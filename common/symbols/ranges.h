/* Divides a file's addresses into functions, fragments, stubs and gaps. */
#pragma once

#include "common/symbols/gaps.h"
#include "common/symbols/unwind.h"

struct ranges {
	const struct elf_file *elf;
	struct symtab *symtab;
	struct unwind unwind;
	struct gaps gaps;
	struct disasm disasm;
	bool sections_read;
	address_list plts;   /* the edges of the PLT's sections; the value is 1 at a start */
	range_list known;    /* the ranges outside gaps that have been asked for */
	struct map by_start; /* from a range's start to its index in `known`, plus 1 */
	struct code_range latest;
};

/* Reads nothing yet. */
void ranges_init(struct ranges *ranges, struct pointers *pointers);
void ranges_deinit(struct ranges *ranges);

/* As module_code_at. */
struct code_range ranges_find(struct ranges *ranges, uint64_t address);

/* Whether a sized symbol or an unwind entry starts at the address. */
bool ranges_starts_at(struct ranges *ranges, uint64_t address);
