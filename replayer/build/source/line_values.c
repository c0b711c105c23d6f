/* Compares a call's locals at each arrival with those at the one before. */
#include "replayer/build/source/line_values.h"

#include "common/symbols/module.h"
#include "common/symbols/sources.h"

#include <dwarf.h>
#include <json-c/json.h>

enum {
	MAX_BLOCK_DEPTH = 64
};

struct seen_locals {
	struct json_object *locals; /* NULL before the first arrival */
	uint32_t line;		    /* of the latest */
};

void line_values_deinit(struct line_values *values)
{
	vec_each(call, &values->calls)
		json_object_put(call->locals);
	vec_free(&values->calls);
	map_deinit(&values->index_of);
}

static struct seen_locals *seen_in(struct line_values *values, const struct inlined *inlined)
{
	if (!map_get(&values->index_of, (uintptr_t)inlined)) {
		vec_push(&values->calls, (struct seen_locals){ 0 });
		map_set(&values->index_of, (uintptr_t)inlined, values->calls.count);
	}
	return &values->calls.items[map_get(&values->index_of, (uintptr_t)inlined) - 1];
}

void line_values_forget(struct line_values *values, const struct inlined *inlined)
{
	if (!map_get(&values->index_of, (uintptr_t)inlined))
		return;

	struct seen_locals *seen = seen_in(values, inlined);

	json_object_put(seen->locals);
	*seen = (struct seen_locals){ 0 };
}

/* A part that the compiler has dropped since is no change. */
static bool has_changed(struct json_object *now,
			struct json_object *before) /* NOLINT(misc-no-recursion) */
{
	if (!now || !json_object_is_type(now, json_type_object) ||
	    !json_object_is_type(before, json_type_object))
		return now && !json_object_equal(now, before);
	json_object_object_foreach(now, name, value)
	{
		if (has_changed(value, json_object_object_get(before, name)))
			return true;
	}
	return false;
}

/* The first line that declares a local of this name, or UINT32_MAX. */
static uint32_t first_declaration(Dwarf_Die *scope, const char *name,
				  unsigned depth) /* NOLINT(misc-no-recursion) */
{
	uint32_t first = UINT32_MAX;
	Dwarf_Off latest = 0;
	Dwarf_Die die;

	for (int end = dwarf_child(scope, &die); !end && dwarf_dieoffset(&die) > latest;
	     end = dwarf_siblingof(&die, &die)) {
		const char *its = dwarf_tag(&die) == DW_TAG_variable ? dwarf_diename(&die) : NULL;
		uint32_t line = UINT32_MAX;
		int declared;

		latest = dwarf_dieoffset(&die);
		if (dwarf_tag(&die) == DW_TAG_lexical_block && depth < MAX_BLOCK_DEPTH)
			line = first_declaration(&die, name, depth + 1);
		else if (its && strcmp(its, name) == 0 && dwarf_decl_line(&die, &declared) == 0)
			line = (uint32_t)declared;
		first = MIN(first, line);
	}
	return first;
}

/* Several lines may start at one address, where the variables of them all have their values. */
static bool is_still_to_come(const struct native_scope *scope, const struct inlined *inlined,
			     const char *name, uint32_t left_line)
{
	const struct code_area *area = space_area_at(scope->view->space, GUEST(scope->pc));
	struct module *module = area->origin->module;
	const uint64_t start = module_function_spots(module, scope->pc - area->bias)->start;
	Dwarf_Die *die =
		inlined ? (Dwarf_Die *)&inlined->die : module_definition(module, start).function;
	const uint32_t declared = die ? first_declaration(die, name, 0) : UINT32_MAX;

	return declared != UINT32_MAX && declared > left_line;
}

/* Takes over `value`. */
static struct json_object *object_with(const char *key, struct json_object *value)
{
	struct json_object *object = json_object_new_object();

	json_object_object_add(object, key, value);
	return object;
}

struct json_object *line_values_arrive(struct line_values *values, const struct native_scope *scope,
				       const struct step *arrival)
{
	const struct inlined *inlined = arrival->inlined;
	struct json_object *now = native_locals(scope, inlined ? (Dwarf_Die *)&inlined->die : NULL);

	if (!now)
		return NULL;

	struct seen_locals *seen = seen_in(values, inlined);
	const uint32_t left_line = seen->locals ? seen->line : arrival->at.line - 1;
	struct json_object *kept = json_object_new_object();
	struct json_object *set = json_object_new_object();

	json_object_object_foreach(now, name, value)
	{
		struct json_object *before = json_object_object_get(seen->locals, name);

		if (!before && (!value || is_still_to_come(scope, inlined, name, left_line)))
			continue;
		if (seen->locals && has_changed(value, before))
			json_object_object_add(set, name, json_object_get(value));
		json_object_object_add(kept, name, json_object_get(value ? value : before));
	}
	json_object_put(now);
	json_object_put(seen->locals);
	*seen = (struct seen_locals){ kept, arrival->at.line };
	if (json_object_object_length(set))
		return object_with("set", set);
	json_object_put(set);
	return NULL;
}

struct json_object *line_values_arguments(const struct native_scope *scope,
					  const struct inlined *inlined)
{
	Dwarf_Die die = inlined->die;
	struct json_object *arguments = native_arguments(scope, &die, NATIVE_SHALLOW);
	struct json_object *keys = arguments ? object_with("args", arguments) : NULL;

	if (keys)
		json_object_object_add(keys, "detail",
				       native_arguments(scope, &die, NATIVE_DETAIL));
	return keys;
}
