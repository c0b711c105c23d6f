/* Fills the templates of the manual page and the completions. */
#include "common/base/diag.h"
#include "common/base/macros.h"
#include "common/base/options_describe.h"

#include <errno.h>
#include <string.h>

#define VERSION_MARK "@VERSION@"

static const struct part {
	const char *mark;
	void (*print)(FILE *out, const struct command *command);
} parts[] = {
	{ "@MANUAL_SUMMARIES@", options_print_manual_summary },
	{ "@MANUAL_COMMANDS@", options_print_manual_section },
	{ "@BASH_NAMES@", options_print_bash_name },
	{ "@BASH_COMMANDS@", options_print_bash_case },
	{ "@ZSH_NAMES@", options_print_zsh_name },
	{ "@ZSH_COMMANDS@", options_print_zsh_case },
};

static const struct part *find_part(const char *mark)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strcmp(parts[i].mark, mark) == 0)
			return &parts[i];
	diag_fail("the template asks for %s, which is not a known part", mark);
}

static void print_part(FILE *out, const struct part *part, const struct command *const *commands)
{
	for (; *commands; commands++)
		part->print(out, *commands);
}

static void print_line(FILE *out, const char *line, const char *version)
{
	for (const char *mark; (mark = strstr(line, VERSION_MARK));
	     line = mark + strlen(VERSION_MARK))
		fprintf(out, "%.*s%s", (int)(mark - line), line, version);
	fprintf(out, "%s\n", line);
}

void options_fill_template(FILE *in, FILE *out, const char *version,
			   const struct command *const *commands)
{
	AUTO_FREE char *line = NULL;

	for (size_t capacity = 0; getline(&line, &capacity, in) >= 0;) {
		line[strcspn(line, "\n")] = '\0';
		if (line[0] == '@' && !strstr(line, VERSION_MARK))
			print_part(out, find_part(line), commands);
		else
			print_line(out, line, version);
	}
	if (ferror(in))
		diag_fail("cannot read the template: %s", strerror(errno));
	if (fflush(out) || ferror(out))
		diag_fail("cannot write the filled template: %s", strerror(errno));
}
