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

struct cut_frame {
	struct child from;
	uint64_t room; /* in levels or nodes, for its children */
	size_t base, first_claim, next_claim;
	uint64_t place; /* of its next child */
	uint64_t omitted;
	bool after_gap;
};

struct cutter {
	struct node_store *store;
	struct extents *extents;
	bool by_nodes;
	struct memo *memos; /* by a hash of the node and the room; a newer one takes the place */
	struct store_walk walk;
	struct child_stack children;
	VEC(struct cut_frame) frames;
	VEC(struct claim) claims; /* of the chosen children of every frame */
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
	for (uint64_t place = 0; store_walk_next(cutter->store, &cutter->walk, &child); place++) {
		uint64_t nodes = extent_of_call(cutter->extents, child.node).nodes;

		if (shortlist_takes(&list, nodes))
			vec_push(&cutter->claims,
				 (struct claim){ .place = place, .wanted = nodes });
	}
	if (cutter->claims.count > first)
		share_out(cutter->claims.items + first, cutter->claims.count - first, room);
}

static void enter(struct cutter *cutter, struct child from, uint64_t room)
{
	vec_push(&cutter->frames, (struct cut_frame){ .from = from,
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
	struct cut_frame *frame = vec_last(&cutter->frames);
	uint64_t calls = extent_of_call(cutter->extents, child.node).calls;

	frame->omitted = count_add(frame->omitted, count_times(calls, child.repeat));
	frame->after_gap = true;
}

static void emit(struct cutter *cutter, node_id node, uint64_t repeat)
{
	struct cut_frame *frame = vec_last(&cutter->frames);

	/* Folded into a repeat, the two would seem to have come in a row. */
	if (frame->after_gap && cutter->children.count > frame->base &&
	    store_equal(cutter->store, vec_last(&cutter->children)->node, node)) {
		omit(cutter, (struct child){ node, repeat });
		return;
	}
	frame->after_gap = false;
	store_append(cutter->store, &cutter->children, frame->base, node, repeat);
}

static uint64_t room_of_next_child(struct cutter *cutter)
{
	struct cut_frame *frame = vec_last(&cutter->frames);
	uint64_t place = frame->place++;

	if (!cutter->by_nodes)
		return frame->room;
	if (frame->next_claim == cutter->claims.count ||
	    cutter->claims.items[frame->next_claim].place != place)
		return 0;
	return cutter->claims.items[frame->next_claim++].granted;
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

static void close_call(struct cutter *cutter, const struct cut_frame *frame)
{
	struct call call = store_call(cutter->store, frame->from.node);
	struct call_detail detail = call.detail ? *call.detail : (struct call_detail){ 0 };

	detail.omitted = count_add(detail.omitted, frame->omitted);
	call.detail = &detail;

	node_id node = store_close(cutter->store, &cutter->children, frame->base, &call);

	*memo_of(cutter, frame->from.node, frame->room) =
		(struct memo){ frame->from.node, node, frame->room };
	emit(cutter, node, frame->from.repeat);
}

static void cut_thread(struct cutter *cutter, struct tree_thread *thread, uint64_t room)
{
	struct child child;

	enter(cutter, (struct child){ thread->calls, 1 }, room);
	for (;;) {
		while (store_walk_next(cutter->store, &cutter->walk, &child))
			visit(cutter, child);

		struct cut_frame frame = cutter->frames.items[--cutter->frames.count];

		cutter->claims.count = frame.first_claim;
		if (!cutter->frames.count) {
			thread->calls = store_close_list(cutter->store, &cutter->children, 0);
			thread->omitted = count_add(thread->omitted, frame.omitted);
			return;
		}
		close_call(cutter, &frame);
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
	vec_free(&cutter.frames);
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
