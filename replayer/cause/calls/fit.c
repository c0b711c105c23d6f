/* Text that is cut to fit the columns of a report. */
#include "replayer/cause/calls/fit.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/base/text.h"

#include <string.h>

#define ELLIPSIS "…"

enum {
	ESCAPE = '\033',
	/* The first bytes of UTF-8 from U+1000 on, where wide characters begin, and of the
	 * punctuation and arrows that follow them. */
	LEAD_WIDE = 0xe1,
	LEAD_SYMBOLS = 0xe2,
	HEAD_SHARE = 4, /* the start of a pair gets one column in this many, and so does context */
};

/* Steps past a character or a colour, and returns its width. */
static size_t pass_character(const char **text)
{
	const unsigned char lead = (unsigned char)**text;

	if (lead == ESCAPE && strchr(*text, 'm')) {
		*text = strchr(*text, 'm') + 1;
		return 0;
	}
	*text += MAX(text_sequence_length(*text), (size_t)1);
	return lead >= LEAD_WIDE && lead != LEAD_SYMBOLS ? 2 : 1;
}

size_t fit_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += pass_character(&text);
	return width;
}

/* How many bytes of its start fit. */
static int head_size(const char *text, size_t columns)
{
	const char *end = text;

	for (const char *next = text; *next; end = next) {
		const size_t width = pass_character(&next);

		if (width > columns)
			break;
		columns -= width;
	}
	return (int)(end - text);
}

static const char *skip_columns(const char *text, size_t columns)
{
	for (size_t passed = 0; *text && passed < columns;)
		passed += pass_character(&text);
	return text;
}

char *fit_middle(const char *text, size_t columns)
{
	const size_t width = fit_width(text), kept = columns ? columns - 1 : 0, tail = kept / 2;

	if (width <= columns)
		return xstrdup(text);
	return xasprintf("%.*s" ELLIPSIS "%s", head_size(text, kept - tail), text,
			 skip_columns(text, width - tail));
}

char *fit_start(const char *text, size_t columns)
{
	if (fit_width(text) <= columns)
		return xstrdup(text);
	return xasprintf("%.*s" ELLIPSIS, head_size(text, columns ? columns - 1 : 0), text);
}

static size_t common_width(const char *a, const char *b)
{
	size_t width = 0;

	while (*a) {
		const char *start = a;
		const size_t next = pass_character(&a);

		if (strncmp(start, b, (size_t)(a - start)) != 0)
			break;
		b += a - start;
		width += next;
	}
	return width;
}

void fit_pair(char *fitted[SIDES], const char *const texts[SIDES], size_t columns)
{
	const size_t common = common_width(texts[SIDE_A], texts[SIDE_B]);
	const size_t widest = MAX(fit_width(texts[SIDE_A]), fit_width(texts[SIDE_B]));
	const size_t head = columns / HEAD_SHARE, rest = columns - MIN(columns, head + 1);

	for (enum side side = 0; side < SIDES; side++) {
		const char *text = texts[side];

		if (widest <= columns || common == widest) {
			fitted[side] = fit_middle(text, columns);
		} else if (common <= 2 * head + 1) {
			fitted[side] = fit_start(text, columns);
		} else {
			AUTO_FREE char *end = fit_start(
				skip_columns(text, MIN(common - head, widest - rest)), rest);

			fitted[side] =
				xasprintf("%.*s" ELLIPSIS "%s", head_size(text, head), text, end);
		}
	}
}

void fit_print_lines(FILE *out, const char *text)
{
	while (*text) {
		const size_t length = strcspn(text, "\n");
		AUTO_FREE char *line = xasprintf("%.*s", (int)length, text);
		AUTO_FREE char *fitted = fit_middle(line, REPORT_COLUMNS);

		fprintf(out, "%s\n", fitted);
		text += length + (text[length] == '\n');
	}
}
