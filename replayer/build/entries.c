/* Where chosen functions begin, in any module, as spots. */
#include "replayer/build/entries.h"

#include "common/process/python_hooks.h"
#include "common/python/builtins.h"
#include "common/symbols/module.h"

#include <stdlib.h>
#include <string.h>

struct inlined_question {
	const struct entries *entries;
	struct module *module;
};

bool origin_shows_source(const struct code_origin *origin)
{
	return !origin->facts->python && !module_is_c_library(origin->module) &&
	       !module_is_loader(origin->module);
}

static bool chooses(const struct entries *entries, struct function function)
{
	return function.name && entries->choice.includes(entries->choice.context, &function);
}

bool entries_choose_inlined(const struct entries *entries, struct module *module, const char *name)
{
	return chooses(entries, (struct function){ .name = name, .in = module_name(module) });
}

/* One that types share has all their names. */
static bool chooses_builtin(const struct entries *entries, const struct code_origin *origin,
			    uint64_t start)
{
	const char *all =
		origin->facts->builtins ? python_builtin_at(origin->facts->builtins, start) : NULL;
	AUTO_FREE char *names = all ? xstrdup(all) : NULL;

	for (char *rest = names; rest;)
		if (chooses(entries, (struct function){ .name = strsep(&rest, "|"),
							.in = module_name(origin->module) }))
			return true;
	return false;
}

static bool chooses_native(const struct entries *entries, const struct code_origin *origin,
			   uint64_t start)
{
	struct module *module = origin->module;

	return (entries->choice.internals || !origin->facts->python) &&
	       chooses(entries, (struct function){ .name = module_name_at(module, start),
						   .in = module_name(module),
						   .also = module_other_names(module, start) });
}

static bool is_inlined_wanted(void *context, const char *name)
{
	const struct inlined_question *question = context;

	return entries_choose_inlined(question->entries, question->module, name);
}

static void add_holders(const struct entries *entries, struct module *module, struct map *found)
{
	struct inlined_question question = { entries, module };
	inlined_list instances = { 0 };

	module_find_inlined(module, is_inlined_wanted, &question, &instances);
	vec_each(instance, &instances)
		map_set(found, (*instance)->function,
			map_get(found, (*instance)->function) | ENTRY_OF_HOLDER);
	vec_free(&instances);
}

static const struct map *entries_of(struct entries *entries, const struct code_origin *origin)
{
	struct map *found = map_get_pointer(&entries->modules, (uintptr_t)origin);

	if (found)
		return found;
	found = xcalloc(1, sizeof *found);
	map_set_pointer(&entries->modules, (uintptr_t)origin, found);
	for (uint64_t address = 0; address != UINT64_MAX;) {
		const struct code_range range = module_code_at(origin->module, address);

		if (range.role == CODE_FUNCTION && (chooses_builtin(entries, origin, range.start) ||
						    chooses_native(entries, origin, range.start)))
			map_set(found, range.start, ENTRY_OF_CHOSEN);
		address = range.end > address ? range.end : UINT64_MAX;
	}
	if (entries->choice.inlined && (entries->choice.internals || origin_shows_source(origin)))
		add_holders(entries, origin->module, found);
	return found;
}

unsigned entries_at(struct entries *entries, const struct code_origin *origin, uint64_t address)
{
	return origin ? (unsigned)map_get(entries_of(entries, origin), address) : 0;
}

static bool has_any(void *entries, const struct code_origin *origin)
{
	return origin && entries_of(entries, origin)->count;
}

static bool has(void *entries, const struct code_origin *origin, uint64_t address)
{
	return entries_at(entries, origin, address);
}

void entries_init(struct entries *entries, const struct function_choice *choice)
{
	*entries = (struct entries){ .choice = *choice,
				     .spots = { code_spots_serial(), entries, has_any, has } };
}

void entries_deinit(struct entries *entries)
{
	map_deinit_with_maps(&entries->modules);
}
