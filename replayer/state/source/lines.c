/* Cuts a source file into lines, and makes each fit to be shown. */
#include "replayer/state/source/lines.h"

#include "common/base/text.h"
#include "replayer/state/source_text.h"

#include <ctype.h>
#include <string.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";

static bool has_lone_return(const char *text)
{
	while ((text = strchr(text, '\r')))
		if (*++text && *text != '\n')
			return true;
	return false;
}

void source_lines_init(struct source_lines *lines, const void *bytes, size_t size)
{
	const size_t mark = strlen(byte_order_mark);

	*lines = (struct source_lines){ .bytes = xcalloc(size + 1, 1) };
	if (size)
		memcpy(lines->bytes, bytes, size);
	if (strlen(lines->bytes) != size || has_lone_return(lines->bytes))
		return;
	vec_push(&lines->starts,
		 strncmp(lines->bytes, byte_order_mark, mark) == 0 ? (uint32_t)mark : 0);
	for (uint32_t at = 0; at < size; at++)
		if (lines->bytes[at] == '\n' || at + 1 == size)
			vec_push(&lines->starts, at + 1);
}

void source_lines_deinit(struct source_lines *lines)
{
	for (size_t i = 0; i < lines->shown.capacity; i++)
		free((void *)(uintptr_t)lines->shown.slots[i].value);
	map_deinit(&lines->shown);
	vec_free(&lines->starts);
	free(lines->bytes);
}

/* A byte that is not UTF-8 is taken for Latin-1. */
static char *make_shown(const char *from, const char *end)
{
	char text[SOURCE_TEXT_WIDTH * UTF8_MAX + sizeof "…"], *to = text;

	while (from < end && isspace((unsigned char)*from))
		from++;
	while (from < end && isspace((unsigned char)end[-1]))
		end--;
	for (size_t width = 0; from < end && width < SOURCE_TEXT_WIDTH; width++) {
		const size_t length = *from == '\t' ? 0 : text_sequence_length(from);

		to = length ? mempcpy(to, from, length)
			    : text_put_utf8(to, *from == '\t' ? ' ' : (unsigned char)*from);
		from += length ? length : 1;
	}
	return xasprintf("%.*s%s", (int)(to - text), text, from < end ? "…" : "");
}

const char *source_lines_get(struct source_lines *lines, uint64_t number)
{
	if (!number || number >= lines->starts.count)
		return NULL;

	char *text = map_get_pointer(&lines->shown, number);

	if (!text) {
		text = make_shown(lines->bytes + lines->starts.items[number - 1],
				  lines->bytes + lines->starts.items[number]);
		map_set_pointer(&lines->shown, number, text);
	}
	return *text ? text : NULL;
}
