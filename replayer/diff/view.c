/* A tree as the diff sees it: summarises its calls from the leaves up. */
#include "replayer/diff/view.h"

#include "common/base/diag.h"
#include "replayer/diff/modules.h"

#include <errno.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define SUMMARY_WINDOW MIB(64)
#define BUFFER_SIZE_MIN 1024 /* the others are multiples of it */
#define PENDING_WINDOW MIB(1)
#define PIECE_BITS 12

/* A row's hash is a polynomial in ROW_BASE, modulo this Mersenne prime. */
#define ROW_PRIME_BITS 61
#define ROW_PRIME ((UINT64_C(1) << ROW_PRIME_BITS) - 1)
#define ROW_BASE UINT64_C(0x0b5ad4eceda1ce2b)
#define EMPTY_ROW ((struct row_hash){ .scale = 1 })

enum module_mark {
	MODULE_MAIN = 1,
	MODULE_CHANGED = 2,
};

struct function_view {
	uint64_t label;
	enum role role;
	enum call_kind kind;
	bool is_unique; /* the other tree does not have it */
	bool writes, reads_link;
	bool reads; /* even where it has no "data", having met the end of a file */
};

/* A node whose children are being summed. */
struct pending {
	struct child child;
	struct summary summary;
};

/* A long list is stored in pieces, which a loop repeats. Which of their calls are noise depends on
 * the caller. */
struct summed_piece {
	node_id node;
	unsigned caller; /* its role */
	struct summary summary;
};

static const char *const reading_calls[] = { "read", "readv", "pread64", "preadv", "preadv2" };

static uint64_t reduce(uint64_t value)
{
	value = (value & ROW_PRIME) + (value >> ROW_PRIME_BITS);
	return value >= ROW_PRIME ? value - ROW_PRIME : value;
}

static uint64_t multiply(uint64_t a, uint64_t b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return reduce(((uint64_t)product & ROW_PRIME) + (uint64_t)(product >> ROW_PRIME_BITS));
}

static struct row_hash row_join(struct row_hash a, struct row_hash b)
{
	return (struct row_hash){ reduce(multiply(a.value, b.scale) + b.value),
				  multiply(a.scale, b.scale), count_add(a.length, b.length) };
}

static void row_append(struct row_hash *row, struct row_hash part, uint64_t repeat)
{
	for (;; part = row_join(part, part)) {
		if (repeat & 1)
			*row = row_join(*row, part);
		repeat >>= 1;
		if (!repeat)
			return;
	}
}

static void add_times(uint64_t *total, uint64_t count, uint64_t repeat)
{
	*total = count_add(*total, count_times(count, repeat));
}

