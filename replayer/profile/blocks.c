/* Cuts blocks that overlap into basic blocks, by a sweep over their starts and ends. */
#include "replayer/profile/blocks.h"

#include "common/base/macros.h"

#include <string.h>

enum {
	CLUSTERS_TRIED = 64 /* so that code that is rewritten very often takes linear time */
};

/* Blocks of the same code that overlap, by their starts. */
struct cluster {
	VEC(struct counted_block) blocks;
	const struct counted_block *furthest;
};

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

int blocks_compare(const struct counted_block *a, const struct counted_block *b)
{
	const uint64_t first[] = { a->name, a->named_start, a->start, a->end, !a->bytes };
	const uint64_t second[] = { b->name, b->named_start, b->start, b->end, !b->bytes };

	for (size_t i = 0; i < COUNT_OF(first); i++)
		if (first[i] != second[i])
			return compare_numbers(first[i], second[i]);
	return a->bytes && b->bytes ? memcmp(a->bytes, b->bytes, a->end - a->start) : 0;
}

static int by_code(const void *left, const void *right)
{
	const struct counted_block *a = left, *b = right;

	return a->module == b->module ? blocks_compare(a, b) : by_place(a, b);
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

/* The pieces are measured by the lengths of the blocks alone, which needs no decoder. */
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
	const struct counted_block *holder = blocks;
	uint64_t runs = 0;

	number_boundaries(&cuts, blocks, count);
	for (const struct boundary *cut = cuts.all.items; cut < vec_last(&cuts.all); cut++) {
		const bool known = cut->has_ordinal && cut[1].has_ordinal;

		while (holder->end <= cut->address)
			holder++;

		struct counted_block piece = *holder;

		runs += cut->change;
		piece.start = cut->address;
		piece.end = cut[1].address;
		piece.count = runs;
		piece.instructions = known ? (uint32_t)MAX(cut[1].ordinal - cut->ordinal, 0) : 0;
		if (piece.bytes)
			piece.bytes += piece.start - holder->start;
		if (runs)
			vec_push(&counts->blocks, piece);
	}
	vec_free(&cuts.all);
}

/* Whether a block that starts no earlier overlaps another, and is the same code there. */
static bool continues(const struct counted_block *block, const struct counted_block *earlier)
{
	if (block->module != earlier->module || block->name != earlier->name ||
	    block->named_start != earlier->named_start || block->start >= earlier->end)
		return false;
	if (!block->bytes || !earlier->bytes)
		return block->bytes == earlier->bytes;
	return memcmp(block->bytes, earlier->bytes + (block->start - earlier->start),
		      MIN(block->end, earlier->end) - block->start) == 0;
}

/* The one among the latest that the block belongs to, or NULL. */
static struct cluster *cluster_of(struct cluster *clusters, size_t count,
				  const struct counted_block *block)
{
	for (size_t back = 1; back <= MIN(count, CLUSTERS_TRIED); back++)
		if (continues(block, clusters[count - back].furthest))
			return &clusters[count - back];
	return NULL;
}

struct block_counts blocks_split(const struct counted_block *entered, size_t count,
				 enum block_merging merging)
{
	struct block_counts counts = { 0 };
	VEC(struct cluster) clusters = { 0 };

	if (!count)
		return counts;

	AUTO_FREE struct counted_block *sorted = xmemdup(entered, count * sizeof *entered);

	for (size_t i = 0; merging == BLOCKS_BY_ADDRESS && i < count; i++) {
		sorted[i].named_start = sorted[i].name = 0;
		sorted[i].bytes = NULL;
	}
	qsort(sorted, count, sizeof *sorted, by_code);
	for (const struct counted_block *block = sorted; block < sorted + count; block++) {
		struct cluster *cluster = cluster_of(clusters.items, clusters.count, block);

		if (!cluster) {
			vec_push(&clusters, (struct cluster){ .furthest = block });
			cluster = vec_last(&clusters);
		}
		vec_push(&cluster->blocks, *block);
		if (block->end > cluster->furthest->end)
			cluster->furthest = block;
	}
	vec_each(cluster, &clusters) {
		split_cluster(&counts, cluster->blocks.items, cluster->blocks.count);
		vec_free(&cluster->blocks);
	}
	vec_free(&clusters);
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
