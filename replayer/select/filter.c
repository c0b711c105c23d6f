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

struct filter_frame {
	struct child from;
	size_t base; /* where the children of the nearest kept call start */
	bool kept;
	bool inside; /* it is kept, or lies in a call that is */
	struct yield yield;
};

struct filter {
	struct node_store *store;
	const uint8_t *choices;
	struct memo *memos; /* by a hash of the node; a newer one takes the place */
	struct store_walk walk;
	struct child_stack children;
	VEC(struct filter_frame) frames;
};

/* A node has different places inside and outside a kept call, as its fate may differ. */
static struct memo *memo_of(const struct filter *filter, node_id node, bool inside)
{
	return &filter->memos[((node * HASH_MULTIPLIER) >> (64 - MEMO_BITS)) ^ inside];
}

static void note_yield(struct filter *filter, struct child run)
{
	struct filter_frame *frame = vec_last(&filter->frames);
	struct yield *yield = &frame->yield;

	if (frame->kept || yield->mixed || !run.repeat)
		return;
	yield->mixed = yield->run.repeat && !store_equal(filter->store, yield->run.node, run.node);
	yield->run = (struct child){ run.node, count_add(yield->run.repeat, run.repeat) };
}

static void emit(struct filter *filter, struct child run, uint64_t times)
{
	run.repeat = count_times(run.repeat, times);
	if (run.repeat)
		store_append(filter->store, &filter->children, vec_last(&filter->frames)->base,
			     run.node, run.repeat);
	note_yield(filter, run);
}

static void enter(struct filter *filter, struct child child)
{
	const struct filter_frame parent = *vec_last(&filter->frames);
	const struct memo *memo = memo_of(filter, child.node, parent.inside);

	if (memo->from == child.node) {
		emit(filter, memo->to, child.repeat);
		return;
	}

	bool kept = filter->choices[store_call(filter->store, child.node).function] &
		    (parent.inside ? CHOICE_INNER : CHOICE_ROOT);

	vec_push(&filter->frames,
		 (struct filter_frame){ .from = child,
					.base = kept ? filter->children.count : parent.base,
					.kept = kept,
					.inside = kept || parent.inside });
	store_walk_enter(&filter->walk, child.node);
}

static void leave(struct filter *filter)
{
	struct filter_frame frame = filter->frames.items[--filter->frames.count];
	struct filter_frame *parent = vec_last(&filter->frames);
	struct child run = frame.yield.run;
	uint64_t due = frame.from.repeat;

	if (frame.kept) {
		struct call call = store_call(filter->store, frame.from.node);

		run.node = store_close(filter->store, &filter->children, frame.base, &call);
		run.repeat = 1;
	} else if (!frame.yield.mixed) {
		note_yield(filter, run); /* the first round is on the stack already */
		due--;
	} else {
		parent->yield.mixed = true;
		if (due > 1) {
			frame.from.repeat = 1;
			vec_push(&filter->frames, frame);
			store_walk_repeat(&filter->walk, frame.from.node, due - 1);
		}
		return;
	}
	*memo_of(filter, frame.from.node, parent->inside) = (struct memo){ frame.from.node, run };
	emit(filter, run, due);
}

static node_id filter_list(struct filter *filter, node_id list)
{
	struct child child;

	filter->frames.count = 0;
	vec_push(&filter->frames, (struct filter_frame){ .kept = true });
	store_walk_enter(&filter->walk, list);
	for (;;) {
		if (store_walk_next(filter->store, &filter->walk, &child))
			enter(filter, child);
		else if (filter->frames.count > 1)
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
	vec_free(&filter.frames);
}
