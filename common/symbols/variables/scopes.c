/* Gathers the variables of the blocks around an address. */
#include "common/symbols/variables/scopes.h"

#include "common/base/macros.h"
#include "common/symbols/module.h"
#include "common/symbols/signature.h"
#include "common/symbols/spots.h"
#include "common/symbols/variables/filling.h"

enum {
	NESTING_MAX = 1024, /* in Rust, each `let` opens a block */
	VARIABLES_MAX = 1024,
	ENTRIES_MAX = 4096, /* that are variables of one block */
};

typedef VEC(Dwarf_Die) die_list;

struct gathering {
	struct scope *scope;
	struct routine *routine;
	uint64_t address;
	struct position at; /* in this function, and not in one that is inlined there */
};

static bool is_filled(const struct routine *routine, const struct filling *filling,
		      uint64_t address)
{
	return filling->end != NEVER_FILLED &&
	       (address >= filling->end || !span_holds(routine->code, address));
}

static bool is_pending(const struct filling *filling, uint64_t address)
{
	return filling->last && filling->last->address == address &&
	       filling->last->source != DWARF_NO_REGISTER;
}

/* Sets `*pending` if it needs that. */
static struct expression locate_parameter(struct routine *routine, Dwarf_Die *die, uint64_t address,
					  const struct frame_use **pending)
{
	const struct expression location = die_location_at(die, address);

	if (!location.count && location.is_listed)
		return filling_early_location(routine, die, location.attribute, address);
	if (!location.count || location.is_listed)
		return location;

	const struct filling *filling = filling_of_parameter(routine, die, &location);

	if (is_pending(filling, address))
		*pending = filling->last;
	else if (!is_filled(routine, filling, address))
		return (struct expression){ 0 };
	return location;
}

static void add_entries(die_list *list, Dwarf_Die *block, int wanted)
{
	die_each_child(child, block) {
		const int tag = dwarf_tag(&child);

		if (tag == wanted && list->count < ENTRIES_MAX)
			vec_push(list, child);
		if (tag == DW_TAG_GNU_formal_parameter_pack && wanted == DW_TAG_formal_parameter)
			die_each_child(packed, &child)
				if (list->count < ENTRIES_MAX)
					vec_push(list, packed);
	}
}

/* A copy of a function may lack what the compiler dropped, and has none of its statics. Those that
 * only its origin has come last. The caller frees the list. */
static die_list list_entries(Dwarf_Die *block, int tag)
{
	Dwarf_Die origin = die_origin(block);
	struct map copied = { 0 };
	die_list list = { 0 };
	die_list abstract = { 0 };

	add_entries(&list, block, tag);
	if (origin.addr == block->addr)
		return list;
	vec_each(entry, &list)
		map_set(&copied, (uintptr_t)die_origin(entry).addr, true);
	add_entries(&abstract, &origin, tag);
	vec_each(entry, &abstract)
		if (!map_get(&copied, (uintptr_t)entry->addr))
			vec_push(&list, *entry);
	vec_free(&abstract);
	map_deinit(&copied);
	return list;
}

static int compare_origins(const void *a, const void *b)
{
	const uintptr_t left = (uintptr_t)die_origin((Dwarf_Die *)a).addr;
	const uintptr_t right = (uintptr_t)die_origin((Dwarf_Die *)b).addr;

	return (left > right) - (left < right);
}

/* Hides the variable of that name, if there is one, or else only says whether there is. */
static bool find_namesake(struct scope *scope, const char *name, bool hides)
{
	vec_each(variable, &scope->variables)
		if (!variable->is_hidden && strcmp(variable->name, name) == 0) {
			variable->is_hidden = hides;
			return true;
		}
	return false;
}

/* The members of a C++ parameter pack share a name. */
static const char *parameter_key(struct scope *scope, const char *name)
{
	struct catalog *catalog = scope->routine->catalog;

	if (name && strlen(name) > PARAMETER_NAME_MAX)
		name = catalog_keep(catalog, xasprintf("%.*s", PARAMETER_NAME_MAX, name));
	if (name && !find_namesake(scope, name, false))
		return name;
	return catalog_keep(catalog, xasprintf("#%zu", scope->variables.count + 1));
}

