/* The names of Python code objects. */
#include "common/python/strings.h"
#include "replayer/build/build.h"

#include <string.h>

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

void python_name_code(struct traced_image *image, const struct event_python_code *event,
		      const char *name, const char *file)
{
	AUTO_FREE char *src = xasprintf("%s:%d", file, (int)event->line);
	const char *slash = strrchr(file, '/');
	AUTO_FREE char *qualified = qualify(image, event->code, name);
	function_id function = builder_intern(
		image->builder,
		&(struct function){ qualified, slash ? slash + 1 : file, src, KIND_PYTHON });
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

	python_name_code(image, &event, name, file);
}

void python_names_deinit(struct traced_image *image)
{
	map_deinit(&image->python_code);
	map_deinit(&image->python_scopes);
	map_deinit(&image->python_classes);
}
