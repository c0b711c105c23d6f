/* How often each basic block ran. */
#pragma once

#include "common/base/alloc.h"
#include "common/symbols/module.h"

struct counted_block {
	struct module *module; /* NULL for code from no file; it lives as long as the replay */
	uint64_t start, end;   /* the module's own addresses, or else absolute ones */
	uint64_t count;
	uint32_t instructions;
};

/* Sorted by module and address. They never overlap, and each ran at least once. */
struct block_counts {
	VEC(struct counted_block) blocks;
};

/* Takes blocks as they were entered, which may repeat and overlap, and cuts them wherever one
 * starts or ends. The caller frees the result's vector. */
struct block_counts blocks_split(const struct counted_block *entered, size_t count);

/* How often the instruction at an address ran. With no module the address is absolute, and the
 * answer covers all the code from no file that was ever there, in any process. */
uint64_t blocks_count_at(const struct block_counts *counts, const struct module *module,
			 uint64_t address);
