/* How two lists of calls fall back into step, once their heads differ.
 *
 * Each function looks ahead from two cursors, neither at its end, and moves neither. */
#pragma once

#include "replayer/diff/runs.h"

/* A number of runs on each side. */
struct gap {
	uint64_t runs[SIDES];
};

/* How far into a list a run lies, in runs and in calls. */
struct list_offset {
	uint64_t run, passed;
};

/* The best score for the rest of a gap, by what came just before. */
struct cell {
	int32_t after_pair, in_block;
};

/* Scratch memory. All zeros is a new one. */
struct lookahead {
	struct store_walk walks[SIDES];
	struct map first_offsets[SIDES];
	VEC(struct list_offset) offsets[SIDES];
	VEC(struct call_run) windows[SIDES];
	VEC(struct cell) cells;
};

void lookahead_deinit(struct lookahead *lookahead);

/* Whether one head stands in for some calls of the other, a longer run that then goes on. */
bool resync_interrupts_run(struct lookahead *lookahead, const struct runs runs[SIDES]);

/* The distance to where the lists agree again for many runs, or both end. If that is not within
 * reach, the distance at which to look again. */
struct gap resync_find_anchor(struct lookahead *lookahead, const struct runs runs[SIDES]);

/* Aligns the start of a gap, and leaves in it the runs to pass over, which have no partner.
 * Returns whether the runs after those are a pair: calls of the same function. */
bool resync_find_pair(struct lookahead *lookahead, const struct runs runs[SIDES], struct gap *gap);
