/* Resolves markers: puts real calls and lines under their inlined calls, and keys on their lines.
 */
#include "replayer/build/source/markers.h"

#include "replayer/build/source/drafts.h"
#include "replayer/build/source/node_keys.h"

enum {
	MEMO_BITS = 18,
	LEVEL_SHIFT = 33, /* in the key of a draft, above an instance and a bit for lines */
};

struct memo {
	node_id from, to;
};

/* A real call whose children are being read. */
struct level {
	struct child from;
	struct draft *own;
	uint32_t selected; /* an instance */
	uint64_t calls;	   /* how many real ones it has made */
	bool splices;
};

struct resolver {
	const struct markers *markers;
	struct tree *tree;
	struct drafts drafts;
	struct memo *memos; /* by a hash of the node; a newer one replaces it */
	struct store_walk walk;
	VEC(struct level) levels;
};

static struct memo *memo_of(const struct resolver *resolver, node_id node)
{
	return &resolver->memos[(node * HASH_MULTIPLIER) >> (64 - MEMO_BITS)];
}

static uint64_t key_of(const struct resolver *resolver, uint32_t instance, bool is_line)
{
	return resolver->levels.count << LEVEL_SHIFT | (uint64_t)instance << 1 | is_line;
}

static struct draft *find_draft(const struct resolver *resolver, uint32_t instance, bool is_line)
{
	return map_get_pointer(&resolver->drafts.by_key, key_of(resolver, instance, is_line));
}

/* The call whose list gets what an instance does. */
static struct draft *holder_of(const struct resolver *resolver, uint32_t instance)
{
	for (; instance; instance = resolver->markers->instances.items[instance].parent)
		if (find_draft(resolver, instance, false))
			return find_draft(resolver, instance, false);
	return vec_last(&resolver->levels)->own;
}

/* Finishes the draft that has this place, and all but the last round of the leaf that takes it. */
static struct draft *replace_draft(struct resolver *resolver, struct draft *parent, uint64_t key,
				   struct child leaf, function_id function)
{
	struct draft *draft = map_get_pointer(&resolver->drafts.by_key, key);

	if (draft)
		drafts_finish(&resolver->drafts, draft, 1);
	for (uint64_t earlier = leaf.repeat - 1;; earlier = 0) {
		const struct call_detail *detail =
			store_call(resolver->tree->store, leaf.node).detail;

		draft = drafts_open(&resolver->drafts, parent, key);
		draft->call.function = function;
		draft->keys = node_keys_join(detail ? detail->values : NULL, NULL);
		draft->calls_before = vec_last(&resolver->levels)->calls;
		if (!earlier)
			return draft;
		drafts_finish(&resolver->drafts, draft, earlier);
	}
}

static void begin_inlined(struct resolver *resolver, struct marker marker, struct child leaf)
{
	const struct marked_instance instance = resolver->markers->instances.items[marker.instance];

	if (!instance.function)
		return;

	struct draft *draft =
		replace_draft(resolver, holder_of(resolver, instance.parent),
			      key_of(resolver, marker.instance, false), leaf, instance.function);

	if (marker.role != MARKER_INHERITS)
		return;
	draft->call.inherited = draft->has_calls = true;
	drafts_adopt_leading(&resolver->drafts, draft);
}

static void amend_line(struct resolver *resolver, const struct call *marker)
{
	struct draft *line = find_draft(resolver, vec_last(&resolver->levels)->selected, true);

	if (!line || !marker->detail)
		return;

	AUTO_FREE char *earlier = line->keys;

	line->keys = node_keys_join(earlier, marker->detail->values);
}

/* An inlined call ends as its last real call does, unless that is one that returned. */
static void note_call(struct resolver *resolver, uint8_t end)
{
	struct level *level = vec_last(&resolver->levels);

	for (struct draft *draft = holder_of(resolver, level->selected); draft->parent;
	     draft = draft->parent) {
		/* Only code that was moved out of it has run so far. */
		if (!draft->has_calls && draft->calls_before != level->calls)
			drafts_move_to_end(&resolver->drafts, draft);
		draft->has_calls = true;
		draft->call.end = end;
	}
	level->calls++;
}

