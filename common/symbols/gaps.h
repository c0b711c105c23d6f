/* Divides the code that no sized symbol and no unwind entry covers: at sizeless symbols, at the
 * functions that the kernel and the loader are told to run, and around stubs. */
#pragma once

#include "common/base/map.h"
#include "common/symbols/module.h"
#include "common/symbols/pointers.h"
#include "common/x86/disasm.h"

typedef VEC(struct code_range) range_list;

struct gaps {
	const struct elf_file *elf;
	struct symtab *symtab;
	struct pointers *pointers;
	struct disasm *disasm;
	bool entries_read;
	address_list entries;		    /* the entry point, constructors and destructors */
	range_list pieces;		    /* those of one gap stand together, in order */
	struct map first_piece, last_piece; /* from a gap's start to an index, plus 1 */
};

/* Reads nothing yet. */
void gaps_init(struct gaps *gaps, struct pointers *pointers, struct disasm *disasm);
void gaps_deinit(struct gaps *gaps);

/* The piece of a gap that holds the address. A gap must always be given with the same edges. */
struct code_range gaps_find(struct gaps *gaps, struct span gap, uint64_t address);
