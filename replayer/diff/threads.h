/* Pairs the threads of two trees. */
#pragma once

#include "replayer/diff/view.h"

/* The threads of two trees, by their ids: A's in order, then those that only B has. */
struct thread_pairs {
	struct thread_pair {
		const struct tree_thread *threads[SIDES]; /* one may be NULL */
	} * items;
	size_t count, capacity;
};

/* Free the result with vec_free. */
struct thread_pairs threads_pair(const struct tree *a, const struct tree *b);
