/* Long function names cut down to what a viewer shows. */
#include "replayer/calls/shorten.h"

#include "common/base/alloc.h"
#include "common/base/text.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define ELLIPSIS "…"

enum {
	ROOM = SHORT_NAME_MAX - (sizeof ELLIPSIS - 1), /* beside one ellipsis */
	KEPT_END = ROOM / 2, /* enough for the offset in "module+0x4a30" */
};

/* Not the bracket of `operator<`, of Python's `<locals>` or of Rust's `<T as Trait>`. */
static bool opens_arguments(const char *name, const char *at)
{
	static const char keyword[] = "operator";
	size_t before = (size_t)(at - name);
	size_t length = sizeof keyword - 1;

	if (*at != '<' || !before || (before >= length && !memcmp(at - length, keyword, length)))
		return false;
	return isalnum((unsigned char)at[-1]) || strchr("_:)] ", at[-1]);
}

/* The bracket that closes the one at `at`, or NULL. */
static const char *closing_bracket(const char *at)
{
	for (size_t depth = 0; *at; at++) {
		if (*at == '<')
			depth++;
		else if (*at == '>' && at[-1] != '-' && --depth == 0)
			return at;
	}
	return NULL;
}

/* The result is no longer than the name. */
static char *without_arguments(const char *name)
{
	static const char elided[] = "<" ELLIPSIS ">";
	char *result = xmalloc(strlen(name) + 1);
	char *end = result;
	bool balanced = true;

	for (const char *at = name; *at; at++) {
		const char *close = NULL;

		if (balanced && opens_arguments(name, at)) {
			close = closing_bracket(at);
			balanced = close != NULL;
		}
		if (close && (size_t)(close - at) >= sizeof elided - 1) {
			end = stpcpy(end, elided);
			at = close;
		} else {
			*end++ = *at;
		}
	}
	*end = '\0';
	return result;
}

/* The longest ending that fits and starts with the separator of a scope, or NULL. */
static const char *inner_scopes(const char *name, size_t length)
{
	/* The dots in "libfoo.so.1+0x40" are not scopes. */
	const char *separator = strstr(name, "::") ? "::" : strstr(name, "+0x") ? NULL : ".";
	const char *at = separator ? strstr(name + length - ROOM, separator) : NULL;

	return at && at[strlen(separator)] ? at : NULL;
}

static void cut_middle(struct shortened *result, const char *name, size_t length)
{
	const char *end = name + length - KEPT_END;
	size_t kept = ROOM - KEPT_END;

	while (kept && !text_sequence_length(name + kept))
		kept--;
	while (*end && !text_sequence_length(end))
		end++;
	memcpy(stpcpy(mempcpy(result->text, name, kept), ELLIPSIS), end, strlen(end) + 1);
}

struct shortened shorten_name(const char *name)
{
	struct shortened result = { 0 };
	AUTO_FREE char *plain =
		strlen(name) > SHORT_NAME_MAX ? without_arguments(name) : xstrdup(name);
	size_t length = strlen(plain);

	if (length <= SHORT_NAME_MAX) {
		memcpy(result.text, plain, length + 1);
		return result;
	}

	const char *inner = inner_scopes(plain, length);

	if (inner)
		memcpy(stpcpy(result.text, ELLIPSIS), inner, strlen(inner) + 1);
	else
		cut_middle(&result, plain, length);
	return result;
}
