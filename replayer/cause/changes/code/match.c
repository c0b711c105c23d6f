/* Pairs two lists. Long ones are first cut at the items that each has once; then the best pairing
 * of each piece is found from a table. */
#include "replayer/cause/changes/code/match.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/base/map.h"

enum {
	PIECE_MAX = 192, /* items of each list in one table */
	SCORE_FOR_PAIR = -20,
	SCORE_FOR_EQUAL = 30,
	SCORE_FOR_SAME_SHIFT = 50,
	TRAIT_SHIFT = 56, /* leaves the number of a bit */
};

void sketch_add(struct sketch *sketch, uint64_t trait)
{
	const uint64_t mixed = (trait ^ trait >> 32) * HASH_MULTIPLIER, bit = mixed >> TRAIT_SHIFT;

	sketch->hash += mixed ^ mixed >> 32;
	sketch->traits[bit / 64] |= 1UL << bit % 64;
	sketch->size++;
}

unsigned sketch_likeness(const struct sketch *a, const struct sketch *b)
{
	uint64_t shared = 0, all = 0;

	for (size_t i = 0; i < TRAIT_WORDS; i++) {
		shared += 2UL * (unsigned)__builtin_popcountl(a->traits[i] & b->traits[i]);
		all += (unsigned)(__builtin_popcountl(a->traits[i]) +
				  __builtin_popcountl(b->traits[i]));
	}
	if (!all)
		return LIKENESS_MAX;
	/* Large items have most bits, so their sizes count too. */
	return (unsigned)(LIKENESS_MAX * shared * 2 * MIN(a->size, b->size) /
			  (all * ((uint64_t)a->size + b->size)));
}

struct matching {
	const struct match_list *lists;
	size_t at[SIDES]; /* all before these is settled */
	int64_t shift;	  /* of the latest pair */
};

struct best {
	int64_t score, shift;
	enum {
		SKIPS_A,
		SKIPS_B,
		PAIRS
	} move;
};

static void pair_up(struct matching *matching, size_t in_a, size_t in_b)
{
	matching->lists[SIDE_A].items[in_a].partner = (uint32_t)in_b;
	matching->lists[SIDE_B].items[in_b].partner = (uint32_t)in_a;
}

static struct best best_of(const struct best *before, const struct best *without_a,
			   const struct best *without_b, const struct match_item *a,
			   const struct match_item *b)
{
	struct best best = { before->score + SCORE_FOR_PAIR + sketch_likeness(a->sketch, b->sketch),
			     b->number - a->number, PAIRS };

	best.score += a->sketch->hash == b->sketch->hash ? SCORE_FOR_EQUAL : 0;
	best.score += best.shift == before->shift ? SCORE_FOR_SAME_SHIFT : 0;
	if (without_a->score >= best.score)
		best = (struct best){ without_a->score, without_a->shift, SKIPS_A };
	if (without_b->score >= best.score)
		best = (struct best){ without_b->score, without_b->shift, SKIPS_B };
	return best;
}

/* Settles so many more items of each list. */
static void match_piece(struct matching *matching, size_t rows, size_t columns)
{
	const size_t first_a = matching->at[SIDE_A], first_b = matching->at[SIDE_B];
	const size_t width = columns + 1;
	AUTO_FREE struct best *table = xcalloc((rows + 1) * width, sizeof *table);

	for (size_t i = 0; i <= rows; i++)
		for (size_t j = 0; j <= columns; j++) {
			struct best *cell = &table[i * width + j];

			*cell = i && j ? best_of(cell - width - 1, cell - width, cell - 1,
						 &matching->lists[SIDE_A].items[first_a + i - 1],
						 &matching->lists[SIDE_B].items[first_b + j - 1])
				       : (struct best){ .shift = matching->shift };
		}
	matching->shift = table[rows * width + columns].shift;
	matching->at[SIDE_A] += rows;
	matching->at[SIDE_B] += columns;
	while (rows && columns) {
		const struct best *cell = &table[rows * width + columns];

		rows -= cell->move != SKIPS_B;
		columns -= cell->move != SKIPS_A;
		if (cell->move == PAIRS)
			pair_up(matching, first_a + rows, first_b + columns);
	}
}

static void match_up_to(struct matching *matching, size_t end_a, size_t end_b)
{
	const size_t longer = MAX(end_a - matching->at[SIDE_A], end_b - matching->at[SIDE_B]);

	for (size_t pieces = (longer + PIECE_MAX - 1) / PIECE_MAX; pieces; pieces--)
		match_piece(matching, (end_a - matching->at[SIDE_A]) / pieces,
			    (end_b - matching->at[SIDE_B]) / pieces);
}

/* From a hash to its item's index plus 1, or to NO_PARTNER if several have it. */
static struct map index_by_hash(const struct match_list *list)
{
	struct map index = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		const uint64_t hash = list->items[i].sketch->hash;

		map_set(&index, hash, map_get(&index, hash) ? NO_PARTNER : i + 1);
	}
	return index;
}

struct anchor {
	size_t in_a, in_b;
	size_t rest; /* the index plus 1 of the next in the longest chain from here, or 0 */
};

typedef VEC(struct anchor) anchor_list;

/* The items that each list has once, from A's last to its first. */
static anchor_list list_anchors(const struct match_list lists[SIDES])
{
	struct map in_a = index_by_hash(&lists[SIDE_A]), in_b = index_by_hash(&lists[SIDE_B]);
	anchor_list anchors = { 0 };

	for (size_t i = lists[SIDE_A].count; i--;) {
		const uint64_t hash = lists[SIDE_A].items[i].sketch->hash;
		const uint64_t found = map_get(&in_b, hash);

		if (found && found != NO_PARTNER && map_get(&in_a, hash) != NO_PARTNER)
			vec_push(&anchors, (struct anchor){ i, found - 1, 0 });
	}
	map_deinit(&in_a);
	map_deinit(&in_b);
	return anchors;
}

/* Links the most anchors that are in order in B too. Returns the index plus 1 of the first. */
static size_t chain_anchors(anchor_list *anchors)
{
	AUTO_FREE size_t *heads = xcalloc(anchors->count + 1, sizeof *heads); /* by length */
	size_t longest = 0;

	for (size_t i = 0; i < anchors->count; i++) {
		size_t low = 0, high = longest;

		while (low < high) {
			const size_t middle = (low + high + 1) / 2;

			if (anchors->items[heads[middle] - 1].in_b > anchors->items[i].in_b)
				low = middle;
			else
				high = middle - 1;
		}
		anchors->items[i].rest = heads[low];
		heads[low + 1] = i + 1;
		longest = MAX(longest, low + 1);
	}
	return heads[longest];
}

void match_lists(const struct match_list lists[SIDES], int64_t shift)
{
	struct matching matching = { .lists = lists, .shift = shift };
	anchor_list anchors = { 0 };

	for (enum side side = 0; side < SIDES; side++)
		for (size_t i = 0; i < lists[side].count; i++)
			lists[side].items[i].partner = NO_PARTNER;
	if (MAX(lists[SIDE_A].count, lists[SIDE_B].count) > PIECE_MAX)
		anchors = list_anchors(lists);
	for (size_t next = chain_anchors(&anchors); next && anchors.items;) {
		const struct anchor *anchor = &anchors.items[next - 1];

		match_up_to(&matching, anchor->in_a, anchor->in_b);
		match_piece(&matching, 1, 1);
		next = anchor->rest;
	}
	match_up_to(&matching, lists[SIDE_A].count, lists[SIDE_B].count);
	vec_free(&anchors);
}
