/* How large a subtree is. Each node is measured once, and its note says where the result is. */
#include "replayer/calls/extent.h"

#define EXTENT_WINDOW MIB(32)

void extents_init(struct extents *extents, struct node_store *store)
{
	*extents = (struct extents){ .store = store };
	spool_init(&extents->spool, EXTENT_WINDOW);
}

void extents_deinit(struct extents *extents)
{
	spool_deinit(&extents->spool);
	vec_free(&extents->walk);
	vec_free(&extents->open);
}

static struct extent finish_call(struct extents *extents, node_id node, struct extent below)
{
	struct call call = store_call(extents->store, node);
	uint64_t own = count_add(!call.inherited, call.detail ? call.detail->omitted : 0);
	struct extent extent = { count_add(below.nodes, 1), count_add(below.calls, own),
				 below.levels + 1 };
	uint64_t offset;

	if (store_takes_note(node)) {
		*(struct extent *)spool_append(&extents->spool, sizeof extent, &offset) = extent;
		store_set_note(extents->store, node, offset);
	}
	return extent;
}

/* False if its children have yet to be measured. */
static bool look_up(struct extents *extents, node_id node, struct extent *extent)
{
	uint64_t offset = store_note(extents->store, node);

	if (offset)
		*extent = *(const struct extent *)spool_at(&extents->spool, offset);
	else if (!store_takes_note(node))
		*extent = finish_call(extents, node, (struct extent){ 0 });
	else
		return false;
	return true;
}

static void add_child(struct extent *sum, struct extent child, uint64_t repeat)
{
	sum->nodes = count_add(sum->nodes, child.nodes);
	sum->calls = count_add(sum->calls, count_times(child.calls, repeat));
	sum->levels = MAX(sum->levels, child.levels);
}

static void enter(struct extents *extents, struct child call)
{
	vec_push(&extents->open, (struct extent_level){ .call = call });
	store_walk_enter(&extents->walk, call.node);
}

struct extent extent_below(struct extents *extents, node_id node)
{
	struct child child;
	struct extent extent;

	enter(extents, (struct child){ node, 1 });
	for (;;) {
		if (!store_walk_next(extents->store, &extents->walk, &child)) {
			struct extent_level level = extents->open.items[--extents->open.count];

			if (!extents->open.count)
				return level.below;
			child = level.call;
			extent = finish_call(extents, child.node, level.below);
		} else if (!look_up(extents, child.node, &extent)) {
			enter(extents, child);
			continue;
		}
		add_child(&vec_last(&extents->open)->below, extent, child.repeat);
	}
}

struct extent extent_of_call(struct extents *extents, node_id call)
{
	struct extent extent;

	if (look_up(extents, call, &extent))
		return extent;
	return finish_call(extents, call, extent_below(extents, call));
}