static void add_call(struct resolver *resolver, struct child call)
{
	struct level *level = vec_last(&resolver->levels);
	struct node_store *store = resolver->tree->store;
	struct draft *holder = holder_of(resolver, level->selected);
	struct child child;

	if (holder->parent)
		note_call(resolver, store_call(store, call.node).end);
	else
		level->calls++;
	if (!level->splices) {
		drafts_append(&resolver->drafts, holder, call);
		return;
	}
	level->splices = false;
	store_walk_repeat(&resolver->walk, call.node, call.repeat);
	while (store_walk_next(store, &resolver->walk, &child))
		drafts_append(&resolver->drafts, holder, child);
}

static void take_leaf(struct resolver *resolver, struct child leaf)
{
	const struct markers *markers = resolver->markers;
	struct level *level = vec_last(&resolver->levels);
	const struct call call = store_call(resolver->tree->store, leaf.node);
	const struct marker marker = call.function < markers->by_function.count
					     ? markers->by_function.items[call.function]
					     : (struct marker){ .role = MARKER_NONE };

	switch (marker.role) {
	case MARKER_BEGINS:
	case MARKER_INHERITS:
		begin_inlined(resolver, marker, leaf);
		level->selected = marker.instance;
		break;
	case MARKER_SELECTS:
		level->selected = marker.instance;
		break;
	case MARKER_AMENDS:
		amend_line(resolver, &call);
		break;
	case MARKER_SPLICES:
		level->splices = true;
		return;
	default:
		if (functions_get(resolver->tree->functions, call.function)->kind != KIND_LINE)
			add_call(resolver, leaf);
		else
			replace_draft(resolver, holder_of(resolver, level->selected),
				      key_of(resolver, level->selected, true), leaf, call.function);
	}
	level->splices = false;
}

static void enter(struct resolver *resolver, struct child child)
{
	vec_push(&resolver->levels,
		 (struct level){ .from = child, .own = drafts_open(&resolver->drafts, NULL, 0) });
	store_walk_enter(&resolver->walk, child.node);
}

static void take_child(struct resolver *resolver, struct child child)
{
	const struct memo *memo = memo_of(resolver, child.node);

	if (memo->from == child.node)
		add_call(resolver, (struct child){ memo->to, child.repeat });
	else if (store_is_leaf(resolver->tree->store, child.node))
		take_leaf(resolver, child);
	else
		enter(resolver, child);
}

static void leave(struct resolver *resolver)
{
	const struct level level = *vec_last(&resolver->levels);
	const struct call call = store_call(resolver->tree->store, level.from.node);

	for (struct draft *draft = holder_of(resolver, level.selected);
	     draft->parent && call.end != END_RETURNED; draft = draft->parent)
		draft->call.end = call.end;

	const node_id node = drafts_finish_root(&resolver->drafts, level.own, &call);

	resolver->levels.count--;
	*memo_of(resolver, level.from.node) = (struct memo){ level.from.node, node };
	add_call(resolver, (struct child){ node, level.from.repeat });
}

static node_id resolve_list(struct resolver *resolver, node_id list)
{
	struct child child;

	resolver->levels.count = 0;
	enter(resolver, (struct child){ list, 1 });
	for (;;) {
		if (store_walk_next(resolver->tree->store, &resolver->walk, &child))
			take_child(resolver, child);
		else if (resolver->levels.count > 1)
			leave(resolver);
		else
			return drafts_finish_root(&resolver->drafts, resolver->levels.items->own,
						  NULL);
	}
}

void markers_resolve(const struct markers *markers, struct tree *tree)
{
	struct resolver resolver = { .markers = markers,
				     .tree = tree,
				     .drafts.store = tree->store,
				     .memos = xcalloc(1 << MEMO_BITS, sizeof *resolver.memos) };

	vec_each(thread, &tree->threads)
		thread->calls = resolve_list(&resolver, thread->calls);
	free(resolver.memos);
	drafts_deinit(&resolver.drafts);
	vec_free(&resolver.walk);
	vec_free(&resolver.levels);
}
