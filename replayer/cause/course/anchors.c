/* Finds items of two lists that surely belong together, as the patience diff does. */
#include "common/base/macros.h"
#include "common/base/map.h"
#include "replayer/cause/course/align.h"

#include <stdlib.h>

#define REPEATED UINT64_MAX

enum {
	SAMPLES = 1 << 17 /* of a longer list, only about so many sequences are looked at */
};

/* A call tells much by itself, and a block of a loop little. 0 is one item, whatever it has within.
 */
static const uint32_t sequence_lengths[] = { 0, 1, 6, 32 };

/* By a sequence's hash: where it begins, plus 1; or REPEATED. */
static struct map index_sequences(const struct item_list *list, uint32_t length, uint32_t stride)
{
	struct map starts = { 0 };
	uint64_t hash = 0, oldest_weight = 1;

	for (uint32_t i = 0; i < length; i++)
		oldest_weight *= HASH_MULTIPLIER;
	for (uint32_t i = 0; !length && i < list->count; i++)
		map_set(&starts, list->items[i].symbol,
			map_get(&starts, list->items[i].symbol) ? REPEATED : i + 1);
	for (uint32_t i = 0; length && i < list->count; i++) {
		if (i >= length)
			hash -= list->items[i - length].hash * oldest_weight;
		hash = (hash + list->items[i].hash) * HASH_MULTIPLIER;
		if (i + 1 >= length && (uint32_t)(hash >> 32) % stride == 0)
			map_set(&starts, hash, map_get(&starts, hash) ? REPEATED : i + 2 - length);
	}
	return starts;
}

static void add_unique(const struct item_list lists[SIDES], uint32_t length, stretch_list *pairs)
{
	const uint32_t stride = MAX(lists[SIDE_A].count, lists[SIDE_B].count) / SAMPLES + 1;
	struct map in_a = index_sequences(&lists[SIDE_A], length, stride);
	struct map in_b = index_sequences(&lists[SIDE_B], length, stride);

	for (const struct map_slot *b = in_b.slots; b < in_b.slots + in_b.capacity; b++) {
		const uint64_t a = b->value && b->value != REPEATED ? map_get(&in_a, b->key) : 0;

		if (a && a != REPEATED &&
		    lists[SIDE_A].items[a - 1].symbol == lists[SIDE_B].items[b->value - 1].symbol)
			vec_push(pairs, (struct stretch){
						{ (uint32_t)a - 1, (uint32_t)b->value - 1 }, 1 });
	}
	map_deinit(&in_a);
	map_deinit(&in_b);
}

/* Of those at one place in B, the later in A comes first, so that no chain has two. */
static int compare_pairs(const void *left, const void *right)
{
	const uint32_t *a = ((const struct stretch *)left)->at,
		       *b = ((const struct stretch *)right)->at;

	return a[SIDE_B] != b[SIDE_B] ? ORDER(a[SIDE_B], b[SIDE_B]) : ORDER(b[SIDE_A], a[SIDE_A]);
}

static stretch_list longest_chain(const stretch_list *pairs)
{
	AUTO_FREE uint32_t *previous = xcalloc(pairs->count, sizeof *previous);
	AUTO_FREE uint32_t *ends = xcalloc(pairs->count, sizeof *ends); /* of chains, by length */
	stretch_list chain = { 0 };
	size_t longest = 0, length;

	for (uint32_t i = 0; i < pairs->count; i++) {
		COUNT_WHILE(length, longest,
			    pairs->items[ends[length]].at[SIDE_A] < pairs->items[i].at[SIDE_A]);
		previous[i] = length ? ends[length - 1] : 0;
		ends[length] = i;
		longest = MAX(longest, length + 1);
	}
	vec_reserve(&chain, longest);
	chain.count = longest;
	for (uint32_t at = ends[longest - 1]; longest; at = previous[at])
		chain.items[--longest] = pairs->items[at];
	return chain;
}

stretch_list anchors_find(const struct item_list lists[SIDES])
{
	stretch_list pairs = { 0 };

	for (size_t i = 0; i < COUNT_OF(sequence_lengths); i++)
		add_unique(lists, sequence_lengths[i], &pairs);
	if (!pairs.count)
		return pairs;
	qsort(pairs.items, pairs.count, sizeof *pairs.items, compare_pairs);

	const stretch_list chain = longest_chain(&pairs);

	vec_free(&pairs);
	return chain;
}
