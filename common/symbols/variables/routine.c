/* A function's prologue, frame base and calls. */
#include "common/symbols/variables/routine.h"

#include "common/base/macros.h"
#include "common/symbols/module.h"
#include "common/symbols/sources.h"

enum {
	NESTING_MAX = 256,
	RANGES_MAX = 16, /* that are disassembled */
	RETURN_ADDRESS_SIZE = 8,
	FRAME_POINTER_OFFSET = -16, /* from the CFA */
};

typedef VEC(Dwarf_Die) die_list;

/* LLVM marks the end. With gcc it is the second row. */
static uint64_t find_prologue_end(const struct routine *routine)
{
	struct dwarf_unit *unit;
	const struct line_row *first =
		module_row_at(routine->catalog->module, routine->code.start, &unit);

	if (!first)
		return routine->code.start;

	const struct line_table *table = dwarf_unit_lines(unit);
	const struct line_row *end = table->rows.items + table->rows.count;

	while (first > table->rows.items && first[-1].address == routine->code.start)
		first--;
	for (const struct line_row *row = first;
	     row < end && span_holds(routine->code, row->address); row++)
		if (row->ends_prologue)
			return row->address;
	return first + 1 < end && span_holds(routine->code, first[1].address) ? first[1].address
									      : routine->code.start;
}

/* A function that sets up its frame only on some paths has done so before it uses a slot. */
static const struct frame_rules *settled_rules(struct routine *routine)
{
	const struct frame_rules *rules = frame_rules_at(routine->catalog, routine->prologue_end);

	if (rules->base != DWARF_RSP || rules->offset != RETURN_ADDRESS_SIZE)
		return rules;
	vec_each(use, routine_uses(routine))
		if (use->kind == USE_STORE || use->kind == USE_ADDRESS)
			return frame_rules_at(routine->catalog, use->address);
	return rules;
}

/* DWARF 2 has no operation for the CFA, so gcc lists where it is, from the entry on. */
static bool lists_cfa(const struct expression *base)
{
	return base->is_listed && base->count == 1 && base->ops->atom == DW_OP_breg0 + DWARF_RSP &&
	       base->ops->number == RETURN_ADDRESS_SIZE;
}

static void find_base(struct routine *routine)
{
	Dwarf_Attribute attribute;
	const struct expression base = expression_at(
		dwarf_attr(&routine->die, DW_AT_frame_base, &attribute), routine->code.start);
	const unsigned atom = base.count == 1 && !base.is_listed ? base.ops->atom : DW_OP_nop;

	routine->has_base = true;
	if (atom == DW_OP_call_frame_cfa || lists_cfa(&base))
		routine->base = (struct slot){ DWARF_NO_REGISTER, 0 };
	else if (atom == DW_OP_reg0 + DWARF_RBP &&
		 frame_rules_at(routine->catalog, routine->code.start)->frame)
		routine->base = (struct slot){ DWARF_NO_REGISTER, FRAME_POINTER_OFFSET };
	else if (atom == DW_OP_reg0 + DWARF_RBP || atom == DW_OP_reg0 + DWARF_RSP)
		routine->base = slot_at(settled_rules(routine), atom - DW_OP_reg0, 0);
	else
		routine->has_base = false;
}

static struct routine *read_routine(struct catalog *catalog, uint64_t start)
{
	const struct definition definition = module_definition(catalog->module, start);
	struct routine *routine = catalog_allocate(catalog, sizeof *routine);

	if (!definition.unit || definition.is_folded)
		return routine;
	dwarf_unit_load_locations(definition.unit);
	*routine =
		(struct routine){ catalog, definition.unit, *definition.function,
				  .code = { start, module_code_at(catalog->module, start).end } };
	routine->prologue_end = find_prologue_end(routine);
	find_base(routine);
	return routine;
}

struct routine *routine_at(struct catalog *catalog, uint64_t address)
{
	const uint64_t start = module_code_at(catalog->module, address).owner;
	struct routine *routine = map_get_pointer(&catalog->routines, start);

