/* The interpreter in a stopped process, and a reader of its memory. */
#include "replayer/state/python_process.h"

#include "common/process/python_hooks.h"
#include "common/python/scalars.h"

static void copy_by_peeking(void *peek, uint64_t address, void *to, size_t size)
{
	peek_bytes(peek, address, to, size);
}

bool python_process_find(struct python_process *python, struct peek *peek,
			 const struct code_space *space)
{
	vec_each(area, &space->areas) {
		if (!area->origin || !area->origin->facts->python)
			continue;
		*python = (struct python_process){
			.reader = { area->origin->facts->python->layout, copy_by_peeking, peek },
			.interpreter = area->origin->facts->python,
			.module = area->origin->module,
			.bias = area->bias,
		};
		return true;
	}
	return false;
}

struct python_collector python_process_collector(const struct python_process *python)
{
	return (struct python_collector){
		.reader = &python->reader,
		.runtime = module_symbol(python->module, "_PyRuntime") + python->bias,
		.function_type = module_symbol(python->module, "PyFunction_Type") + python->bias,
	};
}

bool python_is_code(const struct python_process *python, uint64_t object)
{
	return python_type_dealloc(&python->reader, python_object_type(&python->reader, object)) ==
	       python->interpreter->free_code + python->bias;
}

char *python_process_text(const struct python_process *python, uint64_t object)
{
	return python_string_text(&python->reader, object);
}
