/* The shown children of one call, as runs of calls that have the same key.
 *
 * Runs are as long as they can be, so they do not depend on how a file folded its calls. */
#pragma once

#include "replayer/diff/view.h"

struct call_run {
	node_id node;	 /* the first of its calls */
	uint64_t repeat; /* 0 past the end of the list */
	uint64_t key, label;
	uint64_t weight; /* the shown calls in one of them, itself included */
};

/* Cursors share a walk, of which each uses the top: only the newest one may be moved. */
struct runs {
	struct view *view;
	struct store_walk *walk;
	size_t base;
	enum role role, inner_role; /* of the call, and of the hidden call that the walk is in */
	struct call_run head;
	struct call_run ahead; /* the start of the run after it */
	uint64_t index;	       /* how many runs came before the head */
	uint64_t passed;       /* calls, before the head */
	uint64_t left;	       /* calls, from the head on */
};

/* `summary` is that of `node`, a call or a thread's list. */
void runs_open(struct runs *runs, struct view *view, struct store_walk *walk, node_id node,
	       const struct summary *summary);
void runs_close(struct runs *runs);

/* Passes `count` calls of the head, which has at least that many. */
void runs_take(struct runs *runs, uint64_t count);

/* Passes the whole head. */
void runs_next(struct runs *runs);

/* A copy for looking ahead. It takes over `scratch`, and need not be closed. */
struct runs runs_fork(const struct runs *runs, struct store_walk *scratch);