	if (!routine) {
		routine = read_routine(catalog, start);
		map_set_pointer(&catalog->routines, start, routine);
	}
	return routine->unit ? routine : NULL;
}

const frame_uses *routine_uses(struct routine *routine)
{
	struct range_walk walk = { 0 };

	if (routine->read_uses)
		return &routine->uses;
	routine->read_uses = true;
	frame_uses_read(&routine->uses, routine->catalog, routine->code);
	for (int i = 0;
	     i < RANGES_MAX && dwarf_unit_next_range(routine->unit, &routine->die, &walk); i++)
		if (!span_holds(routine->code, walk.code.start))
			frame_uses_read(&routine->uses, routine->catalog, walk.code);
	catalog_keep(routine->catalog, routine->uses.items);
	return &routine->uses;
}

bool routine_passes_once(struct routine *routine, uint64_t address)
{
	const struct span before = { routine->code.start, address };
	const struct span up_to = { routine->code.start + 1, address + 1 };

	vec_each(use, routine_uses(routine)) {
		const bool is_before = span_holds(before, use->address);

		if (use->kind == USE_EXIT && is_before)
			return false;
		if ((use->kind == USE_JUMP || use->kind == USE_BRANCH) &&
		    is_before != span_holds(up_to, use->target))
			return false;
	}
	return true;
}

static void add_call(struct routine *routine, Dwarf_Die *site, die_list *calls)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr address;

	if (dwarf_hasattr(site, DW_AT_call_tail_call) || dwarf_hasattr(site, DW_AT_GNU_tail_call)) {
		routine->may_leave_by_jump = true;
		return;
	}
	if ((dwarf_attr(site, DW_AT_call_return_pc, &attribute) ||
	     dwarf_attr(site, DW_AT_low_pc, &attribute)) &&
	    dwarf_formaddr(&attribute, &address) == 0) {
		address_list_add(&routine->returns, address, calls->count);
		vec_push(calls, *site);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it */
static void survey_scope(struct routine *routine, Dwarf_Die *scope, die_list *calls, unsigned depth,
			 const char **latest)
{
	routine->may_leave_by_jump |= depth > NESTING_MAX;
	die_each_child(child, scope) {
		const int tag = dwarf_tag(&child);

		/* Damaged links between siblings could have the same entries read again and again.
		 */
		if (depth > NESTING_MAX || (const char *)child.addr <= *latest)
			return;
		*latest = child.addr;
		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
			add_call(routine, &child, calls);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
			survey_scope(routine, &child, calls, depth + 1, latest);
		else if (!routine->has_lists)
			routine->has_lists = die_location_at(&child, 0).is_listed;
	}
}

static void survey(struct routine *routine)
{
	static const unsigned promises[] = { DW_AT_call_all_calls, DW_AT_call_all_tail_calls,
					     DW_AT_GNU_all_call_sites,
					     DW_AT_GNU_all_tail_call_sites };
	die_list calls = { 0 };

	if (routine->surveyed)
		return;
	routine->surveyed = routine->may_leave_by_jump = true;
	for (size_t i = 0; i < COUNT_OF(promises); i++)
		routine->may_leave_by_jump &= !dwarf_hasattr(&routine->die, promises[i]);
	survey_scope(routine, &routine->die, &calls, 0, &(const char *){ routine->die.addr });
	address_list_sort(&routine->returns);
	catalog_keep(routine->catalog, routine->returns.items);
	routine->calls = catalog_keep(routine->catalog, calls.items);
}

Dwarf_Die *routine_call_site(struct routine *routine, uint64_t return_address)
{
	survey(routine);

	const struct address_entry *entry = address_list_at(&routine->returns, return_address);

	return entry ? &routine->calls[entry->value] : NULL;
}

bool routine_may_tail_call(struct routine *routine)
{
	survey(routine);
	return routine->may_leave_by_jump;
}

bool routine_is_optimised(struct routine *routine)
{
	survey(routine);
	return routine->has_lists;
}
