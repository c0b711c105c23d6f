/* Makes the spots of a function from its rows of the line table and its inlined instances. */
#include "common/symbols/spots.h"

#include "common/base/macros.h"
#include "common/symbols/control_flow.h"
#include "common/symbols/module.h"
#include "common/symbols/piece_copies.h"
#include "common/symbols/row_owners.h"
#include "common/symbols/sources.h"

enum {
	MAX_PARTS = 4096,  /* of one function */
	IS_EDGE = 1 << 16, /* of an instance */
};

/* A range of the function's code, with the rows that start in it. */
struct part {
	struct span code;
	struct dwarf_unit *unit;
	const struct line_row *rows, *rows_end;
	const struct line_row *in_force; /* before the first of those, or NULL */
};

struct maker {
	struct function_spots *function;
	struct source_names *names;
	VEC(struct part) parts;
	struct row_owners owners;
	struct piece_copies copies;
	address_list marks; /* each has bits of enum flow_mark, or IS_EDGE; sorted */

	/* LLVM marks the end of a prologue, and calls a row a statement if its line differs from
	 * that of the row above. A jump can therefore come to a new line at any row. */
	bool is_from_llvm;
	bool follows_unowned;
	struct span prologue;
	const struct line_row *opening; /* gcc's row for the prologue, or NULL */
};

static int compare_parts(const void *a, const void *b)
{
	const struct part *left = a;
	const struct part *right = b;

	return (left->code.start > right->code.start) - (left->code.start < right->code.start);
}

static void add_part(struct maker *maker, struct module *module, struct span code)
{
	struct part part = { .code = code };
	const struct line_row *row = module_row_at(module, code.start, &part.unit);

	if (!row)
		return;

	const struct line_table *table = dwarf_unit_lines(part.unit);
	const size_t index = (size_t)(row - table->rows.items);
	const struct line_sequence *sequence;

	for (size_t i = 0; (sequence = line_table_next_at(table, code.start, &i));) {
		const struct line_row *first = &table->rows.items[sequence->first_row];

		if (index - sequence->first_row >= sequence->row_count)
			continue;
		part.code.end = MIN(code.end, sequence->code.end);
		part.rows_end = line_table_row(table, sequence, part.code.end - 1) + 1;
		for (part.rows = row + 1; part.rows > first && part.rows[-1].address == code.start;)
			part.rows--;
		part.in_force = row->address < code.start ? row : NULL;
		vec_push(&maker->parts, part);
		return;
	}
}

static struct position position_of(struct maker *maker, const struct part *part,
				   const struct line_row *row)
{
	return source_names_row(maker->names, part->unit, row);
}

/* A function that ends with a call can leave a row at the start of the next. */
static const struct line_row *find_opening(struct maker *maker, const struct part *part)
{
	const struct position definition = maker->owners.definition;

	for (const struct line_row *row = part->rows;
	     row < part->rows_end && row->address == part->code.start; row++) {
		const struct position at = position_of(maker, part, row);

		if (row->is_statement && (at.file != definition.file || at.line >= definition.line))
			return row;
	}
	return NULL;
}

/* Assembly has no definition, and no prologue. */
static void find_prologue(struct maker *maker, const struct part *part)
{
	for (const struct line_row *row = part->rows; row < part->rows_end; row++)
		if (row->ends_prologue) {
			maker->is_from_llvm = true;
			maker->prologue = (struct span){ part->code.start, row->address };
			return;
		}
	if (maker->owners.definition.file)
		maker->opening = find_opening(maker, part);
}

/* gcc comes back to the opening brace for such things as the stack protector. */
static bool is_in_prologue(const struct maker *maker, const struct line_row *row)
{
	const struct line_row *opening = maker->opening;

	if (!opening)
		return span_holds(maker->prologue, row->address);
	return (row->address == opening->address && row <= opening) ||
	       (row->column && row->column == opening->column && row->line == opening->line &&
		row->file == opening->file);
}

static void add_missing_entries(struct maker *maker, uint32_t view)
{
	const struct inlined *inlined;

	while ((inlined = row_owners_next_unentered(&maker->owners, view)))
		vec_push(&maker->function->rows,
			 (struct spot_row){ inlined->definition, inlined, true });
}

