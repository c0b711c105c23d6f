/* The shown children of one call, as runs of calls that have the same key. */
#include "replayer/diff/runs.h"

#include "common/base/diag.h"

#include <string.h>

/* The children of a hidden call are gone through once for each of its repeats. */
#define UNFOLDED_MAX (UINT64_C(1) << 32)

static void enter_hidden(struct runs *runs, struct child child, const struct summary *summary)
{
	if (child.repeat > 1 && count_times(child.repeat, summary->children.length) > UNFOLDED_MAX)
		diag_fail("%s: %s repeats too often to be left out; use --all", runs->view->name,
			  view_function(runs->view, child.node)->name);
	runs->inner_role = summary->role;
	store_walk_repeat(runs->walk, child.node, child.repeat);
}

static void leave_hidden(struct runs *runs)
{
	size_t parent = store_walk_parent(runs->walk);

	runs->inner_role = parent == runs->base
				   ? runs->role
				   : view_summary(runs->view, runs->walk->items[parent].node)->role;
}

static struct call_run next_shown(struct runs *runs)
{
	struct child child;

	while (runs->walk->count > runs->base) {
		if (!store_walk_next(runs->view->tree->store, runs->walk, &child)) {
			if (runs->walk->count > runs->base)
				leave_hidden(runs);
			continue;
		}

		const struct summary *summary = view_summary(runs->view, child.node);
		enum noise noise = noise_of_call(runs->inner_role, summary->role);

		if (noise == NOISE_NONE)
			return (struct call_run){ child.node, child.repeat, summary->key,
						  summary->label,
						  count_add(summary->below.shown, 1) };
		if (!noise_takes_children(noise) && summary->children.length)
			enter_hidden(runs, child, summary);
	}
	return (struct call_run){ 0 };
}

static void load_head(struct runs *runs)
{
	runs->head = runs->ahead;
	for (;;) {
		runs->ahead = next_shown(runs);
		if (!runs->ahead.repeat || runs->ahead.key != runs->head.key)
			return;
		runs->head.repeat = count_add(runs->head.repeat, runs->ahead.repeat);
	}
}

void runs_open(struct runs *runs, struct view *view, struct store_walk *walk, node_id node,
	       const struct summary *summary)
{
	*runs = (struct runs){
		.view = view,
		.walk = walk,
		.base = walk->count,
		.role = summary->role,
		.inner_role = summary->role,
		.left = summary->children.length,
	};
	store_walk_enter(walk, node);
	runs->ahead = next_shown(runs);
	load_head(runs);
}

void runs_close(struct runs *runs)
{
	runs->walk->count = runs->base;
}

void runs_take(struct runs *runs, uint64_t count)
{
	runs->passed = count_add(runs->passed, count);
	runs->left -= MIN(count, runs->left);
	runs->head.repeat -= count;
	if (!runs->head.repeat) {
		runs->index++;
		load_head(runs);
	}
}

void runs_next(struct runs *runs)
{
	runs_take(runs, runs->head.repeat);
}

struct runs runs_fork(const struct runs *runs, struct store_walk *scratch)
{
	struct runs copy = *runs;
	size_t count = runs->walk->count - runs->base;

	vec_reserve(scratch, count + 1);
	memcpy(scratch->items, runs->walk->items + runs->base, count * sizeof *scratch->items);
	scratch->count = count;
	copy.walk = scratch;
	copy.base = 0;
	return copy;
}
