/* Goes through the calls of a thread in the order that they began, a repeat as one. */
#include "replayer/calls/visit.h"

void visit_calls(const struct tree *tree, node_id list, const struct visitor *visitor)
{
	VEC(struct visit) open = { 0 };
	struct store_walk walk = { 0 };
	struct child child;

	vec_push(&open, (struct visit){ .times = 1 });
	store_walk_enter(&walk, list);
	while (open.count && !(visitor->error && *visitor->error)) {
		const struct visit *top = vec_last(&open);

		if (!store_walk_next(tree->store, &walk, &child)) {
			if (--open.count && visitor->leave)
				visitor->leave(visitor->context, top);
			continue;
		}

		struct visit visit = { .call = store_call(tree->store, child.node),
				       .repeat = child.repeat,
				       .times = count_times(top->times, child.repeat),
				       .depth = open.count,
				       .parent_mark = top->mark };

		visitor->enter(visitor->context, &visit);
		visit.call.detail = NULL;
		vec_push(&open, visit);
		store_walk_enter(&walk, child.node);
	}
	vec_free(&open);
	vec_free(&walk);
}

static void count_call(void *context, struct visit *visit)
{
	uint64_t *count = (uint64_t *)context + visit->call.function;

	if (!visit->call.inherited)
		*count = count_add(*count, visit->times);
}

uint64_t *tree_count_calls(const struct tree *tree)
{
	uint64_t *counts = xcalloc(functions_limit(tree->functions), sizeof *counts);
	const struct visitor visitor = { .enter = count_call, .context = counts };

	vec_each(thread, &tree->threads)
		visit_calls(tree, thread->calls, &visitor);
	return counts;
}
