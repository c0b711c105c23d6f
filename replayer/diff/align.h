/* Walks two trees in step, and finds where they differ. */
#pragma once

#include "replayer/diff/view.h"

enum change {
	CHANGE_REPLACED,
	CHANGE_ONLY_A,
	CHANGE_ONLY_B,
	CHANGE_REPEAT,
	CHANGE_RESULT,
};

enum {
	UNIQUE_MAX = 3
};

/* A position in a pair of lists: how many shown calls come before it in each. */
struct list_position {
	uint64_t index[SIDES];
};

struct difference {
	enum change change;
	const char *thread;
	const node_id *path;		   /* the enclosing calls in A, outermost first */
	const struct list_position *steps; /* where each of those is in its list */
	size_t depth;
	struct list_position at;
	const struct tree_thread *threads[SIDES]; /* NULL where a tree lacks it */
	/* The first call on each side, whose node is 0 if there is none. A result with neither is
	 * the program's exit. */
	struct child calls[SIDES];
	uint64_t block[SIDES]; /* how many calls in a row differ, with those; else 0 */
	/* The first functions in or under those calls that the other run never calls, apart from
	 * that of the first call; then zeros. */
	function_id unique[SIDES][UNIQUE_MAX];
	uint64_t times; /* how often it happened, through repeats of the calls around it */
	uint64_t
		likeness; /* equal for the same change to the same functions under the same calls */
	uint64_t position; /* of the first difference: how many shown calls came before it */
};

/* Returns whether to go on. The difference lasts for the call. */
typedef bool difference_fn(void *context, const struct difference *difference);

/* Visits the differences, thread by thread, in the order in which they happened. What one tree has
 * beyond the point where the other was cut, or breaks off, is not a difference. */
void align_views(struct view views[SIDES], difference_fn *visit, void *context);

/* Whether both trees say how the program ended, and disagree. */
bool align_exits_differ(const struct view views[SIDES]);
