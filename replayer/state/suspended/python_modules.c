/* Finds sys.modules in an interpreter's state, where it moves between patch releases. */
#include "replayer/state/suspended/python_modules.h"

#include "replayer/state/python/values.h"

#include <string.h>

#define INTERPRETER_REACH KIB(16)

/* Looking a name up in what only seems to be a dict would be slow. The keys of a real one begin
 * with a count of their users, which is 1. */
static bool is_dict(const struct python_reader *reader, uint64_t object)
{
	return object >= PAGE_BYTES && python_has_flag(reader, object, PYTHON_TYPE_DICT) &&
	       python_read_word(reader, python_field(reader, object, PYTHON_DICT_KEYS)) == 1 &&
	       strcmp(python_type_full_name(reader, python_object_type(reader, object)).text,
		      "dict") == 0;
}

static bool is_modules(const struct python_process *python, uint64_t object)
{
	const uint64_t sys = python_object_item_named(python, object, "sys", NULL);

	return sys && python_object_attribute(python, sys, "modules", NULL) == object;
}

/* It is among the first few dicts. */
static uint64_t find_modules(const struct python_process *python, uint64_t interpreter)
{
	for (uint64_t at = 0; at < INTERPRETER_REACH; at += PYTHON_WORD) {
		const uint64_t word = python_read_word(&python->reader, interpreter + at);

		if (is_dict(&python->reader, word) && is_modules(python, word))
			return word;
	}
	return 0;
}

python_imports_list python_imports_find(const struct python_process *python,
					const struct in_use *in_use)
{
	python_imports_list list = { 0 };
	struct map seen = { 0 };

	vec_each(state, &in_use->python_states) {
		const uint64_t interpreter = python_state_interpreter(&python->reader, *state);
		const uint64_t modules =
			map_get(&seen, interpreter) ? 0 : find_modules(python, interpreter);

		map_set(&seen, interpreter, true);
		if (modules)
			vec_push(&list, (struct python_imports){ *state, modules });
	}
	map_deinit(&seen);
	return list;
}

uint64_t python_imported(const struct python_process *python, const struct python_imports *imports,
			 const char *module, const char *name)
{
	const uint64_t object = python_object_item_named(python, imports->modules, module, NULL);

	return object ? python_object_attribute(python, object, name, NULL) : 0;
}
