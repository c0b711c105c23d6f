/* Describes commands from their tables: as --help, as the manual page and as completions. */
#pragma once

#include "common/base/options.h"

#include <stdio.h>

void options_print_help(FILE *out, const struct command *command);

/* Copies a template of packaging/ from `in` to `out`. @VERSION@ becomes the version, and a line
 * such as @MANUAL_COMMANDS@ becomes that part for each of `commands`, which end with NULL.
 * Fails with a message for a part that is unknown, or if reading or writing fails. */
void options_fill_template(FILE *in, FILE *out, const char *version,
			   const struct command *const *commands);

/* The parts, each for one command. */
void options_print_manual_summary(FILE *out, const struct command *command);
void options_print_manual_section(FILE *out, const struct command *command);
void options_print_bash_name(FILE *out, const struct command *command);
void options_print_bash_case(FILE *out, const struct command *command);
void options_print_zsh_name(FILE *out, const struct command *command);
void options_print_zsh_case(FILE *out, const struct command *command);

/* The rest is the wording that they share. The caller frees each string. */

/* "json (the default), text or folded", or the same with no remarks. */
char *options_list_choices(const struct option_choice *choices, bool with_remarks);

/* A row's help, with its choices and whether it may be repeated. */
char *options_explain(const struct option_row *row);

/* The usage line after the command's name: "[-o DIR] [--chaos] PROGRAM". */
char *options_usage(const struct command *command);

/* The title, if this entry of the list is the first under it, or else NULL. */
const char *options_new_title(const option_list *list, const struct option_entry *entry);

/* How much of the text goes on a line that has room for `width` characters. A line ends at a space
 * that is not between square brackets, so it is longer if its first word is. */
size_t options_line_length(const char *text, size_t width);
