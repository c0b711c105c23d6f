/* Drops calls from a tree by their function. The children of a dropped call move up. */
#include "replayer/select/select.h"

enum {
	MEMO_BITS = 18
};

/* What a call became: nothing, one node repeated, or a mixture. */
struct yield {
	struct child run; /* its repeat is 0 for nothing */
	bool mixed;
};

/* Mixtures are not remembered: copying one costs about as much as making it again. */
struct memo {
	node_id from;
	struct child to;
};

struct filter_level {
	struct child from;
	size_t base; /* where the children of the nearest kept call start */
	bool kept;
	bool inside; /* it is kept, or lies in a call that is */
	struct yield yield;
};

struct filter {
	struct node_store *store;
	const uint8_t *choices;
	struct memo *memos; /* by a hash of the node; a newer one replaces it */
	struct store_walk walk;
	struct child_stack children;
	VEC(struct filter_level) open;
};

/* A node has one memo inside a kept call and another outside, as the result may differ. */
static struct memo *memo_of(const struct filter *filter, node_id node, bool inside)
{
	return &filter->memos[((node * HASH_MULTIPLIER) >> (64 - MEMO_BITS)) ^ inside];
}

static void note_yield(struct filter *filter, struct child run)
{
	struct filter_level *level = vec_last(&filter->open);
	struct yield *yield = &level->yield;

	if (level->kept || yield->mixed || !run.repeat)
		return;
	yield->mixed = yield->run.repeat && !store_equal(filter->store, yield->run.node, run.node);
	yield->run = (struct child){ run.node, count_add(yield->run.repeat, run.repeat) };
}

static void emit(struct filter *filter, struct child run, uint64_t times)
{
	run.repeat = count_times(run.repeat, times);
	if (run.repeat)
		store_append(filter->store, &filter->children, vec_last(&filter->open)->base,
			     run.node, run.repeat);
	note_yield(filter, run);
}

static void enter(struct filter *filter, struct child child)
{
	const struct filter_level parent = *vec_last(&filter->open);
	const struct memo *memo = memo_of(filter, child.node, parent.inside);

	if (memo->from == child.node) {
		emit(filter, memo->to, child.repeat);
		return;
	}

	bool kept = filter->choices[store_call(filter->store, child.node).function] &
		    (parent.inside ? CHOICE_INNER : CHOICE_ROOT);

	vec_push(&filter->open,
		 (struct filter_level){ .from = child,
					.base = kept ? filter->children.count : parent.base,
					.kept = kept,
					.inside = kept || parent.inside });
	store_walk_enter(&filter->walk, child.node);
}

static void leave(struct filter *filter)
{
	struct filter_level level = filter->open.items[--filter->open.count];
	struct filter_level *parent = vec_last(&filter->open);
	struct child run = level.yield.run;
	uint64_t due = level.from.repeat;

	if (level.kept) {
		struct call call = store_call(filter->store, level.from.node);

		run.node = store_close(filter->store, &filter->children, level.base, &call);
		run.repeat = 1;
	} else if (!level.yield.mixed) {
		note_yield(filter, run); /* the first round is on the stack already */
		due--;
	} else {
		parent->yield.mixed = true;
		if (due > 1) {
			level.from.repeat = 1;
			vec_push(&filter->open, level);
			store_walk_repeat(&filter->walk, level.from.node, due - 1);
		}
		return;
	}
	*memo_of(filter, level.from.node, parent->inside) = (struct memo){ level.from.node, run };
	emit(filter, run, due);
}

static node_id filter_list(struct filter *filter, node_id list)
{
	struct child child;

	filter->open.count = 0;
	vec_push(&filter->open, (struct filter_level){ .kept = true });
	store_walk_enter(&filter->walk, list);
	for (;;) {
		if (store_walk_next(filter->store, &filter->walk, &child))
			enter(filter, child);
		else if (filter->open.count > 1)
			leave(filter);
		else
			return store_close_list(filter->store, &filter->children, 0);
	}
}

void tree_filter(struct tree *tree, const uint8_t *choices)
{
	struct filter filter = { .store = tree->store,
				 .choices = choices,
				 .memos = xcalloc(1 << MEMO_BITS, sizeof *filter.memos) };

	vec_each(thread, &tree->threads)
		thread->calls = filter_list(&filter, thread->calls);
	free(filter.memos);
	vec_free(&filter.walk);
	vec_free(&filter.children);
	vec_free(&filter.open);
}
