/* Reads the inlined instances of a function, and finds which of them has each address. */
#include "common/symbols/inlined.h"

#include <dwarf.h>

#include "common/base/macros.h"

enum {
	MAX_NESTING = 2 * MAX_INLINED_DEPTH, /* with blocks */
	MAX_EDGES = 1 << 20,
};

struct reader {
	struct inlined_tree *tree;
	struct source_names *names;
	struct dwarf_unit *unit;
	uint64_t start;
	const char *name; /* the function's own */
};

static int compare_pieces(const void *a, const void *b)
{
	const struct span *left = &((const struct inlined_piece *)a)->code;
	const struct span *right = &((const struct inlined_piece *)b)->code;

	return (left->start > right->start) - (left->start < right->start);
}

static void join_pieces(struct inlined *inlined)
{
	struct inlined_piece *pieces = inlined->pieces.items;
	size_t last = 0;

	if (!inlined->pieces.count)
		return;
	qsort(pieces, inlined->pieces.count, sizeof *pieces, compare_pieces);
	for (size_t i = 1; i < inlined->pieces.count; i++)
		if (pieces[i].code.start <= pieces[last].code.end)
			pieces[last].code.end = MAX(pieces[last].code.end, pieces[i].code.end);
		else
			pieces[++last] = pieces[i];
	inlined->pieces.count = last + 1;
}

/* gcc gives an empty range to a statement that has no instruction in its place. */
static void read_pieces(struct inlined_tree *tree, struct inlined *inlined)
{
	struct span code;
	Dwarf_Addr base;

	for (ptrdiff_t offset = 0;
	     tree->edges.count < MAX_EDGES &&
	     (offset = dwarf_ranges(&inlined->die, offset, &base, &code.start, &code.end)) > 0;) {
		address_list_add(&tree->edges, code.start, tree->all.count);
		if (code.start >= code.end)
			continue;
		address_list_add(&tree->edges, code.end, tree->all.count);
		vec_push(&inlined->pieces, (struct inlined_piece){ code, NULL });
	}
	join_pieces(inlined);
}

static void read_entry(struct inlined_tree *tree, struct inlined *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	const uint64_t lowest = inlined->pieces.count ? inlined->pieces.items[0].code.start : 0;

	inlined->entry = lowest;
	if (!dwarf_attr(&inlined->die, DW_AT_entry_pc, &attribute))
		return;
	if (dwarf_formaddr(&attribute, &inlined->entry) != 0) {
		if (dwarf_formudata(&attribute, &number) != 0)
			return;
		inlined->entry = lowest + number;
	}
	inlined->marks_entry = true;
	if (!dwarf_formudata(dwarf_attr(&inlined->die, DW_AT_GNU_entry_view, &attribute), &number))
		inlined->entry_view = (uint32_t)number;
	address_list_add(&tree->edges, inlined->entry, tree->all.count);
}

/* gcc splits a function in two, and may then inline the rest into the beginning. That "call" is
 * from the place of the definition. */
static bool is_rest_of_parent(const struct reader *reader, const struct inlined *inlined)
{
	const struct inlined *parent = inlined->parent;

	return inlined->name == (parent ? parent->name : reader->name) &&
	       (!inlined->call.file || position_equal(inlined->call, inlined->definition));
}

/* Returns the instance that the entry's children lie in. */
static const struct inlined *add_instance(struct reader *reader, Dwarf_Die *die,
					  const struct inlined *parent)
{
	struct inlined inlined = {
		.parent = parent,
		.depth = parent ? parent->depth + 1 : 1,
		.name = source_names_function(reader->names, die),
		.definition = source_names_definition(reader->names, reader->unit, die),
		.call = source_names_call(reader->names, reader->unit, die),
		.die = *die,
		.unit = reader->unit,
		.function = reader->start,
	};

	if (inlined.depth > MAX_INLINED_DEPTH || is_rest_of_parent(reader, &inlined))
		return parent;
	read_pieces(reader->tree, &inlined);
	read_entry(reader->tree, &inlined);
	vec_push(&reader->tree->all, xmemdup(&inlined, sizeof inlined));
	return *vec_last(&reader->tree->all);
}

