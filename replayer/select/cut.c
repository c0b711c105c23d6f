/* Cuts a tree to a number of levels or of nodes, and counts what each cut leaves out. */
#include "replayer/calls/extent.h"
#include "replayer/select/node_budget.h"
#include "replayer/select/select.h"

enum {
	MEMO_BITS = 16,
	SHORT_LIST = 12,
	NODES_PER_CHILD = 3,
};

struct memo {
	node_id from, to;
	uint64_t room;
};

struct cut_level {
	struct child from;
	uint64_t room; /* in levels or nodes, for its children */
	size_t base, first_claim, next_claim;
	uint64_t position; /* of its next child */
	uint64_t omitted;
	bool after_gap;
};

struct cutter {
	struct node_store *store;
	struct extents *extents;
	bool by_nodes;
	struct memo *memos; /* by a hash of the node and the room; a newer one replaces it */
	struct store_walk walk;
	struct child_stack children;
	VEC(struct cut_level) open;
	VEC(struct claim) claims; /* of the chosen children of every level */
};

static struct memo *memo_of(const struct cutter *cutter, node_id node, uint64_t room)
{
	return &cutter->memos[((node + room) * HASH_MULTIPLIER) >> (64 - MEMO_BITS)];
}

/* A long list leaves room for the `below` nodes under its members, or it would hide them all. */
static uint64_t children_to_show(uint64_t room, uint64_t below)
{
	uint64_t fair = MAX(room / NODES_PER_CHILD, MIN(room, SHORT_LIST));

	return below < room - fair ? room - below : fair;
}

/* Chooses the children to show, and how many nodes each may have. */
static void add_claims(struct cutter *cutter, node_id parent, uint64_t room)
{
	size_t first = cutter->claims.count;
	struct shortlist list = { 0 };
	uint64_t below = 0;
	struct child child;

	store_walk_enter(&cutter->walk, parent);
	while (store_walk_next(cutter->store, &cutter->walk, &child)) {
		uint64_t nodes = extent_of_call(cutter->extents, child.node).nodes;

		shortlist_count(&list, nodes);
		below = count_add(below, nodes - 1);
	}
	shortlist_limit(&list, children_to_show(room, below));
	store_walk_enter(&cutter->walk, parent);
	for (uint64_t position = 0; store_walk_next(cutter->store, &cutter->walk, &child);
	     position++) {
		uint64_t nodes = extent_of_call(cutter->extents, child.node).nodes;

		if (shortlist_takes(&list, nodes))
			vec_push(&cutter->claims,
				 (struct claim){ .position = position, .wanted = nodes });
	}
	if (cutter->claims.count > first)
		share_out(cutter->claims.items + first, cutter->claims.count - first, room);
}

static void enter(struct cutter *cutter, struct child from, uint64_t room)
{
	vec_push(&cutter->open, (struct cut_level){ .from = from,
						    .room = room,
						    .base = cutter->children.count,
						    .first_claim = cutter->claims.count,
						    .next_claim = cutter->claims.count });
	if (cutter->by_nodes && room)
		add_claims(cutter, from.node, room);
	store_walk_enter(&cutter->walk, from.node);
}

static void omit(struct cutter *cutter, struct child child)
{
	struct cut_level *level = vec_last(&cutter->open);
	uint64_t calls = extent_of_call(cutter->extents, child.node).calls;

	level->omitted = count_add(level->omitted, count_times(calls, child.repeat));
	level->after_gap = true;
}

static void emit(struct cutter *cutter, node_id node, uint64_t repeat)
{
	struct cut_level *level = vec_last(&cutter->open);

	/* Equal calls around a gap would fold into a repeat, so the second is omitted too. */
	if (level->after_gap && cutter->children.count > level->base &&
	    store_equal(cutter->store, vec_last(&cutter->children)->node, node)) {
		omit(cutter, (struct child){ node, repeat });
		return;
	}
	level->after_gap = false;
	store_append(cutter->store, &cutter->children, level->base, node, repeat);
}

static uint64_t room_of_next_child(struct cutter *cutter)
{
	struct cut_level *level = vec_last(&cutter->open);
	uint64_t position = level->position++;

	if (!cutter->by_nodes)
		return level->room;
	if (level->next_claim == cutter->claims.count ||
	    cutter->claims.items[level->next_claim].position != position)
		return 0;
	return cutter->claims.items[level->next_claim++].granted;
}

static void visit(struct cutter *cutter, struct child child)
{
	uint64_t room = room_of_next_child(cutter);

	if (!room) {
		omit(cutter, child);
		return;
	}

	struct extent extent = extent_of_call(cutter->extents, child.node);
	const struct memo *memo = memo_of(cutter, child.node, room - 1);

	if ((cutter->by_nodes ? extent.nodes : extent.levels) <= room)
		emit(cutter, child.node, child.repeat);
	else if (memo->from == child.node && memo->room == room - 1)
		emit(cutter, memo->to, child.repeat);
	else
		enter(cutter, child, room - 1);
}

static void close_call(struct cutter *cutter, const struct cut_level *level)
{
	struct call call = store_call(cutter->store, level->from.node);
	struct call_detail detail = call.detail ? *call.detail : (struct call_detail){ 0 };

	detail.omitted = count_add(detail.omitted, level->omitted);
	call.detail = &detail;

	node_id node = store_close(cutter->store, &cutter->children, level->base, &call);

	*memo_of(cutter, level->from.node, level->room) =
		(struct memo){ level->from.node, node, level->room };
	emit(cutter, node, level->from.repeat);
}

static void cut_thread(struct cutter *cutter, struct tree_thread *thread, uint64_t room)
{
	struct child child;

	enter(cutter, (struct child){ thread->calls, 1 }, room);
	for (;;) {
		while (store_walk_next(cutter->store, &cutter->walk, &child))
			visit(cutter, child);

		struct cut_level level = cutter->open.items[--cutter->open.count];

		cutter->claims.count = level.first_claim;
		if (!cutter->open.count) {
			thread->calls = store_close_list(cutter->store, &cutter->children, 0);
			thread->omitted = count_add(thread->omitted, level.omitted);
			return;
		}
		close_call(cutter, &level);
	}
}

static void cut_threads(struct tree *tree, struct extents *extents, bool by_nodes, uint64_t room)
{
	struct cutter cutter = { .store = tree->store,
				 .extents = extents,
				 .by_nodes = by_nodes,
				 .memos = xcalloc(1 << MEMO_BITS, sizeof *cutter.memos) };
	struct tree_thread *threads = tree->threads.items;
	size_t count = tree->threads.count;
	AUTO_FREE struct claim *claims = xcalloc(count, sizeof *claims);

	if (by_nodes) {
		for (size_t i = 0; i < count; i++)
			claims[i].wanted = extent_below(extents, threads[i].calls).nodes;
		share_out(claims, count, room);
	}
	for (size_t i = 0; i < count; i++)
		cut_thread(&cutter, &threads[i], by_nodes ? claims[i].granted : room);
	free(cutter.memos);
	vec_free(&cutter.walk);
	vec_free(&cutter.children);
	vec_free(&cutter.open);
	vec_free(&cutter.claims);
}

void tree_cut(struct tree *tree, uint64_t depth, uint64_t max_nodes)
{
	struct extents extents;

	extents_init(&extents, tree->store);
	if (depth)
		cut_threads(tree, &extents, false, depth);
	if (max_nodes)
		cut_threads(tree, &extents, true, max_nodes);
	extents_deinit(&extents);
}