static void add_statements(struct maker *maker, const struct part *part, uint64_t address,
			   const struct line_row *end)
{
	row_owners_begin(&maker->owners, address);
	for (const struct line_row *row = part->rows; row < end; row++) {
		const struct position at = position_of(maker, part, row);
		const uint32_t view = (uint32_t)(row - part->rows);

		if (!row->is_statement || !at.file || is_in_prologue(maker, row))
			continue;
		if (view)
			add_missing_entries(maker, view - 1);
		vec_push(&maker->function->rows, row_owners_place(&maker->owners, at, view));
	}
	add_missing_entries(maker, UINT32_MAX);
}

/* The row above holds on through padding too, which may lie in the next instance. */
static bool inherits_row(const struct maker *maker, const struct part *part,
			 const struct spot *spot)
{
	const struct inlined *above =
		inlined_tree_at(&maker->function->inlined, part->in_force->address);

	return above == spot->inlined ||
	       (above && spot->inlined && above->name == spot->inlined->name);
}

static void add_llvm_row(struct maker *maker, const struct part *part, struct spot *spot,
			 unsigned marks)
{
	const struct position at = position_of(maker, part, part->in_force);
	const bool is_own = part->in_force->address == spot->address;
	const bool may_be_new = (marks & (IS_EDGE | FLOW_JUMPED_TO | FLOW_FOLLOWS_BREAK)) ||
				spot->address == maker->prologue.end || maker->follows_unowned ||
				(is_own && part->in_force->is_statement);

	spot->is_unowned = !at.file || (!is_own && !inherits_row(maker, part, spot));
	maker->follows_unowned = spot->is_unowned;
	if (spot->is_unowned || span_holds(maker->prologue, spot->address))
		return;
	piece_copies_add(&maker->copies, spot->inlined, spot->address, at);
	if (may_be_new)
		vec_push(&maker->function->rows, (struct spot_row){ at, spot->inlined, false });
}

/* Takes the part's rows at the address. */
static void add_spot(struct maker *maker, struct part *part, uint64_t address, unsigned marks)
{
	struct function_spots *function = maker->function;
	const size_t first = function->rows.count;
	const struct line_row *end = part->rows;

	for (; end < part->rows_end && end->address == address; end++)
		part->in_force = end;

	struct spot spot = { .address = address,
			     .inlined = inlined_tree_at(&function->inlined, address),
			     .starts_function = address == function->start,
			     .calls = (marks & FLOW_CALLS) && function->inlined.all.count,
			     .calls_rest = marks & FLOW_CALLS_REST,
			     .is_unowned = !part->in_force->line };

	if (maker->is_from_llvm)
		add_llvm_row(maker, part, &spot, marks);
	else
		add_statements(maker, part, address, end);
	part->rows = end;
	spot.row_count = function->rows.count - first;
	if (spot.row_count || spot.calls || spot.starts_function ||
	    (marks & (IS_EDGE | FLOW_CROSSED_TO)))
		vec_push(&function->spots, spot);
}

static void add_spots(struct maker *maker, struct part *part)
{
	const address_list *marks = &maker->marks;

	for (size_t next = address_list_from(marks, part->code.start);;) {
		uint64_t address = next < marks->count ? marks->items[next].address : UINT64_MAX;
		unsigned bits = 0;

		if (part->rows < part->rows_end)
			address = MIN(address, part->rows->address);
		if (address >= part->code.end)
			return;
		for (; next < marks->count && marks->items[next].address == address; next++)
			bits |= (unsigned)marks->items[next].value;
		add_spot(maker, part, address, bits);
	}
}

/* Also drops the parts that overlap. */
static void sort_parts(struct maker *maker)
{
	struct part *parts = maker->parts.items;
	size_t last = 0;

	if (!maker->parts.count)
		return;
	qsort(parts, maker->parts.count, sizeof *parts, compare_parts);
	for (size_t i = 1; i < maker->parts.count; i++)
		if (parts[i].code.start >= parts[last].code.end)
			parts[++last] = parts[i];
	maker->parts.count = last + 1;
}

static void gather_marks(struct maker *maker, struct module *module)
{
	const struct inlined_tree *tree = &maker->function->inlined;

	vec_each(edge, &tree->innermost)
		address_list_add(&maker->marks, edge->address, IS_EDGE);
	if (maker->is_from_llvm || tree->all.count)
		vec_each(part, &maker->parts)
			control_flow_gather(&maker->marks, module, part->code, tree);
	address_list_sort(&maker->marks);
}

