/* Finds the spots of a line, and the instances of an inlined function. */
#include "common/symbols/module.h"
#include "common/symbols/spots.h"

/* Lists each function once, though several units may describe it. */
struct function_list {
	struct map seen;
	VEC(const struct function_spots *) functions;
};

struct search {
	const char *file;
	uint32_t line;
	struct line_search *found;
};

static void list_function_at(struct function_list *list, struct module *module, uint64_t address)
{
	const struct function_spots *function = module_function_spots(module, address);

	if (!map_get(&list->seen, (uintptr_t)function))
		vec_push(&list->functions, function);
	map_set(&list->seen, (uintptr_t)function, true);
}

static void list_described(struct function_list *list, struct module *module,
			   struct dwarf_unit *unit)
{
	vec_each(die, dwarf_unit_functions(unit)) {
		struct range_walk walk = { 0 };

		if (dwarf_unit_next_range(unit, die, &walk))
			list_function_at(list, module, walk.code.start);
	}
}

static void function_list_deinit(struct function_list *list)
{
	map_deinit(&list->seen);
	vec_free(&list->functions);
}

static bool names_file(struct module *module, struct dwarf_unit *unit, const char *file)
{
	struct source_names *names = &module_spot_cache(module)->names;
	const char *name;

	for (uint64_t number = 0; (name = dwarf_unit_file(unit, number)); number++)
		if (source_file_ends_with(source_names_file(names, unit, name), file))
			return true;
	return false;
}

/* Returns whether it is the line that is sought. */
static bool consider(const struct search *search, struct position at)
{
	struct line_search *found = search->found;
	const bool is_nearer = at.line < search->line ? at.line > found->before
						      : !found->after || at.line < found->after;

	if (!at.file || !is_nearer || !source_file_ends_with(at.file, search->file))
		return false;
	if (at.line != search->line)
		*(at.line < search->line ? &found->before : &found->after) = at.line;
	return at.line == search->line;
}

/* A call with no mark may begin at any of its spots, and its line is arrived at just before. */
static bool consider_callers(const struct search *search, const struct inlined *inlined)
{
	bool is_sought = false;

	for (; inlined; inlined = inlined->parent)
		is_sought |= !inlined->marks_entry && consider(search, inlined->call);
	return is_sought;
}

static void consider_spot(const struct search *search, const struct spot *spot)
{
	bool is_sought = consider_callers(search, spot->inlined);

	for (size_t i = 0; i < spot->row_count; i++)
		is_sought |= spot->rows[i].enters ? consider_callers(search, spot->rows[i].inlined)
						  : consider(search, spot->rows[i].at);
	if (is_sought)
		vec_push(&search->found->spots, spot);
}

static int compare_spots(const void *a, const void *b)
{
	const struct spot *left = *(const struct spot *const *)a;
	const struct spot *right = *(const struct spot *const *)b;

	return (left->address > right->address) - (left->address < right->address);
}

void module_find_line(struct module *module, const char *file, uint32_t line,
		      struct line_search *found)
{
	const struct search search = { file, line, found };
	struct function_list list = { 0 };
	struct dwarf_unit *unit;

	*found = (struct line_search){ 0 };
	for (size_t i = 0; (unit = dwarf_units_get(module_dwarf(module), i)); i++) {
		if (!names_file(module, unit, file))
			continue;
		found->knows_file = true;
		vec_each(row, &dwarf_unit_lines(unit)->rows)
			list_function_at(&list, module, row->address);
	}
	vec_each(function, &list.functions)
		vec_each(spot, &(*function)->spots)
			consider_spot(&search, spot);
	if (found->spots.count)
		qsort(found->spots.items, found->spots.count, sizeof(void *), compare_spots);
	function_list_deinit(&list);
}

void module_find_inlined(struct module *module, bool (*is_wanted)(void *context, const char *name),
			 void *context, inlined_list *found)
{
	struct function_list list = { 0 };
	struct dwarf_unit *unit;

	for (size_t i = 0; (unit = dwarf_units_get(module_dwarf(module), i)); i++)
		list_described(&list, module, unit);
	vec_each(function, &list.functions)
		vec_each(inlined, &(*function)->inlined.all)
			if (is_wanted(context, (*inlined)->name))
				vec_push(found, *inlined);
	function_list_deinit(&list);
}
