/* Keeps drafts in linked lists, with the runs of finished nodes between them. */
#include "replayer/build/source/drafts.h"

void drafts_deinit(struct drafts *drafts)
{
	vec_each(draft, &drafts->spare) {
		vec_free(&(*draft)->leading);
		vec_free(&(*draft)->following);
		free(*draft);
	}
	vec_free(&drafts->spare);
	vec_free(&drafts->walk);
	map_deinit(&drafts->by_key);
}

static void link_last(struct draft *draft)
{
	struct draft *parent = draft->parent;

	draft->previous = parent->last;
	draft->next = NULL;
	*(parent->last ? &parent->last->next : &parent->first) = draft;
	parent->last = draft;
}

struct draft *drafts_open(struct drafts *drafts, struct draft *parent, uint64_t key)
{
	struct draft *draft = drafts->spare.count ? drafts->spare.items[--drafts->spare.count]
						  : xcalloc(1, sizeof *draft);

	*draft = (struct draft){ .parent = parent,
				 .leading = draft->leading,
				 .following = draft->following,
				 .key = key };
	if (parent)
		link_last(draft);
	if (key)
		map_set_pointer(&drafts->by_key, key, draft);
	return draft;
}

static void release(struct drafts *drafts, struct draft *draft)
{
	if (draft->key)
		map_set(&drafts->by_key, draft->key, 0);
	free(draft->keys);
	vec_push(&drafts->spare, draft);
}

void drafts_append(struct drafts *drafts, struct draft *parent, struct child child)
{
	store_append(drafts->store, parent->last ? &parent->last->following : &parent->leading, 0,
		     child.node, child.repeat);
}

static void move_run(struct drafts *drafts, struct child_stack *to, struct child_stack *from)
{
	struct child child;

	if (!store_has_pieces(from, 0)) {
		vec_each(item, from)
			store_append(drafts->store, to, 0, item->node, item->repeat);
		from->count = 0;
		return;
	}
	store_walk_enter(&drafts->walk, store_close_list(drafts->store, from, 0));
	while (store_walk_next(drafts->store, &drafts->walk, &child))
		store_append(drafts->store, to, 0, child.node, child.repeat);
}

static struct child_stack *run_before(struct draft *draft)
{
	return draft->previous ? &draft->previous->following : &draft->parent->leading;
}

static void unlink_draft(struct drafts *drafts, struct draft *draft)
{
	move_run(drafts, run_before(draft), &draft->following);
	*(draft->previous ? &draft->previous->next : &draft->parent->first) = draft->next;
	*(draft->next ? &draft->next->previous : &draft->parent->last) = draft->previous;
}

void drafts_move_to_end(struct drafts *drafts, struct draft *draft)
{
	unlink_draft(drafts, draft);
	link_last(draft);
}

void drafts_adopt_leading(struct drafts *drafts, struct draft *draft)
{
	move_run(drafts, &draft->leading, &draft->parent->leading);
}

/* NOLINTNEXTLINE(misc-no-recursion): it goes as deep as inlining does */
static void finish_children(struct drafts *drafts, struct draft *draft)
{
	while (draft->first)
		drafts_finish(drafts, draft->first, 1);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void drafts_finish(struct drafts *drafts, struct draft *draft, uint64_t repeat)
{
	const struct call_detail detail = { .values = draft->keys };
	struct call call = draft->call;

	finish_children(drafts, draft);
	call.detail = draft->keys ? &detail : NULL;
	store_append(drafts->store, run_before(draft), 0,
		     store_close(drafts->store, &draft->leading, 0, &call), repeat);
	unlink_draft(drafts, draft);
	release(drafts, draft);
}

node_id drafts_finish_root(struct drafts *drafts, struct draft *draft, const struct call *call)
{
	finish_children(drafts, draft);

	const node_id node = call ? store_close(drafts->store, &draft->leading, 0, call)
				  : store_close_list(drafts->store, &draft->leading, 0);

	release(drafts, draft);
	return node;
}
