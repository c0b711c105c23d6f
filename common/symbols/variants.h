/* The variants that an ifunc's resolver chooses among, and the ifunc that each stands for. */
#pragma once

#include "common/symbols/ranges.h"

struct variants {
	struct ranges *ranges;
	struct symtab *symtab; /* that lists the ifuncs: the file's own, or its debug file's */
	bool indexed;
	struct map ifuncs; /* from a variant's address to the id of its ifunc's symbol, plus 1 */
};

/* Reads nothing yet. */
void variants_init(struct variants *variants, struct ranges *ranges, struct symtab *symtab);
void variants_deinit(struct variants *variants);

/* Finds the ifunc of which the function at this address is a variant; the best named, if there are
 * several. */
bool variants_ifunc_of(struct variants *variants, uint64_t address, struct symbol *ifunc);
