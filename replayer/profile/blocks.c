/* Cuts blocks that overlap into basic blocks, by a sweep over their starts and ends. */
#include "replayer/profile/blocks.h"

#include "common/base/macros.h"

/* An address at which some block starts or ends. */
struct boundary {
	uint64_t address;
	uint64_t change; /* in the count, modulo 2^64 */
	int64_t ordinal; /* how many instructions it is from the first boundary */
	bool has_ordinal;
};

struct boundaries {
	VEC(struct boundary) all;
};

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_place(const void *left, const void *right)
{
	const struct counted_block *a = left, *b = right;

	return a->module == b->module ? compare_numbers(a->start, b->start)
				      : compare_numbers((uintptr_t)a->module, (uintptr_t)b->module);
}

static int by_address(const void *left, const void *right)
{
	return compare_numbers(((const struct boundary *)left)->address,
			       ((const struct boundary *)right)->address);
}

static struct boundary *boundary_at(const struct boundaries *cuts, uint64_t address)
{
	return bsearch(&(struct boundary){ .address = address }, cuts->all.items, cuts->all.count,
		       sizeof(struct boundary), by_address);
}

static struct boundaries find_boundaries(const struct counted_block *blocks, size_t count)
{
	struct boundaries cuts = { { xcalloc(2 * count, sizeof(struct boundary)), 1, 2 * count } };
	struct boundary *all = cuts.all.items;

	for (size_t i = 0; i < count; i++) {
		all[2 * i] = (struct boundary){ blocks[i].start, blocks[i].count, 0, false };
		all[2 * i + 1] = (struct boundary){ blocks[i].end, -blocks[i].count, 0, false };
	}
	qsort(all, 2 * count, sizeof *all, by_address);
	for (size_t i = 1; i < 2 * count; i++) {
		if (vec_last(&cuts.all)->address == all[i].address)
			vec_last(&cuts.all)->change += all[i].change;
		else
			all[cuts.all.count++] = all[i];
	}
	return cuts;
}

/* Generated code is gone by now, so the pieces are measured by the lengths of the blocks alone. */
static void number_boundaries(struct boundaries *cuts, const struct counted_block *blocks,
			      size_t count)
{
	cuts->all.items[0].has_ordinal = true;
	for (bool learned = true; learned;) {
		learned = false;
		for (size_t i = 0; i < count; i++) {
			struct boundary *start = boundary_at(cuts, blocks[i].start);
			struct boundary *end = boundary_at(cuts, blocks[i].end);

			if (start->has_ordinal == end->has_ordinal)
				continue;
			if (start->has_ordinal)
				end->ordinal = start->ordinal + blocks[i].instructions;
			else
				start->ordinal = end->ordinal - blocks[i].instructions;
			start->has_ordinal = end->has_ordinal = learned = true;
		}
	}
}

static void split_cluster(struct block_counts *counts, const struct counted_block *blocks,
			  size_t count)
{
	struct boundaries cuts = find_boundaries(blocks, count);
	uint64_t runs = 0;

	number_boundaries(&cuts, blocks, count);
	for (const struct boundary *cut = cuts.all.items; cut < vec_last(&cuts.all); cut++) {
		const bool known = cut->has_ordinal && cut[1].has_ordinal;
		const int64_t length = known ? MAX(cut[1].ordinal - cut->ordinal, 0) : 0;

		runs += cut->change;
		if (runs)
			vec_push(&counts->blocks,
				 (struct counted_block){ blocks->module, cut->address,
							 cut[1].address, runs, (uint32_t)length });
	}
	vec_free(&cuts.all);
}

struct block_counts blocks_split(const struct counted_block *entered, size_t count)
{
	struct block_counts counts = { 0 };

	if (!count)
		return counts;

	AUTO_FREE struct counted_block *sorted = xmemdup(entered, count * sizeof *entered);

	qsort(sorted, count, sizeof *sorted, by_place);
	for (size_t first = 0, next; first < count; first = next) {
		uint64_t end = sorted[first].end;

		for (next = first + 1;
		     next < count && sorted[next].module == sorted[first].module &&
		     sorted[next].start < end;
		     next++)
			end = MAX(end, sorted[next].end);
		split_cluster(&counts, sorted + first, next - first);
	}
	return counts;
}

static int against_block(const void *key, const void *item)
{
	const struct counted_block *wanted = key, *block = item;
	const int order = by_place(wanted, block);

	return order > 0 && wanted->module == block->module && wanted->start < block->end ? 0
											  : order;
}

uint64_t blocks_count_at(const struct block_counts *counts, const struct module *module,
			 uint64_t address)
{
	const struct counted_block wanted = { .module = (struct module *)module, .start = address };
	const struct counted_block *found =
		counts->blocks.count ? bsearch(&wanted, counts->blocks.items, counts->blocks.count,
					       sizeof wanted, against_block)
				     : NULL;

	return found ? found->count : 0;
}