static void tally_add(struct tally *total, const struct tally *part, uint64_t repeat)
{
	add_times(&total->shown, part->shown, repeat);
	add_times(&total->reads, part->reads, repeat);
	add_times(&total->gaps, part->gaps, repeat);
	add_times(&total->omitted, part->omitted, repeat);
	for (size_t noise = 0; noise < NOISE_NONE; noise++)
		add_times(&total->hidden[noise], part->hidden[noise], repeat);
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

/* The "+0x4a30" that ends the name of code with no symbol, or NULL. */
static const char *unnamed_offset(const struct function *function)
{
	const char *plus = strrchr(function->name, '+');

	if (function->kind != KIND_NATIVE || !plus || strncmp(plus, "+0x", strlen("+0x")) != 0)
		return NULL;
	return strspn(plus, "+x0123456789abcdef") == strlen(plus) ? plus : NULL;
}

static uint64_t label_of(struct view *view, const struct function *function,
			 const struct map *marks)
{
	const char *in = function->in ? function->in : "";
	uint64_t mark = map_get(marks, hash_text(in, 0));
	const char *offset = unnamed_offset(function);
	const char *name = !offset ? function->name : mark & MODULE_CHANGED ? "+" : offset;
	uint64_t module = function->kind == KIND_PYTHON ? path_hash(view->paths, in)
			  : mark & MODULE_MAIN		? 0
							: hash_text(in, 0);

	/* Whether a call was inlined is the compiler's business. */
	return hash_text(name,
			 module + (function->kind == KIND_INLINED ? KIND_NATIVE : function->kind));
}

/* By the hash of each module's name. */
static struct map mark_modules(const struct tree *tree, const struct tree *other)
{
	struct map marks = { 0 };

	for (size_t i = 0; i < tree->modules.count; i++) {
		const struct tree_module *module = &tree->modules.items[i];
		const struct tree_module *twin = module_twin(tree, module, other);
		bool main = module_is_main(tree, module) || (twin && module_is_main(other, twin));
		uint64_t key = hash_text(module->name, 0);

		map_set(&marks, key,
			map_get(&marks, key) | (main ? MODULE_MAIN : 0) |
				(module_changed(tree, module, other) ? MODULE_CHANGED : 0));
	}
	return marks;
}

static struct map labels_of_other(struct view *view, const struct tree *other)
{
	struct map marks = mark_modules(other, view->tree), labels = { 0 };

	for (function_id id = 1; id < functions_limit(other->functions); id++)
		map_set(&labels, label_of(view, functions_get(other->functions, id), &marks), 1);
	map_deinit(&marks);
	return labels;
}

static void view_functions(struct view *view, const struct tree *other)
{
	const struct tree *tree = view->tree;
	struct map marks = mark_modules(tree, other), others = labels_of_other(view, other);

	view->functions = xcalloc(functions_limit(tree->functions), sizeof *view->functions);
	for (function_id id = 1; id < functions_limit(tree->functions); id++) {
		const struct function *function = functions_get(tree->functions, id);
		struct function_view *seen = &view->functions[id];

		seen->label = label_of(view, function, &marks);
		seen->role = noise_role(view->options, function);
		seen->kind = function->kind;
		seen->is_unique = !map_get(&others, seen->label);
		seen->writes = strcmp(function->name, "write") == 0;
		seen->reads_link = strcmp(function->name, "readlink") == 0;
		for (size_t i = 0; i < COUNT_OF(reading_calls); i++)
			seen->reads |= strcmp(function->name, reading_calls[i]) == 0;
	}
	map_deinit(&marks);
	map_deinit(&others);
}

static enum role role_of_call(const struct view *view, const struct call *call)
{
	const struct function_view *function = &view->functions[call->function];
	const struct call_detail *detail = call->detail;
	const int error = call_error(call);

	if (detail && detail->path && noise_ignores(view->options, detail->path))
		return ROLE_IGNORED;
	if (call->end != END_RETURNED)
		return function->role | ROLE_NOTABLE;
	if (!detail)
		return function->role;
	if ((function->reads && error) || (function->writes && detail->ret % BUFFER_SIZE_MIN))
		return function->role | ROLE_NOTABLE;
	if (function->reads_link && error == EINVAL &&
	    path_is_above_folder(view->paths, detail->path))
		return function->role | ROLE_WAY_TO_FOLDER;
	return function->role;
}

/* All but the children; `key` so far covers the call alone. */
static void begin_summary(struct view *view, node_id node, struct summary *summary)
{
	struct call call = store_call(view->tree->store, node);
	const struct function_view *function = &view->functions[call.function];
	const struct call_detail *detail = call.detail;
	const char *path = detail ? detail->path : NULL;
	int error = call_error(&call);
	uint64_t words[] = { function->label, call.end, (uint64_t)error,
			     path_hash(view->paths, path) };

	*summary = (struct summary){
		.label = function->label,
		.key = XXH3_64bits(words, sizeof words),
		.children = EMPTY_ROW,
		.below.omitted = detail ? detail->omitted : 0,
		.role = role_of_call(view, &call),
		.unique = function->is_unique ? call.function : 0,
		.is_read = path && (detail->has_data ||
				    (function->reads && detail->has_ret && detail->ret == 0)),
		.is_gap = function->kind == KIND_GAP,
	};
	if (path && detail->is_fresh)
		path_note_fresh(view->paths, path);
}

static void finish_summary(struct view *view, node_id node, struct summary *summary)
{
	uint64_t words[] = { summary->key, summary->children.value, summary->children.length };
	uint64_t offset;

	if (summary->children.length)
		summary->key = XXH3_64bits(words, sizeof words);
	memcpy(spool_append(&view->summaries, sizeof *summary, &offset), summary, sizeof *summary);
	store_set_note(view->tree->store, node, offset);
}

/* NULL if the node has children and was not summed yet. */
static const struct summary *known_summary(struct view *view, node_id node)
{
	if (store_is_leaf(view->tree->store, node)) {
		begin_summary(view, node, &view->leaf);
		return &view->leaf;
	}

	uint64_t note = store_note(view->tree->store, node);

	return note ? spool_at(&view->summaries, note) : NULL;
}

static void add_child(struct view *view, struct summary *parent, struct child child,
		      const struct summary *summary)
{
	enum noise noise = noise_of_call(parent->role, summary->role);
	struct tally *tally = &parent->below;

	if (noise_keeps_reads(noise))
		add_times(&tally->reads, count_add(summary->below.reads, summary->is_read),
			  child.repeat);
	if (noise_takes_children(noise)) {
		add_times(&tally->hidden[noise], store_weight(view->tree->store, child.node),
			  child.repeat);
		return;
	}
	tally_add(tally, &summary->below, child.repeat);
	parent->role |= summary->role & ROLE_NOTABLE;
	if (!parent->unique_below)
		parent->unique_below = noise == NOISE_NONE && summary->unique
					       ? summary->unique
					       : summary->unique_below;
	if (noise != NOISE_NONE) {
		add_times(&tally->hidden[noise], 1, child.repeat);
		row_append(&parent->children, summary->children, child.repeat);
		return;
	}
	add_times(&tally->shown, 1, child.repeat);
	add_times(&tally->reads, summary->is_read, child.repeat);
	add_times(&tally->gaps, summary->is_gap, child.repeat);
	row_append(&parent->children, (struct row_hash){ reduce(summary->key), ROW_BASE, 1 },
		   child.repeat);
}

static void add_piece(struct summary *parent, const struct summary *piece, uint64_t repeat)
{
	tally_add(&parent->below, &piece->below, repeat);
	row_append(&parent->children, piece->children, repeat);
	parent->role |= piece->role & ROLE_NOTABLE;
	if (!parent->unique_below)
		parent->unique_below = piece->unique_below;
}

static struct summed_piece *piece_slot(const struct view *view, node_id node)
{
	return &view->pieces[node * HASH_MULTIPLIER >> (64 - PIECE_BITS)];
}

/* Returns false if the member has to be entered. */
static bool add_known(struct view *view, struct summary *parent, struct child member)
{
	if (node_is_call(member.node)) {
		const struct summary *known = known_summary(view, member.node);

		if (known)
			add_child(view, parent, member, known);
		return known;
	}

	const struct summed_piece *piece = piece_slot(view, member.node);
	const bool is_known = piece->node == member.node &&
			      piece->caller == (parent->role & ~(unsigned)ROLE_NOTABLE);

	if (is_known)
		add_piece(parent, &piece->summary, member.repeat);
	return is_known;
}

static void add_finished(struct view *view, struct summary *parent, struct pending *done)
{
	const node_id node = done->child.node;

	if (node_is_call(node)) {
		finish_summary(view, node, &done->summary);
		add_child(view, parent, done->child, &done->summary);
	} else {
		*piece_slot(view, node) =
			(struct summed_piece){ node, parent->role & ~(unsigned)ROLE_NOTABLE,
					       done->summary };
		add_piece(parent, &done->summary, done->child.repeat);
	}
}

/* `outer` is an empty stack, for the calls and pieces around the one that is being summed. */
static struct summary summarise_list(struct view *view, node_id list, struct spool *outer)
{
	struct store_walk walk = { 0 };
	struct pending open = { .summary = { .children = EMPTY_ROW, .role = ROLE_PROGRAM } };
	struct child child;

	store_walk_enter(&walk, list);
	for (;;) {
		while (store_walk_next_member(view->tree->store, &walk, &child)) {
			if (add_known(view, &open.summary, child))
				continue;
			spool_push(outer, &open, sizeof open);
			open = (struct pending){ child,
						 { .children = EMPTY_ROW,
						   .role = open.summary.role &
							   ~(unsigned)ROLE_NOTABLE } };
			if (node_is_call(child.node))
				begin_summary(view, child.node, &open.summary);
			store_walk_enter(&walk, child.node);
		}
		if (!walk.count)
			break;

		struct pending done = open;

		spool_pop(outer, &open, sizeof open);
		add_finished(view, &open.summary, &done);
	}
	vec_free(&walk);
	return open.summary;
}

void view_init(struct view *view, const char *name, const struct tree *tree,
	       const struct tree *other, const struct noise_options *options,
	       struct path_rules *paths)
{
	struct spool outer;

	*view = (struct view){ .tree = tree, .name = name, .options = options, .paths = paths };
	spool_init(&view->summaries, SUMMARY_WINDOW);
	spool_init(&outer, PENDING_WINDOW);
	view_functions(view, other);
	view->pieces = xcalloc(1 << PIECE_BITS, sizeof *view->pieces);
	for (size_t i = 0; i < tree->threads.count; i++) {
		struct summary summary = summarise_list(view, tree->threads.items[i].calls, &outer);

		tally_add(&view->total, &summary.below, 1);
		add_times(&view->total.omitted, tree->threads.items[i].omitted, 1);
		vec_push(&view->threads, summary);
	}
	spool_deinit(&outer);
	free(view->pieces);
}

void view_deinit(struct view *view)
{
	free(view->functions);
	spool_deinit(&view->summaries);
	vec_free(&view->threads);
}

const struct summary *view_summary(struct view *view, node_id node)
{
	const struct summary *summary = known_summary(view, node);

	ENSURE(summary);
	return summary;
}

const struct function *view_function(const struct view *view, node_id node)
{
	return functions_get(view->tree->functions, store_call(view->tree->store, node).function);
}