static void make_spots(struct maker *maker, struct module *module)
{
	struct function_spots *function = maker->function;
	size_t rows = 0;

	sort_parts(maker);
	vec_each(part, &maker->parts)
		if (part->code.start == function->start)
			find_prologue(maker, part);
	vec_each(inlined, &function->inlined.all)
		(*inlined)->keeps_order = !maker->is_from_llvm;
	gather_marks(maker, module);
	vec_each(part, &maker->parts)
		add_spots(maker, part);
	vec_each(spot, &function->spots) {
		spot->rows = spot->row_count ? &function->rows.items[rows] : NULL;
		rows += spot->row_count;
	}
}

static void read_definition(struct maker *maker, struct module *module,
			    const struct definition *definition)
{
	struct function_spots *function = maker->function;
	struct range_walk walk = { 0 };

	for (size_t i = 0;
	     i < MAX_PARTS && dwarf_unit_next_range(definition->unit, definition->function, &walk);
	     i++)
		add_part(maker, module, walk.code);
	inlined_tree_init(&function->inlined, maker->names, definition->unit, definition->function,
			  function->start);
}

static struct function_spots *read_function(struct module *module, struct code_range range,
					    const struct definition *definition)
{
	struct spot_cache *cache = module_spot_cache(module);
	struct function_spots *function = xcalloc(1, sizeof *function);
	struct maker maker = { .function = function,
			       .names = &cache->names,
			       .owners.tree = &function->inlined };

	function->start = range.owner;
	if (definition->unit)
		maker.owners.definition = source_names_definition(maker.names, definition->unit,
								  definition->function);
	if (definition->unit && !definition->is_folded)
		read_definition(&maker, module, definition);
	else
		add_part(&maker, module, (struct span){ range.start, range.end });
	make_spots(&maker, module);
	piece_copies_finish(&maker.copies);
	vec_free(&maker.marks);
	vec_free(&maker.parts);
	row_owners_deinit(&maker.owners);
	vec_push(&cache->functions, function);
	return function;
}

static const struct function_spots *find_function(struct module *module, struct code_range range)
{
	struct spot_cache *cache = module_spot_cache(module);
	const struct definition definition = module_definition(module, range.owner);

	if (!definition.unit || definition.is_folded)
		return read_function(module, range, &definition);

	const uint64_t key = (uintptr_t)definition.function->addr;

	if (!map_get(&cache->by_entry, key))
		map_set_pointer(&cache->by_entry, key, read_function(module, range, &definition));
	return map_get_pointer(&cache->by_entry, key);
}

const struct function_spots *module_function_spots(struct module *module, uint64_t address)
{
	static const struct function_spots none;
	struct spot_cache *cache = module_spot_cache(module);

	if (span_holds(cache->latest_range, address))
		return cache->latest;
	if (!dwarf_units_get(module_dwarf(module), 0))
		return &none;

	const struct code_range range = module_code_at(module, address);

	if (!map_get(&cache->by_range, range.start))
		map_set_pointer(&cache->by_range, range.start, find_function(module, range));
	cache->latest_range = (struct span){ range.start, range.end };
	cache->latest = map_get_pointer(&cache->by_range, range.start);
	return cache->latest;
}

static int compare_with_spot(const void *key, const void *member)
{
	const uint64_t *address = key;
	const struct spot *spot = member;

	return (*address > spot->address) - (*address < spot->address);
}

const struct spot *module_spot_at(struct module *module, uint64_t address)
{
	const struct function_spots *function = module_function_spots(module, address);

	if (!function->spots.count)
		return NULL;
	return bsearch(&address, function->spots.items, function->spots.count, sizeof(struct spot),
		       compare_with_spot);
}

bool module_has_spot(struct module *module, uint64_t address)
{
	return module_spot_at(module, address) != NULL;
}

const struct inlined *module_inlined_at(struct module *module, uint64_t address)
{
	return inlined_tree_at(&module_function_spots(module, address)->inlined, address);
}

struct position module_position_at(struct module *module, uint64_t address)
{
	struct dwarf_unit *unit;
	const struct line_row *row = module_row_at(module, address, &unit);

	return row ? source_names_row(&module_spot_cache(module)->names, unit, row)
		   : (struct position){ 0 };
}

void spot_cache_deinit(struct spot_cache *cache)
{
	vec_each(function, &cache->functions) {
		vec_free(&(*function)->spots);
		vec_free(&(*function)->rows);
		inlined_tree_deinit(&(*function)->inlined);
		free(*function);
	}
	vec_free(&cache->functions);
	map_deinit(&cache->by_range);
	map_deinit(&cache->by_entry);
	source_names_deinit(&cache->names);
}
