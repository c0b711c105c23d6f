/* Aligns two lists by their items' hashes, with Myers's search for the fewest edits. */
#include "replayer/cause/changes/sequences.h"
#include "common/base/hash.h"
#include "common/base/macros.h"
#include "common/base/map.h"

enum {
	EDITS_MAX = 128,  /* after as many, a search keeps its best path and starts again there */
	CHOICES_MAX = 32, /* of a partner for one item */
};

/* The items of one list that take part in the search. */
struct sequence {
	uint64_t *keys;
	size_t count;
	size_t *kept; /* the indexes of those that the other list has too */
	size_t kept_count;
	bool *is_common;
};

struct search {
	struct sequence *sides;
	size_t from[SIDES];
	ptrdiff_t left[SIDES];
	/* For d edits of which i took an item of A, how far into A a path gets; or -1. */
	ptrdiff_t reach[EDITS_MAX + 1][EDITS_MAX + 1];
};

static uint64_t key_at(const struct search *search, enum side side, ptrdiff_t at)
{
	const struct sequence *sequence = &search->sides[side];

	return sequence->keys[sequence->kept[search->from[side] + (size_t)at]];
}

/* Where in B a path is that has got to `a`. */
static ptrdiff_t place_in_b(ptrdiff_t a, int edits, int from_a)
{
	return a - from_a + (edits - from_a);
}

/* Where in A a path is just after its last edit, or -1; and whether that took an item of A. */
static ptrdiff_t after_edit(const struct search *search, int edits, int from_a, bool *takes_a)
{
	if (!edits)
		return 0;

	const ptrdiff_t *before = search->reach[edits - 1];
	ptrdiff_t by_a = from_a && before[from_a - 1] >= 0 ? before[from_a - 1] + 1 : -1;
	ptrdiff_t by_b = from_a < edits ? before[from_a] : -1;

	if (by_a > search->left[SIDE_A])
		by_a = -1;
	if (place_in_b(by_b, edits, from_a) > search->left[SIDE_B])
		by_b = -1;
	*takes_a = by_a > by_b;
	return MAX(by_a, by_b);
}

/* Returns whether the path has come to both ends. */
static bool extend(struct search *search, int edits, int from_a)
{
	bool takes_a;
	ptrdiff_t a = after_edit(search, edits, from_a, &takes_a), b = place_in_b(a, edits, from_a);

	for (; a >= 0 && a < search->left[SIDE_A] && b < search->left[SIDE_B] &&
	       key_at(search, SIDE_A, a) == key_at(search, SIDE_B, b);
	     b++)
		a++;
	search->reach[edits][from_a] = a;
	return a == search->left[SIDE_A] && b == search->left[SIDE_B];
}

static void mark_common(struct search *search, enum side side, ptrdiff_t at)
{
	struct sequence *sequence = &search->sides[side];

	sequence->is_common[sequence->kept[search->from[side] + (size_t)at]] = true;
}

static void keep_path(struct search *search, int edits, int from_a)
{
	const ptrdiff_t end_a = search->reach[edits][from_a];
	const ptrdiff_t end_b = place_in_b(end_a, edits, from_a);

	for (bool takes_a = false; edits >= 0; edits--, from_a -= takes_a)
		for (ptrdiff_t a = after_edit(search, edits, from_a, &takes_a);
		     a < search->reach[edits][from_a]; a++) {
			mark_common(search, SIDE_A, a);
			mark_common(search, SIDE_B, place_in_b(a, edits, from_a));
		}
	search->from[SIDE_A] += (size_t)end_a;
	search->from[SIDE_B] += (size_t)end_b;
	search->left[SIDE_A] -= end_a;
	search->left[SIDE_B] -= end_b;
}

/* The path that leaves the least of the longer list, which so keeps to the lists' lengths. */
static int best_path(const struct search *search)
{
	ptrdiff_t least = PTRDIFF_MAX;
	int best = 0;

	for (int from_a = 0; from_a <= EDITS_MAX; from_a++) {
		const ptrdiff_t a = search->reach[EDITS_MAX][from_a];
		const ptrdiff_t left = MAX(search->left[SIDE_A] - a,
					   search->left[SIDE_B] - place_in_b(a, EDITS_MAX, from_a));

		if (a >= 0 && left < least) {
			least = left;
			best = from_a;
		}
	}
	return best;
}

static void search_on(struct search *search)
{
	for (int edits = 0; edits <= EDITS_MAX; edits++)
		for (int from_a = 0; from_a <= edits; from_a++)
			if (extend(search, edits, from_a))
				return keep_path(search, edits, from_a);
	keep_path(search, EDITS_MAX, best_path(search));
}

static void keep_shared(struct sequence *own, const struct sequence *other)
{
	struct map known = { 0 };

	for (size_t i = 0; i < other->count; i++)
		if (!other->is_common[i])
			map_set(&known, other->keys[i], true);
	for (size_t i = 0; i < own->count; i++)
		if (!own->is_common[i] && map_get(&known, own->keys[i]))
			own->kept[own->kept_count++] = i;
	map_deinit(&known);
}

static void mark_common_ends(struct sequence *a, struct sequence *b)
{
	const size_t shorter = MIN(a->count, b->count);
	size_t head = 0;

	for (; head < shorter && a->keys[head] == b->keys[head]; head++)
		a->is_common[head] = b->is_common[head] = true;
	for (size_t i = 1; head + i <= shorter && a->keys[a->count - i] == b->keys[b->count - i];
	     i++)
		a->is_common[a->count - i] = b->is_common[b->count - i] = true;
}

