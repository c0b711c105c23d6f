/* The characters of a Python string as UTF-8. */
#include "common/python/strings.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/base/text.h"

#include <string.h>

char *python_string_to_utf8(const uint8_t *characters, size_t length, size_t width)
{
	char *text = xmalloc(length * UTF8_MAX + 1), *end = text;

	for (size_t i = 0; i < length; i++) {
		uint32_t point = 0;

		memcpy(&point, characters + i * width, MIN(width, sizeof point));
		end = text_put_utf8(end, point ? point : REPLACEMENT_CHARACTER);
	}
	*end = '\0';
	return text;
}
