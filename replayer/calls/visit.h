/* Goes through the calls of a thread in the order that they began, a repeat as one. */
#pragma once

#include "replayer/calls/tree.h"

struct visit {
	struct call call; /* its detail is there only on the way in */
	uint64_t repeat;
	uint64_t times;	      /* its repeat, times that of every call around it */
	size_t depth;	      /* 1 for a root */
	uint64_t mark;	      /* the visitor's own, kept from the way in to the way out */
	uint64_t parent_mark; /* 0 for a root */
};

struct visitor {
	void (*enter)(void *context, struct visit *visit);
	void (*leave)(void *context, const struct visit *visit); /* or NULL */
	void *context;
	const int *error; /* or NULL; the walk stops once this is not 0 */
};

void visit_calls(const struct tree *tree, node_id list, const struct visitor *visitor);

/* How often each function was called, by function_id. The caller frees it. */
uint64_t *tree_count_calls(const struct tree *tree);

static inline uint64_t call_omitted(const struct call *call)
{
	return call->detail ? call->detail->omitted : 0;
}