static void find_common(struct sequence sides[SIDES])
{
	AUTO_FREE struct search *search = xmalloc(sizeof *search);

	mark_common_ends(&sides[SIDE_A], &sides[SIDE_B]);
	keep_shared(&sides[SIDE_A], &sides[SIDE_B]);
	keep_shared(&sides[SIDE_B], &sides[SIDE_A]);
	search->sides = sides;
	for (enum side side = 0; side < SIDES; side++) {
		search->from[side] = 0;
		search->left[side] = (ptrdiff_t)sides[side].kept_count;
	}
	while (search->left[SIDE_A] && search->left[SIDE_B])
		search_on(search);
}

/* Among many equal items, a search may delete one far from where it inserts its replacement. So if
 * as many items match in their own places, those are the common ones. */
static void prefer_places(struct sequence *a, struct sequence *b)
{
	size_t common = 0, in_place = 0;

	for (size_t i = 0; i < a->count; i++) {
		common += a->is_common[i];
		in_place += i < b->count && a->keys[i] == b->keys[i];
	}
	for (size_t i = 0; in_place >= common && i < a->count; i++)
		a->is_common[i] = i < b->count && a->keys[i] == b->keys[i];
	for (size_t i = 0; in_place >= common && i < b->count; i++)
		b->is_common[i] = i < a->count && a->is_common[i];
}

/* Joins a hunk with only one side's items to the one before, if equal items let it slide there. */
static bool slide_back(const struct sequence sides[SIDES], struct hunk *last, struct hunk hunk)
{
	const enum side side = hunk.count[SIDE_A] ? SIDE_A : SIDE_B;
	const uint64_t *keys = sides[side].keys;

	if (hunk.count[SIDE_A] && hunk.count[SIDE_B])
		return false;
	for (size_t i = hunk.start[side]; i > last->start[side] + last->count[side]; i--)
		if (keys[i - 1] != keys[i - 1 + hunk.count[side]])
			return false;
	last->count[side] += hunk.count[side];
	return true;
}

static hunk_list hunks_of(const struct sequence sides[SIDES])
{
	hunk_list hunks = { 0 };

	for (size_t at[SIDES] = { 0 }; at[SIDE_A] <= sides[SIDE_A].count;
	     at[SIDE_A]++, at[SIDE_B]++) {
		struct hunk hunk = { .start = { at[SIDE_A], at[SIDE_B] } };

		for (enum side side = 0; side < SIDES; side++)
			for (; at[side] < sides[side].count && !sides[side].is_common[at[side]];
			     at[side]++)
				hunk.count[side]++;
		if ((hunk.count[SIDE_A] || hunk.count[SIDE_B]) &&
		    (!hunks.count || !slide_back(sides, vec_last(&hunks), hunk)))
			vec_push(&hunks, hunk);
	}
	return hunks;
}

hunk_list sequences_align(const snippet_list lists[SIDES])
{
	struct sequence sides[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		const size_t count = lists[side].count;

		sides[side] = (struct sequence){ .keys = xcalloc(count + 1, sizeof(uint64_t)),
						 .count = count,
						 .kept = xcalloc(count + 1, sizeof(size_t)),
						 .is_common = xcalloc(count + 1, sizeof(bool)) };
		for (size_t i = 0; i < count; i++)
			sides[side].keys[i] =
				hash_64(lists[side].items[i].bytes, lists[side].items[i].size, 0);
	}
	find_common(sides);
	prefer_places(&sides[SIDE_A], &sides[SIDE_B]);

	const hunk_list hunks = hunks_of(sides);

	for (enum side side = 0; side < SIDES; side++) {
		free(sides[side].keys);
		free(sides[side].kept);
		free(sides[side].is_common);
	}
	return hunks;
}

/* Settings and rows begin with their names, so the start counts for more than the end. */
static size_t likeness(struct snippet a, struct snippet b)
{
	const size_t shorter = MIN(a.size, b.size);
	size_t head = 0, tail = 0;

	while (head < shorter && a.bytes[head] == b.bytes[head])
		head++;
	while (head + tail < shorter && a.bytes[a.size - 1 - tail] == b.bytes[b.size - 1 - tail])
		tail++;
	return 2 * head + tail;
}

/* How many of `choices` to pass over for the best partner of an item. */
static size_t best_partner(struct snippet item, const struct snippet *choices, size_t spare)
{
	size_t best = 0, most = 0;

	for (size_t i = 0; spare && i <= MIN(spare, CHOICES_MAX); i++) {
		const size_t score = likeness(item, choices[i]);

		if (score > most) {
			most = score;
			best = i;
		}
	}
	return best;
}

static void split_off(hunk_list *parts, struct hunk *hunk, bool takes_a, bool takes_b)
{
	const struct hunk part = { { hunk->start[SIDE_A], hunk->start[SIDE_B] },
				   { takes_a, takes_b } };

	vec_push(parts, part);
	for (enum side side = 0; side < SIDES; side++) {
		hunk->start[side] += part.count[side];
		hunk->count[side] -= part.count[side];
	}
}

hunk_list sequences_split(const snippet_list lists[SIDES], struct hunk hunk)
{
	const enum side longer = hunk.count[SIDE_A] > hunk.count[SIDE_B] ? SIDE_A : SIDE_B;
	const enum side shorter = longer == SIDE_A ? SIDE_B : SIDE_A;
	hunk_list parts = { 0 };

	while (hunk.count[shorter]) {
		for (size_t skip = best_partner(lists[shorter].items[hunk.start[shorter]],
						&lists[longer].items[hunk.start[longer]],
						hunk.count[longer] - hunk.count[shorter]);
		     skip; skip--)
			split_off(&parts, &hunk, longer == SIDE_A, longer == SIDE_B);
		split_off(&parts, &hunk, true, true);
	}
	while (hunk.count[longer])
		split_off(&parts, &hunk, longer == SIDE_A, longer == SIDE_B);
	return parts;
}
