/* How often each basic block ran. */
#pragma once

#include "common/base/alloc.h"
#include "common/symbols/module.h"
#include "replayer/calls/functions.h"

struct counted_block {
	struct module *module; /* NULL for code from no file; it lives as long as the replay */
	uint64_t start, end;   /* the module's own addresses, or else absolute ones */
	uint64_t count;
	uint32_t instructions;

	/* Only of code from no file. */
	function_id name;     /* that its JIT gave it, or 0 */
	uint64_t named_start; /* of the code with that name */
	const uint8_t *bytes; /* or NULL; the profile owns them */
};

/* Each ran at least once. */
struct block_counts {
	VEC(struct counted_block) blocks;
};

enum block_merging {
	BLOCKS_BY_ADDRESS, /* the result is sorted by module and address, with no overlaps */
	BLOCKS_BY_CODE,	   /* generated code stays apart where its name or its bytes differ */
};

/* Takes blocks as they were entered, which may repeat and overlap, and cuts them wherever one
 * starts or ends. The caller frees the result's vector. */
struct block_counts blocks_split(const struct counted_block *entered, size_t count,
				 enum block_merging merging);

/* Orders the blocks of one module, by name, address and bytes. */
int blocks_compare(const struct counted_block *a, const struct counted_block *b);

/* How often the instruction at an address ran, in counts that are by address. With no module the
 * address is absolute, and the answer covers all the code from no file that was ever there, in any
 * process. */
uint64_t blocks_count_at(const struct block_counts *counts, const struct module *module,
			 uint64_t address);
