/* The characters of a Python string as UTF-8. */
#include "common/python/strings.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"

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

char *python_string_to_utf8(const uint8_t *characters, size_t length, size_t width)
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