static void add_parameters(struct gathering *gathering, Dwarf_Die *function)
{
	struct scope *scope = gathering->scope;
	die_list list = list_entries(function, DW_TAG_formal_parameter);

	/* gcc lists those of an inlined call backwards. */
	if (list.count && dwarf_tag(function) == DW_TAG_inlined_subroutine)
		qsort(list.items, list.count, sizeof *list.items, compare_origins);
	for (size_t i = 0; i < MIN(list.count, VARIABLES_MAX); i++) {
		Dwarf_Die *die = &list.items[i];
		const struct variable variable = {
			parameter_key(scope, dwarf_diename(die)), *die,
			type_of(scope->routine->catalog, die),
			locate_parameter(scope->routine, die, gathering->address, &scope->pending),
			.is_parameter = true
		};

		vec_push(&scope->variables, variable);
	}
	vec_free(&list);
}

/* Empties a location that the code never fills. */
static bool is_declared(struct gathering *gathering, Dwarf_Die *die, struct expression *location)
{
	struct routine *routine = gathering->routine;
	const struct position at = gathering->at;
	const struct position declared = source_names_definition(
		&module_spot_cache(routine->catalog->module)->names, routine->unit, die);

	if (location->count && location->is_listed)
		return true;
	if (at.file && at.file == declared.file && at.line < declared.line)
		return false;
	if (!location->count)
		return true;

	const struct filling *filling = filling_of_local(routine, die, location);

	if (at.file && position_same_line(at, declared) &&
	    (filling->takes_line || (filling->bypass && gathering->address >= filling->bypass)))
		return false;
	if (filling->end == NEVER_FILLED)
		*location = (struct expression){ 0 };
	return !location->count || is_filled(routine, filling, gathering->address);
}

/* The compiler's own begin with two underscores. gcc calls a lambda's captures artificial too. */
static bool is_users_local(Dwarf_Die *die, const char *name)
{
	Dwarf_Die origin = die_origin(die);

	return name && !dwarf_hasattr(&origin, DW_AT_declaration) &&
	       !(dwarf_hasattr_integrate(die, DW_AT_artificial) && strncmp(name, "__", 2) == 0);
}

static int compare_lines(const void *a, const void *b)
{
	const uint64_t left = die_number((Dwarf_Die *)a, DW_AT_decl_line);
	const uint64_t right = die_number((Dwarf_Die *)b, DW_AT_decl_line);

	return left == right ? compare_origins(a, b) : (left > right) - (left < right);
}

static void add_locals(struct gathering *gathering, Dwarf_Die *block)
{
	struct scope *scope = gathering->scope;
	die_list list = list_entries(block, DW_TAG_variable);

	if (list.count)
		qsort(list.items, list.count, sizeof *list.items, compare_lines);
	vec_each(die, &list) {
		struct variable variable = { dwarf_diename(die), *die,
					     .location = die_location_at(die, gathering->address) };

		if (scope->variables.count >= VARIABLES_MAX ||
		    !is_users_local(die, variable.name) ||
		    !is_declared(gathering, die, &variable.location))
			continue;
		variable.type = type_of(scope->routine->catalog, die);
		find_namesake(scope, variable.name, true);
		vec_push(&scope->variables, variable);
	}
	vec_free(&list);
}

static bool enter_block(Dwarf_Die *block, uint64_t address)
{
	die_each_child(child, block)
		if (dwarf_tag(&child) == DW_TAG_lexical_block && dwarf_haspc(&child, address) > 0) {
			*block = child;
			return true;
		}
	return false;
}

static struct position position_in(struct module *module, uint64_t address, Dwarf_Die *inlined)
{
	const struct inlined *callee = NULL;
	const struct inlined *own = module_inlined_at(module, address);
	struct dwarf_unit *unit;