static bool may_hold_instances(int tag)
{
	return tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static void read_instances(struct reader *reader, Dwarf_Die *function)
{
	struct level {
		Dwarf_Die die;
		const struct inlined *parent;
	} path[MAX_NESTING];
	Dwarf_Off latest = 0;
	size_t depth = 0;

	path[0].parent = NULL;
	if (dwarf_child(function, &path[0].die) != 0)
		return;
	/* Offsets only grow, unless the links between siblings are damaged. */
	while (dwarf_dieoffset(&path[depth].die) > latest) {
		Dwarf_Die *die = &path[depth].die;
		const struct inlined *parent = path[depth].parent;
		const int tag = dwarf_tag(die);

		latest = dwarf_dieoffset(die);
		if (tag == DW_TAG_inlined_subroutine)
			parent = add_instance(reader, die, parent);
		if (may_hold_instances(tag) && depth + 1 < MAX_NESTING &&
		    dwarf_child(die, &path[depth + 1].die) == 0) {
			path[++depth].parent = parent;
			continue;
		}
		while (dwarf_siblingof(&path[depth].die, &path[depth].die) != 0)
			if (!depth--)
				return;
	}
}

/* Each instance paints over its parent. Only instances that overlap could exhaust the budget. */
static void find_innermost(struct inlined_tree *tree)
{
	address_list *innermost = &tree->innermost;

	vec_each(edge, &tree->edges)
		if (!innermost->count || vec_last(innermost)->address != edge->address)
			address_list_add(innermost, edge->address, 0);

	size_t budget = innermost->count * MAX_INLINED_DEPTH;

	for (size_t i = 0; i < tree->all.count; i++)
		vec_each(piece, &tree->all.items[i]->pieces)
			for (size_t at = address_list_from(innermost, piece->code.start);
			     budget && innermost->items[at].address < piece->code.end;
			     at++, budget--)
				innermost->items[at].value = i + 1;
}

void inlined_tree_init(struct inlined_tree *tree, struct source_names *names,
		       struct dwarf_unit *unit, Dwarf_Die *function, uint64_t start)
{
	struct reader reader = { tree, names, unit, start, source_names_function(names, function) };

	*tree = (struct inlined_tree){ 0 };
	read_instances(&reader, function);
	address_list_sort(&tree->edges);
	find_innermost(tree);
}

void inlined_tree_deinit(struct inlined_tree *tree)
{
	vec_each(inlined, &tree->all) {
		vec_free(&(*inlined)->pieces);
		free(*inlined);
	}
	vec_free(&tree->all);
	vec_free(&tree->edges);
	vec_free(&tree->innermost);
}

const struct inlined *inlined_tree_at(const struct inlined_tree *tree, uint64_t address)
{
	const struct address_entry *edge = address_list_around(&tree->innermost, address, NULL);

	return edge && edge->value ? tree->all.items[edge->value - 1] : NULL;
}

static int compare_with_piece(const void *key, const void *member)
{
	const uint64_t *address = key;
	const struct span *span = &((const struct inlined_piece *)member)->code;

	return (*address >= span->end) - (*address < span->start);
}

const struct inlined_piece *inlined_piece_at(const struct inlined *inlined, uint64_t address)
{
	if (!inlined->pieces.count)
		return NULL;
	return bsearch(&address, inlined->pieces.items, inlined->pieces.count,
		       sizeof(struct inlined_piece), compare_with_piece);
}

bool inlined_is_within(const struct inlined *inner, const struct inlined *outer)
{
	while (inner && inner != outer)
		inner = inner->parent;
	return inner == outer;
}
