/* Goes through the calls of a thread in the order that they began, a repeat as one. */
#pragma once

#include "common/base/output.h"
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
	const struct output *out; /* or NULL; the walk stops once it has failed */
};

void visit_calls(const struct tree *tree, node_id list, const struct visitor *visitor);

/* How often each function was called, by function_id. The caller frees it. */
uint64_t *tree_count_calls(const struct tree *tree);

/* A text for each function, made on first need. */
struct labels {
	const struct function_table *functions;
	char *(*make)(const struct function *function);
	char **texts;
};

void labels_init(struct labels *labels, const struct function_table *functions,
		 char *(*make)(const struct function *function));
void labels_deinit(struct labels *labels);
const char *labels_get(struct labels *labels, function_id id);

static inline uint64_t call_omitted(const struct call *call)
{
	return call->detail ? call->detail->omitted : 0;
}
