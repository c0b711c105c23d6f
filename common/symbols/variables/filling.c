/* A parameter is filled by the first stores to its slot, and a local by the first of those on the
 * line that declares it. */
#include "common/symbols/variables/filling.h"

#include "common/base/macros.h"
#include "common/symbols/module.h"
#include "common/symbols/spots.h"
#include "common/symbols/variables/types.h"

enum {
	POINTER_SIZE = 8,
	INITIALISER_USES_MAX = 32,
};

struct search {
	struct routine *routine;
	struct slot slot;
	uint64_t size;
	uint64_t line; /* that declares it */
	const struct frame_use *end;
};

/* False unless the variable, or else its address, lies in a slot. */
static bool start_search(struct search *search, struct routine *routine, Dwarf_Die *variable,
			 const struct expression *location)
{
	const bool is_indirect = location->count > 1 && location->ops[1].atom == DW_OP_deref;
	const Dwarf_Op *op = location->ops;

	*search = (struct search){ routine, routine->base,
				   .line = die_number(variable, DW_AT_decl_line) };
	if (location->count != 1 && !is_indirect)
		return false;
	if (op->atom == DW_OP_fbreg && routine->has_base)
		search->slot.offset = (int64_t)((uint64_t)search->slot.offset + op->number);
	else if (op->atom == DW_OP_breg0 + DWARF_RBP || op->atom == DW_OP_breg0 + DWARF_RSP)
		search->slot = slot_at(frame_rules_at(routine->catalog, routine->prologue_end),
				       op->atom - DW_OP_breg0, (int64_t)op->number);
	else
		return false;
	search->size = is_indirect ? POINTER_SIZE : type_of(routine->catalog, variable)->size;
	return true;
}

static bool touches(const struct search *search, const struct frame_use *use)
{
	const uint64_t into = (uint64_t)use->slot.offset - (uint64_t)search->slot.offset;

	if ((use->kind != USE_STORE && use->kind != USE_ADDRESS) ||
	    use->slot.base != search->slot.base)
		return false;
	/* One store may fill several variables. */
	return into < search->size || (use->kind == USE_STORE && -into < use->size);
}

/* The code of a call that is inlined on the line counts too. */
static bool is_on_line(const struct search *search, uint64_t address)
{
	struct module *module = search->routine->catalog->module;
	struct dwarf_unit *unit;
	const struct line_row *row = module_row_at(module, address, &unit);

	for (const struct inlined *call = module_inlined_at(module, address); call;
	     call = call->parent)
		if (call->call.line == search->line)
			return true;
	return row && row->line == search->line;
}

/* Sets `search->end` too. */
static const struct frame_use *first_use(struct search *search, bool needs_line)
{
	const frame_uses *uses = routine_uses(search->routine);

	vec_each(use, uses) {
		if (!span_holds(search->routine->code, use->address))
			break;
		if (touches(search, use) && (!needs_line || is_on_line(search, use->address))) {
			search->end = uses->items + uses->count;
			return use;
		}
	}
	return NULL;
}

/* A large parameter may be copied into its slot by a call. */
static struct filling follow_copy(const struct search *search, const struct frame_use *use)
{
	for (; use < search->end; use++)
		if (use->kind == USE_CALL)
			return (struct filling){ .end = use->next };
	return (struct filling){ .end = NEVER_FILLED };
}

/* Padding is not always stored, so the stores may end before the slot is full. */
static struct filling follow_spills(const struct search *search, const struct frame_use *first)
{
	const uint64_t prologue_end = search->routine->prologue_end;
	const uint64_t limit = first->address < prologue_end ? prologue_end : UINT64_MAX;
	const struct frame_use *last = first;
	uint64_t stored = 0;

	for (const struct frame_use *use = first;
	     use < search->end && use->address < limit && stored < search->size; use++) {
		if (use->kind != USE_STORE && use->kind != USE_ADDRESS)
			break;
		if (use->kind == USE_STORE && touches(search, use)) {
			stored += use->size;
			last = use;
		}
	}
	return (struct filling){ last->next, .last = last };
}

static bool counts_from_frame(const struct expression *location)
{
	for (size_t i = 0; i < location->count; i++)
		if (location->ops[i].atom == DW_OP_fbreg ||
		    location->ops[i].atom == DW_OP_breg0 + DWARF_RBP ||
		    location->ops[i].atom == DW_OP_breg0 + DWARF_RSP)
			return true;
	return false;
}

static struct filling fill_parameter(struct routine *routine, Dwarf_Die *variable,
				     const struct expression *location)
{
	struct search search;

	if (!start_search(&search, routine, variable, location))
		return (struct filling){ .end = counts_from_frame(location) ? routine->prologue_end
									    : 0 };
	/* The caller has filled those above the CFA. */
	if (!search.size || (search.slot.base == DWARF_NO_REGISTER && search.slot.offset >= 0))
		return (struct filling){ .end = location->ops->atom == DW_OP_fbreg
							? 0
							: routine->prologue_end };

	const struct frame_use *first = first_use(&search, false);

	/* A frame that is aligned anew has slots with two names, and the search knows one. */
	if (!first && search.slot.base != DWARF_NO_REGISTER)
		return (struct filling){ .end = routine->prologue_end };
	if (!first)
		return (struct filling){ .end = NEVER_FILLED };
	return first->kind == USE_STORE ? follow_spills(&search, first)
					: follow_copy(&search, first);
}