	for (; own && !(inlined && own->die.addr == inlined->addr); own = own->parent)
		callee = own;
	if (inlined && !own)
		return (struct position){ 0 };
	if (callee)
		return callee->call;

	const struct line_row *row = module_row_at(module, address, &unit);

	if (!row || !row->line)
		return (struct position){ 0 };
	return (struct position){ source_names_file(&module_spot_cache(module)->names, unit,
						    dwarf_unit_file(unit, row->file)),
				  row->line, row->column };
}

static void gather(struct scope *scope, struct routine *routine, uint64_t address,
		   Dwarf_Die *inlined)
{
	struct module *module = routine->catalog->module;
	struct gathering gathering = { scope, routine, address,
				       position_in(module, address, inlined) };
	Dwarf_Die block = inlined ? *inlined : routine->die;

	scope->routine = routine;
	add_parameters(&gathering, &block);
	add_locals(&gathering, &block);
	for (int i = 0; i < NESTING_MAX && enter_block(&block, address); i++)
		add_locals(&gathering, &block);
	catalog_keep(routine->catalog, scope->variables.items);
	/* Assembly, and code built with -g1, has functions but no variables. */
	if (!scope->variables.count && !module_signature(module, routine->code.start) &&
	    !dwarf_unit_has_types(routine->unit))
		scope->routine = NULL;
}

const struct scope *scope_at(struct catalog *catalog, uint64_t address, Dwarf_Die *inlined)
{
	const void *owner = inlined ? inlined->addr : NULL;
	struct scope *first = map_get_pointer(&catalog->scopes, address);
	struct scope *scope = first;

	while (scope && scope->owner != owner)
		scope = scope->next;
	if (!scope) {
		struct routine *routine = routine_at(catalog, address);

		scope = catalog_allocate(catalog, sizeof *scope);
		*scope = (struct scope){ .owner = owner, .next = first };
		map_set_pointer(&catalog->scopes, address, scope);
		if (routine)
			gather(scope, routine, address, inlined);
	}
	return scope->routine ? scope : NULL;
}

static size_t count_located(struct routine *routine, const die_list *parameters, uint64_t address)
{
	const struct frame_use *pending;
	size_t count = 0;

	vec_each(die, parameters) {
		const struct expression location =
			locate_parameter(routine, die, address, &pending);

		count += location.count || expression_is_constant(&location);
	}
	return count;
}

/* That of the parameter which is filled last. */
static struct filling last_filling(struct routine *routine, const die_list *parameters)
{
	struct filling last = { .end = routine->code.start };

	vec_each(die, parameters) {
		const struct expression location = die_location_at(die, routine->code.start);

		if (!location.count || location.is_listed)
			continue;

		const struct filling *filling = filling_of_parameter(routine, die, &location);

		if (filling->end > last.end && filling->end < routine->code.end)
			last = *filling;
	}
	return last;
}

/* If the body begins with a loop, its last store is the last instruction that runs only once. */
static uint64_t find_body_start(struct routine *routine)
{
	die_list parameters = list_entries(&routine->die, DW_TAG_formal_parameter);
	const struct filling last = last_filling(routine, &parameters);
	const uint64_t candidates[] = { MAX(last.end, routine->prologue_end), last.end,
					last.last ? last.last->address : last.end,
					routine->prologue_end };
	uint64_t best = routine->code.start;
	size_t most = count_located(routine, &parameters, best);

	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		const size_t count = count_located(routine, &parameters, candidates[i]);

		if (count > most && routine_passes_once(routine, candidates[i])) {
			best = candidates[i];
			most = count;
		}
	}
	vec_free(&parameters);
	return best;
}

uint64_t scope_body_start(struct catalog *catalog, uint64_t start)
{
	struct routine *routine = routine_at(catalog, start);

	if (!routine || routine->code.start != start)
		return start;
	if (!routine->body_start)
		routine->body_start = find_body_start(routine);
	return routine->body_start;
}
