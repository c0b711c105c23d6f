/* The names of Python code objects: from events, or from memory if they were made before the
 * replay. */
#include "common/python/strings.h"
#include "replayer/build/private.h"
#include "replayer/state/python_process.h"

#include <string.h>

enum {
	NESTED_MAX = 1 << 20, /* constants looked at under one code object */
};

/* Before 3.11 a code object does not know its qualified name, but the one that holds it has run. */
static char *qualify(const struct traced_image *image, uint64_t code, const char *name)
{
	function_id scope = (function_id)map_get(&image->python_scopes, code);
	const char *outer =
		scope ? functions_get(image->builder->tree->functions, scope)->name : NULL;

	if (!outer || !strcmp(outer, "<module>"))
		return xstrdup(name);
	return xasprintf("%s.%s%s", outer,
			 map_get(&image->python_classes, scope) ? "" : "<locals>.", name);
}

void python_on_nested(struct traced_image *image, const struct event_python_nested *event)
{
	map_set(&image->python_scopes, event->code, map_get(&image->python_code, event->outer));
}

static void name_code(struct traced_image *image, const struct event_python_code *event,
		      const char *name, const char *file)
{
	AUTO_FREE char *src = xasprintf("%s:%d", file, (int)event->line);
	const char *slash = strrchr(file, '/');
	AUTO_FREE char *qualified = qualify(image, event->code, name);
	function_id function = builder_intern(
		image->builder,
		&(struct function){ qualified, slash ? slash + 1 : file, src, KIND_PYTHON, NULL });
	bool is_comprehension = name[0] == '<' && strcmp(name, "<lambda>") != 0;

	map_set(&image->python_code, event->code, function);
	map_set(&image->python_classes, function, !event->is_function || is_comprehension);
}

void python_on_code(struct traced_image *image, const void *payload, size_t size)
{
	struct event_python_code event;

	if (size < sizeof event)
		return;
	memcpy(&event, payload, sizeof event);

	const uint8_t *characters = (const uint8_t *)payload + sizeof event;
	size_t name_size = (size_t)event.name_length * event.name_width;

	if (size != sizeof event + name_size + (size_t)event.file_length * event.file_width)
		return;

	AUTO_FREE char *name =
		python_string_to_utf8(characters, event.name_length, event.name_width);
	AUTO_FREE char *file =
		python_string_to_utf8(characters + name_size, event.file_length, event.file_width);

	name_code(image, &event, name, file);
}

void python_reach_directly(const struct traced_image *image, struct place *place, uint64_t after)
{
	const struct code_area *area =
		place->builtin ? space_area_at(image->space, GUEST(place->target)) : NULL;

	if (area &&
	    !python_builtin_may_be_meant(area->origin->facts->builtins, place->target - area->bias,
					 after ? after - 1 - area->bias : 0))
		place->builtin = 0;
}

void python_names_deinit(struct traced_image *image)
{
	map_deinit(&image->python_code);
	map_deinit(&image->python_scopes);
	map_deinit(&image->python_classes);
}

static void recall_name(struct traced_image *image, const struct python_process *python,
			uint64_t code)
{
	const struct python_reader *reader = &python->reader;
	AUTO_FREE char *name = python_process_text(python, python_code_name(reader, code));
	AUTO_FREE char *file = python_process_text(python, python_code_file(reader, code));
	const struct event_python_code event = {
		.code = code,
		.line = python_code_first_line(reader, code),
		.is_function = python_code_is_function(reader, code),
	};

	name_code(image, &event, name, file);
}

void python_recall_code(struct traced_image *image, const struct python_process *python,
			uint64_t code)
{
	const struct python_reader *reader = &python->reader;
	VEC(uint64_t) waiting = { 0 };
	size_t budget = NESTED_MAX;

	vec_push(&waiting, code);
	while (waiting.count) {
		const uint64_t outer = waiting.items[--waiting.count];
		const uint64_t count = python_code_constant_count(reader, outer);

		recall_name(image, python, outer);
		for (uint64_t i = 0; i < count && budget; i++, budget--) {
			const uint64_t item = python_code_nested(reader, outer, i);

			if (!item)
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
	AUTO_FREE char *qualified = python_process_text(python, function->name);
	AUTO_FREE char *name =
		python_process_text(python, python_code_name(&python->reader, function->code));
	char *dot = strrchr(qualified, '.');

	if (!dot || strcmp(dot + 1, name) != 0)
		return;
	*dot = '\0';

	const function_id scope = builder_intern(
		image->builder, &(struct function){ qualified, NULL, NULL, KIND_PYTHON, NULL });

	map_set(&image->python_scopes, function->code, scope);
	map_set(&image->python_classes, scope, true);
}

void python_recall_scopes(struct traced_image *image, const struct python_process *python,
			  uint64_t sp)
{
	python_function_list functions = { 0 };

	if (!python->reader.layout->code_constants)
		return;

	const struct python_collector collector = python_process_collector(python);

	if (!image->python_code.count)
		python_add_live_functions(&collector, &functions);
	python_add_collected_functions(&collector, sp, &functions);
	vec_each(function, &functions)
		take_scope(image, python, function);
	vec_each(function, &functions)
		if (!map_get(&image->python_code, function->code))
			python_recall_code(image, python, function->code);
	vec_free(&functions);
}
