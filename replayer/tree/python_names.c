/* The names of Python code objects. */
#include "replayer/tree/build.h"

#include <string.h>

enum {
	UTF8_MAX = 4,
	REPLACEMENT = 0xfffd,
};

static char *put_utf8(char *out, uint32_t point)
{
	static const uint8_t leads[UTF8_MAX] = { 0, 0xc0, 0xe0, 0xf0 };

	if (!point || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
		point = REPLACEMENT;

	unsigned more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

	*out++ = (char)(leads[more] | point >> 6 * more);
	while (more--)
		*out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return out;
}

static char *to_utf8(const uint8_t *characters, size_t length, size_t width)
{
	char *text = xmalloc(length * UTF8_MAX + 1), *end = text;

	for (size_t i = 0; i < length; i++) {
		uint32_t point = 0;

		memcpy(&point, characters + i * width, MIN(width, sizeof point));
		end = put_utf8(end, point);
	}
	*end = '\0';
	return text;
}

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

	AUTO_FREE char *name = to_utf8(characters, event.name_length, event.name_width);
	AUTO_FREE char *file = to_utf8(characters + name_size, event.file_length, event.file_width);
	AUTO_FREE char *src = xasprintf("%s:%d", file, (int)event.line);
	const char *slash = strrchr(file, '/');
	AUTO_FREE char *qualified = qualify(image, event.code, name);
	function_id function = builder_intern(
		image->builder,
		&(struct function){ qualified, slash ? slash + 1 : file, src, KIND_PYTHON });
	bool is_comprehension = name[0] == '<' && strcmp(name, "<lambda>") != 0;

	map_set(&image->python_code, event.code, function);
	map_set(&image->python_classes, function, !event.is_function || is_comprehension);
}
