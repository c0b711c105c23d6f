/* The commands' parts of the manual page, in roff. */
#include "common/base/options_describe.h"

#include <string.h>

enum {
	SOURCE_WIDTH = 70 /* of a line before it is escaped; man fills the lines anew */
};

static void print_escaped(FILE *out, const char *text, size_t length)
{
	/* A line that starts with a dot would be a request. */
	if (*text == '.')
		fputs("\\&", out);
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\\')
			fputs("\\e", out);
		else if (text[i] == '-')
			fputs("\\-", out);
		else if (text[i] == '\'')
			fputs("\\(aq", out);
		else
			fputc(text[i], out);
	}
}

static void print_line(FILE *out, const char *text, size_t length)
{
	print_escaped(out, text, length);
	fputc('\n', out);
}

/* roff knows the end of a sentence by the end of its line. */
static void print_text(FILE *out, const char *text)
{
	while (*text) {
		size_t length = options_line_length(text, SOURCE_WIDTH);
		const char *stop = strstr(text, ". ");

		if (stop && stop < text + length)
			length = (size_t)(stop + 1 - text);
		print_line(out, text, length);
		text += length + strspn(text + length, " ");
	}
}

static void print_option(FILE *out, const struct option_row *row)
{
	AUTO_FREE char *text = options_explain(row);

	fputs(".TP\n\\fB", out);
	if (row->letter)
		fprintf(out, "\\-%c, ", row->letter);
	print_escaped(out, row->name, strlen(row->name));
	fputs("\\fR", out);
	if (row->value)
		fprintf(out, " \\fI%s\\fR", row->value);
	fputc('\n', out);
	print_text(out, text);
}

static void print_examples(FILE *out, const char *const *lines)
{
	fprintf(out, ".PP\n%s:\n.RS 4\n.EX\n", lines[1] ? "Examples" : "Example");
	for (; *lines; lines++)
		print_line(out, *lines, strlen(*lines));
	fputs(".EE\n.RE\n", out);
}

void options_print_manual_summary(FILE *out, const struct command *command)
{
	fprintf(out, ".TP\n.B %s\n", command->name);
	print_text(out, command->summary);
}

void options_print_manual_section(FILE *out, const struct command *command)
{
	AUTO_FREE char *usage = options_usage(command);
	option_list list = options_list(command);

	fprintf(out, ".SS calltrace %s\ncalltrace %s\n", command->name, command->name);
	print_text(out, usage);
	fputs(".PP\n", out);
	print_text(out, command->description);
	print_text(out, command->statuses);
	vec_each(entry, &list) {
		if (options_new_title(&list, entry))
			fprintf(out, ".PP\n%s is any of these:\n", entry->title);
		print_option(out, entry->row);
	}
	print_examples(out, command->examples);
	vec_free(&list);
}
