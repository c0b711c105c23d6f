/* A command's --help, and the wording that the manual page and the completions share with it. */
#include "common/base/macros.h"
#include "common/base/options_describe.h"

#include <string.h>

enum {
	LINE_WIDTH = 80,
	INDENT = 2,
	GAP = 2,       /* between an option and its help */
	LABEL_MAX = 18 /* a longer option has its help on the next line */
};

__attribute__((format(printf, 2, 3))) static void append(char **text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *more = xvasprintf(format, args);
	va_end(args);

	AUTO_FREE char *earlier = *text;

	*text = xasprintf("%s%s", earlier, more);
}

char *options_list_choices(const struct option_choice *choices, bool with_remarks)
{
	char *text = xstrdup("");

	for (const struct option_choice *choice = choices; choice->word; choice++) {
		if (choice != choices)
			append(&text, choice[1].word ? ", " : " or ");
		append(&text, "%s", choice->word);
		if (with_remarks && choice->remark)
			append(&text, " (%s)", choice->remark);
	}
	return text;
}

char *options_explain(const struct option_row *row)
{
	char *text = xstrdup(row->help);

	if (row->choices) {
		AUTO_FREE char *choices = options_list_choices(row->choices, true);

		append(&text, ": %s", choices);
	}
	if (row->repeats)
		append(&text, "; may be repeated");
	return text;
}

const char *options_new_title(const option_list *list, const struct option_entry *entry)
{
	const char *before = entry == list->items ? NULL : entry[-1].title;

	return entry->title && before && !strcmp(entry->title, before) ? NULL : entry->title;
}

static void append_usage(char **text, const struct option_row *row)
{
	if (row->letter)
		append(text, "[-%c", row->letter);
	else
		append(text, "[%s", row->name);
	if (row->value)
		append(text, " %s", row->value);
	append(text, "] ");
}

char *options_usage(const struct command *command)
{
	option_list list = options_list(command);
	char *text = xstrdup("");

	vec_each(entry, &list) {
		if (options_new_title(&list, entry))
			append(&text, "[%s] ", entry->title);
		/* Only --help has no handler, and it goes without saying. */
		if (!entry->title && entry->row->take)
			append_usage(&text, entry->row);
	}
	append(&text, "%s", command->operand_usage);
	vec_free(&list);
	return text;
}

size_t options_line_length(const char *text, size_t width)
{
	size_t length = 0;
	int brackets = 0;

	for (size_t at = 0; !length || at <= width; at++) {
		if (!text[at])
			return at;
		brackets += (text[at] == '[') - (text[at] == ']');
		if (text[at] == ' ' && !brackets)
			length = at;
	}
	return length;
}

/* The line has been written up to `column`, and further lines start there too. */
static void print_wrapped(FILE *out, int column, const char *text)
{
	for (;;) {
		const size_t length = options_line_length(text, (size_t)(LINE_WIDTH - column));

		fprintf(out, "%.*s\n", (int)length, text);
		if (!text[length])
			return;
		text += length + 1;
		fprintf(out, "%*s", column, "");
	}
}

/* Such as "-o, --output DIR". */
static char *label_of(const struct option_row *row)
{
	char *label =
		row->letter ? xasprintf("-%c, %s", row->letter, row->name) : xstrdup(row->name);

	if (row->value)
		append(&label, " %s", row->value);
	return label;
}

static int label_width(const option_list *list)
{
	size_t width = 0;

	vec_each(entry, list) {
		AUTO_FREE char *label = label_of(entry->row);

		if (strlen(label) <= LABEL_MAX)
			width = MAX(width, strlen(label));
	}
	return (int)width;
}

static void print_option(FILE *out, const struct option_row *row, int width)
{
	AUTO_FREE char *label = label_of(row);
	AUTO_FREE char *text = options_explain(row);
	const int column = INDENT + width + GAP;

	if (strlen(label) > (size_t)width)
		fprintf(out, "%*s%s\n%*s", INDENT, "", label, column, "");
	else
		fprintf(out, "%*s%-*s", INDENT, "", width + GAP, label);
	print_wrapped(out, column, text);
}

static void print_options(FILE *out, const struct command *command)
{
	option_list list = options_list(command);
	const int width = label_width(&list);

	vec_each(entry, &list) {
		if (options_new_title(&list, entry))
			fprintf(out, "\n%s is any of these:\n", entry->title);
		print_option(out, entry->row, width);
	}
	vec_free(&list);
}

void options_print_help(FILE *out, const struct command *command)
{
	AUTO_FREE char *start = xasprintf("usage: calltrace %s ", command->name);
	AUTO_FREE char *usage = options_usage(command);

	fputs(start, out);
	print_wrapped(out, (int)strlen(start), usage);
	fputc('\n', out);
	print_wrapped(out, 0, command->description);
	print_wrapped(out, 0, command->statuses);
	fputc('\n', out);
	print_options(out, command);
	fputs(command->examples[1] ? "\nexamples:\n" : "\nexample:\n", out);
	for (const char *const *line = command->examples; *line; line++)
		fprintf(out, "%*s%s\n", INDENT, "", *line);
}
