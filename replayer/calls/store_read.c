/* The node store: comparing nodes and walking through them. */
#include "common/base/diag.h"
#include "replayer/calls/store_layout.h"

#include <string.h>

bool store_equal(struct node_store *store, node_id a, node_id b)
{
	if (a == b || !node_may_equal(a, b))
		return a == b;

	struct content_hash first = node_hash(store, a);
	struct content_hash second = node_hash(store, b);

	return first.low == second.low && first.high == second.high;
}

uint64_t store_weight(struct node_store *store, node_id node)
{
	return node_has_record(node) ? node_record(store, node)->weight
				     : node_form(node) == FORM_LEAF;
}

static struct call call_of(function_id function, unsigned marks)
{
	return (struct call){
		.function = function,
		.end = marks & MARK_END,
		.tail = marks & MARK_TAIL,
		.inherited = marks & MARK_INHERITED,
	};
}

static const struct call_detail *copy_detail(struct node_store *store,
					     const struct detail_record *detail)
{
	store->detail = (struct call_detail){
		.path = detail->text == DETAIL_PATH ? store->path : NULL,
		.values = detail->text == DETAIL_VALUES ? store->path : NULL,
		.has_ret = detail->has_ret,
		.has_data = detail->has_data,
		.is_fresh = detail->is_fresh,
		.ret = detail->ret,
		.data = detail->data,
		.omitted = detail->omitted,
	};
	memcpy(store->path, detail->path, strlen(detail->path) + 1);
	return &store->detail;
}

struct call store_call(struct node_store *store, node_id node)
{
	if (node_form(node) == FORM_LEAF)
		return call_of((function_id)node_locator(node),
			       (unsigned)(node & TAG_MASK) >> FORM_BITS);
	ENSURE(node_form(node) == FORM_CALL);

	const struct node_record *record = node_record(store, node);
	struct call call = call_of(record->head.function, record->head.marks);

	if (record->head.marks & MARK_DETAIL)
		call.detail = copy_detail(store, node_detail(record));
	return call;
}

bool store_is_leaf(struct node_store *store, node_id node)
{
	return !node_has_record(node) || !node_record(store, node)->head.count;
}

uint64_t store_note(struct node_store *store, node_id node)
{
	return node_has_record(node) ? node_record(store, node)->note : 0;
}

void store_set_note(struct node_store *store, node_id node, uint64_t note)
{
	ENSURE(node_has_record(node));

	struct node_record *record = spool_edit(&store->spool, node_locator(node) * WORD_BYTES);

	record->note = note;
}

void store_walk_enter(struct store_walk *walk, node_id node)
{
	store_walk_repeat(walk, node, 1);
}

void store_walk_repeat(struct store_walk *walk, node_id node, uint64_t rounds)
{
	vec_push(walk, (struct walk_level){ .node = node, .rounds = rounds, .entered = true });
}

size_t store_walk_parent(const struct store_walk *walk)
{
	size_t at = walk->count - 1;

	while (!walk->items[at].entered)
		at--;
	return at;
}

static bool next_member(struct node_store *store, struct walk_level *level, struct child *member)
{
	if (node_form(level->node) == FORM_PROMISE)
		level->node = store->promises.items[node_locator(level->node)];
	if (!node_has_record(level->node))
		return false;

	const struct node_record *record = node_record(store, level->node);

	if (level->next == record->head.count) {
		if (--level->rounds == 0)
			return false;
		level->next = 0;
	}
	*member = record->children[level->next++];
	return true;
}

bool store_walk_next_member(struct node_store *store, struct store_walk *walk, struct child *child)
{
	if (next_member(store, vec_last(walk), child))
		return true;
	walk->count--;
	return false;
}

bool store_walk_next(struct node_store *store, struct store_walk *walk, struct child *child)
{
	for (;;) {
		if (!next_member(store, vec_last(walk), child)) {
			if (walk->items[--walk->count].entered)
				return false;
		} else if (node_is_call(child->node)) {
			return true;
		} else {
			vec_push(walk, (struct walk_level){ .node = child->node,
							    .rounds = child->repeat });
		}
	}
}
