/* Users' bytes as text that is safe in JSON and on a terminal. */
#include "common/base/text.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"

#include <ctype.h>
#include <json-c/json.h>
#include <stdbool.h>
#include <string.h>

static const char replacement[] = "\xef\xbf\xbd";

char *text_copy(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

char *text_put_utf8(char *to, uint32_t code)
{
	static const unsigned char leads[UTF8_MAX] = { 0, 0xc0, 0xe0, 0xf0 };

	if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		code = REPLACEMENT_CHARACTER;

	unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

	*to++ = (char)(leads[more] | code >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return to;
}

size_t text_sequence_length(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;
	unsigned lead = bytes[0];

	if (lead < 0x80)
		return lead != 0;
	if (lead < 0xc2 || lead > 0xf4)
		return 0;

	/* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
	unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
	size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;

	if (bytes[1] < low || bytes[1] > high)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

char *text_to_utf8(const char *bytes)
{
	char *copy = xmalloc(strlen(bytes) * (sizeof replacement - 1) + 1);
	char *end = copy;

	while (*bytes) {
		size_t length = text_sequence_length(bytes);

		end = length ? mempcpy(end, bytes, length) : stpcpy(end, replacement);
		bytes += length ? length : 1;
	}
	*end = '\0';
	return xrealloc(copy, (size_t)(end - copy) + 1);
}

static bool is_control(const unsigned char *bytes)
{
	return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

void text_print_escaped(FILE *out, const char *text)
{
	while (*text) {
		size_t length = text_sequence_length(text);

		if (length && !is_control((const unsigned char *)text)) {
			fwrite(text, 1, length, out);
			text += length;
		} else {
			fprintf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
}

char *text_escaped(const char *text)
{
	char *copy = xmalloc(strlen(text) * strlen("\\x00") + 1);
	char *end = copy;

	while (*text) {
		size_t length = text_sequence_length(text);

		if (length && !is_control((const unsigned char *)text)) {
			end = mempcpy(end, text, length);
			text += length;
		} else {
			end += snprintf(end, sizeof "\\x00", "\\x%02x", (unsigned char)*text++);
		}
	}
	*end = '\0';
	return xrealloc(copy, (size_t)(end - copy) + 1);
}

struct json_object *text_to_json(const char *bytes)
{
	AUTO_FREE char *valid = text_to_utf8(bytes);

	return json_object_new_string(valid);
}

/* Outside its strings JSON is plain ASCII, so any byte that needs changing is inside one. */
char *text_json_made_safe(const char *json)
{
	char *copy = xmalloc(strlen(json) * strlen("\\u0000") + 1);
	char *end = copy;

	while (*json) {
		const unsigned char *bytes = (const unsigned char *)json;
		size_t length = text_sequence_length(json);

		if (!length)
			end = stpcpy(end, replacement);
		else if (bytes[0] >= ' ' && is_control(bytes))
			end += snprintf(end, sizeof "\\u0000", "\\u%04x", bytes[length - 1]);
		else
			end = mempcpy(end, json, length);
		json += length ? length : 1;
	}
	*end = '\0';
	return xrealloc(copy, (size_t)(end - copy) + 1);
}

char *text_of_json(struct json_object *value)
{
	const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);

	if (!text)
		diag_fail("out of memory");
	return text_json_made_safe(text);
}

char *text_quoted(const char *bytes)
{
	struct json_object *string = json_object_new_string(bytes);
	char *quoted = text_of_json(string);

	json_object_put(string);
	return quoted;
}

void text_print_quoted(FILE *out, const char *bytes)
{
	AUTO_FREE char *quoted = text_quoted(bytes);

	fputs(quoted, out);
}

void json_add_text(struct json_object *object, const char *key, const char *text)
{
	if (text)
		json_object_object_add(object, key, text_to_json(text));
}

void json_add_flag(struct json_object *object, const char *key, bool is_set)
{
	if (is_set)
		json_object_object_add(object, key, json_object_new_boolean(true));
}

/* Within $'…', a shell reads \xNN as the byte. */
char *text_shell_word(const char *bytes)
{
	VEC(char) quoted = { 0 };
	bool is_plain = *bytes;

	for (const char *at = bytes; *at; at++) {
		is_plain &= isalnum((unsigned char)*at) || strchr("+,-./:=@_", *at);
		if (*at == '\'' || *at == '\\')
			vec_push(&quoted, '\\');
		vec_push(&quoted, *at);
	}
	vec_push(&quoted, '\0');

	AUTO_FREE char *escaped = text_escaped(quoted.items);

	vec_free(&quoted);
	return is_plain ? xstrdup(bytes)
			: xasprintf(strchr(escaped, '\\') ? "$'%s'" : "'%s'", escaped);
}
