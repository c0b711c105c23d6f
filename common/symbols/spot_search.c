/* Finds the spots of a line, and the instances of an inlined function. */
#include "common/symbols/module.h"
#include "common/symbols/spots.h"

struct search {
	struct module *module;
	const char *file;
	uint32_t line;
	struct line_search *found;
	address_list addresses;
};

bool spot_row_is_at(const struct spot_row *row, const char *file, uint32_t line)
{
	return !row->enters && row->at.line == line && source_file_ends_with(row->at.file, file);
}

static bool has_statement(const struct search *search, const struct line_row *row)
{
	const struct spot *spot = module_spot_at(search->module, row->address);

	for (size_t i = 0; spot && i < spot->row_count; i++)
		if (spot_row_is_at(&spot->rows[i], search->file, row->line))
			return true;
	return false;
}

static void consider_row(struct search *search, const struct line_row *row)
{
	struct line_search *found = search->found;

	if (row->line == search->line) {
		if (has_statement(search, row))
			address_list_add(&search->addresses, row->address, 0);
	} else if (row->line < search->line) {
		if (row->line > found->before && has_statement(search, row))
			found->before = row->line;
	} else if ((!found->after || row->line < found->after) && has_statement(search, row)) {
		found->after = row->line;
	}
}

/* An instance can begin in the middle of a row, so the spots up to the next row count too. */
static void add_spots_within(struct search *search, const struct line_row *row, uint64_t end)
{
	const address_list *edges =
		&module_function_spots(search->module, row->address)->inlined.innermost;

	for (size_t i = address_list_from(edges, row->address + 1);
	     i < edges->count && edges->items[i].address < end; i++)
		consider_row(search, &(struct line_row){ .address = edges->items[i].address,
							 .line = row->line });
}

static void search_sequence(struct search *search, const struct line_table *table,
			    const struct line_sequence *sequence, const struct map *files)
{
	const struct line_row *rows = &table->rows.items[sequence->first_row];

	for (size_t i = 0; i < sequence->row_count; i++) {
		if (!map_get(files, rows[i].file))
			continue;
		consider_row(search, &rows[i]);
		if (rows[i].line == search->line)
			add_spots_within(search, &rows[i],
					 i + 1 < sequence->row_count ? rows[i + 1].address
								     : sequence->code.end);
	}
}

static void search_unit(struct search *search, struct dwarf_unit *unit)
{
	struct source_names *names = &module_spot_cache(search->module)->names;
	struct map files = { 0 };
	const char *name;

	for (uint64_t number = 0; (name = dwarf_unit_file(unit, number)); number++)
		if (source_file_ends_with(source_names_file(names, unit, name), search->file))
			map_set(&files, number, true);
	if (!files.count)
		return;
	search->found->knows_file = true;

	const struct line_table *table = dwarf_unit_lines(unit);

	vec_each(sequence, &table->sequences)
		search_sequence(search, table, sequence, &files);
	map_deinit(&files);
}

void module_find_line(struct module *module, const char *file, uint32_t line,
		      struct line_search *found)
{
	struct search search = { .module = module, .file = file, .line = line, .found = found };
	struct dwarf_unit *unit;

	*found = (struct line_search){ 0 };
	for (size_t i = 0; (unit = dwarf_units_get(module_dwarf(module), i)); i++)
		search_unit(&search, unit);
	address_list_sort(&search.addresses);
	vec_each(entry, &search.addresses)
		if (entry == search.addresses.items || entry[-1].address != entry->address)
			vec_push(&found->spots, module_spot_at(module, entry->address));
	vec_free(&search.addresses);
}

void module_find_inlined(struct module *module, bool (*is_wanted)(void *context, const char *name),
			 void *context, inlined_list *found)
{
	struct map seen = { 0 };
	struct dwarf_unit *unit;

	for (size_t i = 0; (unit = dwarf_units_get(module_dwarf(module), i)); i++)
		vec_each(die, dwarf_unit_functions(unit)) {
			struct range_walk walk = { 0 };

			if (!dwarf_unit_next_range(unit, die, &walk))
				continue;

			const struct function_spots *function =
				module_function_spots(module, walk.code.start);

			if (map_get(&seen, (uintptr_t)function))
				continue;
			map_set(&seen, (uintptr_t)function, true);
			vec_each(inlined, &function->inlined.all)
				if (is_wanted(context, (*inlined)->name))
					vec_push(found, *inlined);
		}
	map_deinit(&seen);
}
