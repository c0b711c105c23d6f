/* The names of Python code that was loaded before the replay began. */
#include "replayer/build/build.h"
#include "replayer/state/python_objects.h"

#include <string.h>

enum {
	NESTED_MAX = 1 << 20, /* constants looked at under one code object */
};

static void name_code(struct traced_image *image, const struct python_process *python,
		      uint64_t code)
{
	const struct python_layout *layout = python->layout;
	AUTO_FREE char *name = python_string_in(python, code + layout->code_name);
	AUTO_FREE char *file = python_string_in(python, code + layout->code_file);
	const struct event_python_code event = {
		.code = code,
		.line = (uint32_t)peek_word(python->peek, code + layout->code_line),
		.is_function =
			peek_word(python->peek, code + layout->code_flags) & PYTHON_CODE_OPTIMIZED,
	};

	python_name_code(image, &event, name, file);
}

void python_recall_code(struct traced_image *image, const struct python_process *python,
			uint64_t code)
{
	const struct python_layout *layout = python->layout;
	VEC(uint64_t) waiting = { 0 };
	size_t budget = NESTED_MAX;

	vec_push(&waiting, code);
	while (waiting.count) {
		const uint64_t outer = waiting.items[--waiting.count];

		name_code(image, python, outer);
		if (!layout->code_constants)
			break;

		uint64_t at = peek_word(python->peek, outer + layout->code_constants) +
			      layout->object_size;

		/* A tuple's items follow its size. */
		for (uint64_t left = peek_word(python->peek, at); left && budget;
		     left--, budget--) {
			const uint64_t item = peek_word(python->peek, at += sizeof at);

			if (!python_is_code(python, item))
				continue;
			python_on_nested(image, &(struct event_python_nested){ item, outer });
			vec_push(&waiting, item);
		}
	}
	vec_free(&waiting);
}

/* A decorator may have given the function another's name, which says nothing of its code. */
static void take_scope(struct traced_image *image, const struct python_process *python,
		       const struct python_function *function)
{
	AUTO_FREE char *qualified = python_string_in(python, function->name_field);
	AUTO_FREE char *name = python_string_in(python, function->code + python->layout->code_name);
	char *dot = strrchr(qualified, '.');

	if (!dot || strcmp(dot + 1, name) != 0)
		return;
	*dot = '\0';

	const function_id scope = builder_intern(
		image->builder, &(struct function){ qualified, NULL, NULL, KIND_PYTHON });

	map_set(&image->python_scopes, function->code, scope);
	map_set(&image->python_classes, scope, true);
}

void python_recall_scopes(struct traced_image *image, const struct python_process *python,
			  uint64_t sp)
{
	python_function_list functions = { 0 };

	if (!python->layout->code_constants)
		return;
	if (!image->python_code.count)
		functions = python_live_functions(python);
	python_add_collected_functions(python, sp, &functions);
	vec_each(function, &functions)
		take_scope(image, python, function);
	vec_each(function, &functions)
		if (!map_get(&image->python_code, function->code))
			python_recall_code(image, python, function->code);
	vec_free(&functions);
}