/* Where the code first comes to another line after an instruction. */
static uint64_t end_of_line(const struct search *search, uint64_t address)
{
	const struct span code = search->routine->code;
	struct dwarf_unit *unit;
	const struct line_row *row =
		module_row_at(search->routine->catalog->module, address, &unit);

	if (!row)
		return address;

	const struct line_table *table = dwarf_unit_lines(unit);

	while (++row < table->rows.items + table->rows.count && span_holds(code, row->address))
		if (row->line && !is_on_line(search, row->address))
			return row->address;
	return code.end;
}

/* An optimiser may drop every store to a variable, and still give it a slot. */
static bool is_abandoned(const struct search *search)
{
	if (!search->size || search->slot.base != DWARF_NO_REGISTER ||
	    !routine_is_optimised(search->routine))
		return false;
	vec_each(use, routine_uses(search->routine))
		if (touches(search, use))
			return false;
	return true;
}

/* A loop that gcc enters at its test, as in `for (int x : list)`, declares `x` after that test. */
static uint64_t find_bypass(const struct search *search, const struct frame_use *first)
{
	const struct frame_use *start = search->routine->uses.items;

	for (const struct frame_use *use = first;
	     use > start && is_on_line(search, use[-1].address); use--)
		if (use[-1].kind == USE_JUMP && use[-1].target > first->address)
			return use[-1].target;
	return 0;
}

/* gcc puts the store of an initialiser that has several lines on the last of them. */
static const struct frame_use *first_of_declaration(struct search *search)
{
	const struct frame_use *first = first_use(search, true);
	const struct frame_use *start = search->routine->uses.items;

	if (first)
		return first;
	first = first_use(search, false);
	for (ptrdiff_t back = 1; first && back <= MIN(first - start, INITIALISER_USES_MAX); back++)
		if (is_on_line(search, first[-back].address))
			return first;
	return NULL;
}

/* The store that completes the value, or NULL. A structure may be cleared and then set. */
static const struct frame_use *last_store(const struct search *search, const struct frame_use *use,
					  uint64_t end)
{
	const struct frame_use *last = NULL;

	for (uint64_t stored = 0; use < search->end && use->address < end; use++) {
		if (last && (search->size <= POINTER_SIZE || use->kind != USE_STORE))
			break;
		if (!touches(search, use))
			continue;
		if (use->kind == USE_ADDRESS)
			break;
		stored += use->size;
		if (stored >= search->size)
			last = use;
	}
	return last;
}

/* What a constructor or a loop does with the slot's address is taken to last the line. */
static struct filling fill_local(struct routine *routine, Dwarf_Die *variable,
				 const struct expression *location)
{
	struct search search;

	if (!start_search(&search, routine, variable, location))
		return (struct filling){ 0 };

	const struct frame_use *first = first_of_declaration(&search);

	if (!first)
		return (struct filling){ is_abandoned(&search) ? NEVER_FILLED : 0,
					 .takes_line = true };

	const uint64_t end = end_of_line(&search, first->address);
	const struct frame_use *last = last_store(&search, first, end);

	if (!last)
		return (struct filling){ end, .takes_line = true };
	return (struct filling){ last->next, last, find_bypass(&search, first), false };
}

static bool is_stored_once_before(const struct search *search, uint64_t address)
{
	unsigned count = 0;

	vec_each(use, routine_uses(search->routine))
		if (touches(search, use) &&
		    (count++ || use->kind != USE_STORE || use->size != search->size ||
		     use->address < search->routine->code.start || use->next > address))
			return false;
	return count != 0;
}

/* Unoptimised Rust has such gaps, from where the register is reused to the second block. */
struct expression filling_early_location(struct routine *routine, Dwarf_Die *parameter,
					 Dwarf_Attribute list, uint64_t address)
{
	struct expression location = { list, .is_listed = true };
	struct search search;
	struct span range;
	Dwarf_Addr base;

	if (address < routine->code.start || address > routine->prologue_end)
		return (struct expression){ 0 };
	for (ptrdiff_t at = 0; (at = dwarf_getlocations(&list, at, &base, &range.start, &range.end,
							&location.ops, &location.count)) > 0;)
		if (location.count == 2 && start_search(&search, routine, parameter, &location) &&
		    is_stored_once_before(&search, address))
			return location;
	return (struct expression){ 0 };
}

static const struct filling *recall(struct routine *routine, Dwarf_Die *variable,
				    const struct expression *location, __typeof__(fill_local) *find)
{
	struct catalog *catalog = routine->catalog;
	struct filling *filling = map_get_pointer(&catalog->fillings, (uintptr_t)variable->addr);

	if (!filling) {
		filling = catalog_allocate(catalog, sizeof *filling);
		*filling = find(routine, variable, location);
		map_set_pointer(&catalog->fillings, (uintptr_t)variable->addr, filling);
	}
	return filling;
}

const struct filling *filling_of_parameter(struct routine *routine, Dwarf_Die *variable,
					   const struct expression *location)
{
	return recall(routine, variable, location, fill_parameter);
}

const struct filling *filling_of_local(struct routine *routine, Dwarf_Die *variable,
				       const struct expression *location)
{
	return recall(routine, variable, location, fill_local);
}
