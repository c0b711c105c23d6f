/* The commands' parts of the bash and zsh completions. The templates in packaging/ use them. */
#include "common/base/options_describe.h"

#include <string.h>

static const char *const operand_names[] = {
	[OPERANDS_TRACE] = "trace",
	[OPERANDS_FILES] = "files",
	[OPERANDS_PROGRAM] = "program",
};

static const struct {
	const char *bash, *zsh;
} completions[] = {
	[COMPLETE_NOTHING] = { "nothing", " " },
	[COMPLETE_FOLDER] = { "folder", "_path_files -/" },
	[COMPLETE_FILE] = { "file", "_files" },
};

static void print_choices(FILE *out, const struct option_choice *choices)
{
	for (const struct option_choice *choice = choices; choice->word; choice++)
		fprintf(out, "%s%s", choice == choices ? "" : " ", choice->word);
}

void options_print_bash_name(FILE *out, const struct command *command)
{
	fprintf(out, "\t\t%s\n", command->name);
}

static void print_bash_value(FILE *out, const char *spelling, const struct option_row *row)
{
	fprintf(out, "\t\t\t[%s]=", spelling);
	if (row->choices) {
		fputs("'choice:", out);
		print_choices(out, row->choices);
		fputs("'\n", out);
	} else {
		fprintf(out, "%s\n", completions[row->completes].bash);
	}
}

void options_print_bash_case(FILE *out, const struct command *command)
{
	option_list list = options_list(command);

	fprintf(out, "\t%s)\n\t\toperands=%s\n\t\tflags='", command->name,
		operand_names[command->operands]);
	vec_each(entry, &list)
		fprintf(out, "%s%s", entry == list.items ? "" : " ", entry->row->name);
	fputs("'\n\t\tvalues=(\n", out);
	vec_each(entry, &list) {
		const struct option_row *row = entry->row;

		if (row->value)
			print_bash_value(out, row->name, row);
		if (row->value && row->letter)
			print_bash_value(out, (char[]){ '-', row->letter, '\0' }, row);
	}
	fputs("\t\t)\n\t\t;;\n", out);
	vec_free(&list);
}

/* Prints text for the inside of single quotes, with a backslash before each of `special`. */
static void print_quoted(FILE *out, const char *text, const char *special)
{
	for (; *text; text++) {
		if (strchr(special, *text))
			fputc('\\', out);
		if (*text == '\'')
			fputs("'\\''", out);
		else
			fputc(*text, out);
	}
}

void options_print_zsh_name(FILE *out, const struct command *command)
{
	fprintf(out, "\t\t'%s:", command->name);
	print_quoted(out, command->summary, "\\");
	fputs("'\n", out);
}

/* An argument of _arguments. `joiner` tells it how a value may be attached to this spelling. */
static void print_zsh_option(FILE *out, const char *spelling, const char *joiner,
			     const struct option_row *row)
{
	AUTO_FREE char *text = options_explain(row);

	fprintf(out, "\t\t\t'%s%s%s[", row->repeats ? "*" : "", spelling, row->value ? joiner : "");
	print_quoted(out, text, "\\]");
	fputc(']', out);
	if (row->choices) {
		fprintf(out, ":%s:(", row->value);
		print_choices(out, row->choices);
		fputc(')', out);
	} else if (row->value) {
		fprintf(out, ":%s:%s", row->value, completions[row->completes].zsh);
	}
	fputs("'\n", out);
}

void options_print_zsh_case(FILE *out, const struct command *command)
{
	option_list list = options_list(command);

	fprintf(out, "\t%s)\n\t\toperands=%s\n\t\tspecs=(\n", command->name,
		operand_names[command->operands]);
	vec_each(entry, &list) {
		const struct option_row *row = entry->row;

		print_zsh_option(out, row->name, "=", row);
		if (row->letter)
			print_zsh_option(out, (char[]){ '-', row->letter, '\0' }, "+", row);
	}
	fputs("\t\t)\n\t\t;;\n", out);
	vec_free(&list);
}
