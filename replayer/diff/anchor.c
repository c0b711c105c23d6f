/* Finds where two lists of calls agree again, in time that grows with the distance.
 *
 * Both lists are scanned at the same pace. At each run, the sequence of runs that starts there is
 * looked up among the sequences that the other list has had so far. */
#include "replayer/diff/resync.h"

#include <xxhash.h>

enum {
	SEQUENCE = 12,	 /* runs that must agree */
	REACH = 1 << 17, /* runs that are remembered; the scan itself may go further */
	SECOND_LOOK = 8, /* runs scanned past twice the first match, for a better one */
	RETRY_SHARE = 8, /* after a scan of N runs finds nothing, wait for N over this */

	/* What an anchor costs, for each call. */
	COST_SKIPPED = 2,
	COST_CHANGED_INSIDE = 1,
	COST_UNEVEN = 1, /* for those that one list has left beyond the other */
};

struct scout {
	struct runs runs; /* SEQUENCE runs ahead of `next` */
	struct call_run ring[SEQUENCE];
	uint64_t next;	 /* the run that is looked up next */
	uint64_t passed; /* the calls before it */
	uint64_t sequence_hash;
	bool ended;
};

struct candidate {
	struct gap gap;
	uint64_t cost, uneven;
};

struct search {
	struct lookahead *lookahead;
	struct scout scouts[SIDES];
	uint64_t left[SIDES];
	struct candidate best;
	bool found;
};

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static struct call_run *current(struct scout *scout)
{
	return &scout->ring[scout->next % SEQUENCE];
}

/* Past the end of a list the runs are all zeros, so that two ends agree. */
static void hash_sequence(struct scout *scout)
{
	uint64_t words[SEQUENCE];

	for (size_t i = 0; i < SEQUENCE; i++) {
		const struct call_run *run = &scout->ring[(scout->next + i) % SEQUENCE];

		words[i] = run->key + run->repeat;
	}
	scout->sequence_hash = XXH3_64bits(words, sizeof words);
}

static void scout_init(struct scout *scout, const struct runs *runs, struct store_walk *scratch)
{
	*scout = (struct scout){ .runs = runs_fork(runs, scratch) };
	for (size_t i = 0; i < SEQUENCE; i++) {
		scout->ring[i] = scout->runs.head;
		runs_next(&scout->runs);
	}
	hash_sequence(scout);
}

static void scout_advance(struct scout *scout)
{
	scout->ended = !current(scout)->repeat;
	if (scout->ended)
		return;
	scout->passed = count_add(scout->passed, current(scout)->repeat);
	*current(scout) = scout->runs.head;
	runs_next(&scout->runs);
	scout->next++;
	hash_sequence(scout);
}

/* In a loop, many offsets agree. The best passes few calls and leaves the lists equally long. */
static void consider(struct search *search, const struct list_offset offsets[SIDES], uint64_t cost)
{
	struct candidate candidate = {
		.gap = { { offsets[SIDE_A].run, offsets[SIDE_B].run } },
		.uneven = distance(search->left[SIDE_A] - offsets[SIDE_A].passed,
				   search->left[SIDE_B] - offsets[SIDE_B].passed),
	};

	candidate.cost = count_add(cost, count_times(candidate.uneven, COST_UNEVEN));
	if (!search->found || candidate.cost < search->best.cost ||
	    (candidate.cost == search->best.cost && candidate.uneven < search->best.uneven))
		search->best = candidate;
	search->found = true;
}

static struct list_offset offset_of(const struct scout *scout)
{
	return (struct list_offset){ scout->next, scout->passed };
}

/* The other way to get back in step: pairing the calls one to one until they agree. It explains a
 * few changed turns of a loop better than the shift that a lookup finds. */
static void look_in_step(struct search *search, const struct runs from[SIDES], uint64_t steps)
{
	struct runs a = runs_fork(&from[SIDE_A], &search->lookahead->walks[SIDE_A]);
	struct runs b = runs_fork(&from[SIDE_B], &search->lookahead->walks[SIDE_B]);
	struct list_offset offsets[SIDES] = { 0 };
	uint64_t passed = 0;
	uint64_t cost = 0;
	size_t agreed = 0;

	for (; steps && agreed < SEQUENCE && a.head.repeat && b.head.repeat; steps--) {
		uint64_t count = MIN(a.head.repeat, b.head.repeat);
		uint64_t each =
			a.head.label == b.head.label ? COST_CHANGED_INSIDE : SIDES * COST_SKIPPED;

		if (a.head.key != b.head.key) {
			cost = count_add(cost, count_times(count, each));
			agreed = 0;
		} else if (agreed++ == 0) {
			offsets[SIDE_A] =
				(struct list_offset){ a.index - from[SIDE_A].index, passed };
			offsets[SIDE_B] =
				(struct list_offset){ b.index - from[SIDE_B].index, passed };
		}
		passed = count_add(passed, count);
		runs_take(&a, count);
		runs_take(&b, count);
	}
	/* A gap is in whole runs, so it cannot end inside a head. */
	if (agreed == SEQUENCE && offsets[SIDE_A].run && offsets[SIDE_B].run)
		consider(search, offsets, cost);
}

static void look_across(struct search *search, enum side side)
{
	struct lookahead *lookahead = search->lookahead;
	const struct scout *scout = &search->scouts[side];
	uint64_t other = map_get(&lookahead->first_offsets[!side], scout->sequence_hash);
	struct list_offset offsets[SIDES];

	offsets[side] = offset_of(scout);
	if (other) {
		offsets[!side] = lookahead->offsets[!side].items[other - 1];
		consider(search, offsets,
			 count_times(count_add(offsets[SIDE_A].passed, offsets[SIDE_B].passed),
				     COST_SKIPPED));
	}
	if (scout->next < REACH &&
	    !map_get(&lookahead->first_offsets[side], scout->sequence_hash)) {
		vec_push(&lookahead->offsets[side], offsets[side]);
		map_set(&lookahead->first_offsets[side], scout->sequence_hash,
			lookahead->offsets[side].count);
	}
}

struct gap resync_find_anchor(struct lookahead *lookahead, const struct runs runs[SIDES])
{
	struct search search = { .lookahead = lookahead };
	struct scout *scouts = search.scouts;
	uint64_t scanned = 0;

	for (enum side side = 0; side < SIDES; side++) {
		scout_init(&scouts[side], &runs[side], &lookahead->walks[side]);
		search.left[side] = runs[side].left;
		map_deinit(&lookahead->first_offsets[side]);
		lookahead->offsets[side].count = 0;
	}

	/* A block beyond reach is likely only where one list is that much longer. */
	uint64_t limit =
		distance(search.left[SIDE_A], search.left[SIDE_B]) > REACH / 2 ? UINT64_MAX : REACH;

	for (; scanned < limit && !(scouts[SIDE_A].ended && scouts[SIDE_B].ended); scanned++) {
		bool had_found = search.found;

		for (enum side side = 0; side < SIDES; side++) {
			if (!scouts[side].ended) {
				look_across(&search, side);
				scout_advance(&scouts[side]);
			}
		}
		if (search.found && !had_found)
			limit = 2 * scanned + SECOND_LOOK;
	}
	look_in_step(&search, runs, SIDES * scanned + SEQUENCE);
	if (search.found)
		return search.best.gap;
	scanned = MAX(scanned / RETRY_SHARE, REACH / 2);
	return (struct gap){ { scanned, scanned } };
}
