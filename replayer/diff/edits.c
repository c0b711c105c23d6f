/* Myers's search for the shortest edit script, made in legs so that its cost stays linear. */
#include "replayer/diff/edits.h"
#include "common/base/macros.h"

#include <stdbool.h>
#include <stddef.h>

enum {
	LEG_MAX = 1024 /* items that one leg removes or adds */
};

/* The lists from where a leg starts. */
struct leg {
	const uint64_t *a, *b;
	ptrdiff_t count_a, count_b;
	VEC(ptrdiff_t) reach; /* in A, for each cost and diagonal; -1 if there is no such path */
};

static ptrdiff_t reach_of(const struct leg *leg, ptrdiff_t cost, ptrdiff_t diagonal)
{
	if (diagonal < -cost || diagonal > cost)
		return -1;
	return leg->reach.items[cost * (cost + 1) / 2 + (diagonal + cost) / 2];
}

/* How far in A the best path is just after its last change, or -1. */
static ptrdiff_t enter(const struct leg *leg, ptrdiff_t cost, ptrdiff_t diagonal, bool *removes)
{
	const ptrdiff_t left = reach_of(leg, cost - 1, diagonal - 1);
	const ptrdiff_t above = reach_of(leg, cost - 1, diagonal + 1);
	const ptrdiff_t by_removal = left >= 0 && left < leg->count_a ? left + 1 : -1;
	const ptrdiff_t by_addition = above - diagonal <= leg->count_b ? above : -1;

	*removes = by_removal > by_addition;
	return cost ? MAX(by_removal, by_addition) : 0;
}

/* Returns the cost of the path that gets furthest. */
static ptrdiff_t search(struct leg *leg, ptrdiff_t *best_diagonal)
{
	for (ptrdiff_t cost = 0;; cost++) {
		ptrdiff_t furthest = -1;
		bool removes;

		for (ptrdiff_t diagonal = -cost; diagonal <= cost; diagonal += 2) {
			ptrdiff_t x = enter(leg, cost, diagonal, &removes);

			while (x >= 0 && x < leg->count_a && x - diagonal < leg->count_b &&
			       leg->a[x] == leg->b[x - diagonal])
				x++;
			vec_push(&leg->reach, x);
			if (x >= 0 && 2 * x - diagonal > furthest) {
				furthest = 2 * x - diagonal;
				*best_diagonal = diagonal;
			}
		}
		if (furthest == leg->count_a + leg->count_b || cost == LEG_MAX)
			return cost;
	}
}

static void add_change(edit_list *edits, struct edit change)
{
	struct edit *last = edits->count ? vec_last(edits) : NULL;

	if (!last || last->start[SIDE_A] + last->count[SIDE_A] != change.start[SIDE_A] ||
	    last->start[SIDE_B] + last->count[SIDE_B] != change.start[SIDE_B]) {
		vec_push(edits, change);
		return;
	}
	last->count[SIDE_A] += change.count[SIDE_A];
	last->count[SIDE_B] += change.count[SIDE_B];
}

/* Adds the changes of the leg's best path, and moves `at` to its end. */
static void follow_leg(struct leg *leg, size_t at[SIDES], edit_list *edits)
{
	ptrdiff_t diagonal = 0;
	const ptrdiff_t total = search(leg, &diagonal);
	const ptrdiff_t end_a = reach_of(leg, total, diagonal), end_b = end_a - diagonal;
	AUTO_FREE struct edit *changes = xcalloc((size_t)total + 1, sizeof *changes);

	for (ptrdiff_t cost = total; cost; cost--) {
		bool removes;
		const ptrdiff_t x = enter(leg, cost, diagonal, &removes) - removes;

		diagonal += removes ? -1 : 1;
		changes[cost - 1] = (struct edit){ { at[SIDE_A] + (size_t)x,
						     at[SIDE_B] + (size_t)(x - diagonal) },
						   { removes, !removes } };
	}
	for (ptrdiff_t i = 0; i < total; i++)
		add_change(edits, changes[i]);
	at[SIDE_A] += (size_t)end_a;
	at[SIDE_B] += (size_t)end_b;
}

edit_list edits_find(const uint64_t *const keys[SIDES], const size_t counts[SIDES], size_t most)
{
	edit_list edits = { 0 };
	size_t at[SIDES] = { 0 };

	while (edits.count <= most && at[SIDE_A] < counts[SIDE_A] && at[SIDE_B] < counts[SIDE_B]) {
		struct leg leg = { keys[SIDE_A] + at[SIDE_A], keys[SIDE_B] + at[SIDE_B],
				   .count_a = (ptrdiff_t)(counts[SIDE_A] - at[SIDE_A]),
				   .count_b = (ptrdiff_t)(counts[SIDE_B] - at[SIDE_B]) };

		follow_leg(&leg, at, &edits);
		vec_free(&leg.reach);
	}

	const struct edit rest = { { at[SIDE_A], at[SIDE_B] },
				   { counts[SIDE_A] - at[SIDE_A], counts[SIDE_B] - at[SIDE_B] } };

	if (rest.count[SIDE_A] || rest.count[SIDE_B])
		add_change(&edits, rest);
	edits.count = MIN(edits.count, most);
	return edits;
}
