/* Picks the subcommand. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/options_describe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The manual page, the completions and the Debian package take theirs from here. */
#define VERSION "0.1.0"

static const struct command *const commands[] = {
	&record_command, &replay_command, &tree_command, &diff_command,
	&stats_command,	 &stack_command,  &why_command,	 &debug_command,
	&hunt_command,	 &info_command,	  NULL,
};

static void print_usage(FILE *out)
{
	fputs("usage: calltrace COMMAND [OPTION...]\n"
	      "       calltrace --help | --version\n\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-8s%s\n", (*command)->name, (*command)->summary);
	fputs("\nEach command has --help. For example:\n"
	      "  calltrace record ./prog\n"
	      "  calltrace tree trace.dir > tree.json\n"
	      "  calltrace diff a.json b.json\n",
	      out);
}

static const struct command *find_command(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (strcmp((*command)->name, name) == 0)
			return *command;
	diag_fail("unknown command %s; see calltrace --help", name);
}

/* Our own files must not land on a standard descriptor that the user has closed. Its stand-in can
 * be neither read nor written, and a program that we start does not inherit it. */
static void occupy_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_PATH | O_CLOEXEC) != fd)
			diag_fail("cannot open /dev/null: %s", strerror(errno));
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return 2;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_usage(stdout);
		return 0;
	}
	if (!strcmp(argv[1], "--version"))
		return puts("calltrace " VERSION) < 0 || fflush(stdout) ? 2 : 0;
	/* The build uses this to make the manual page and the completions. */
	if (!strcmp(argv[1], "--fill-template")) {
		options_fill_template(stdin, stdout, VERSION, commands);
		return 0;
	}

	const struct command *command = find_command(argv[1]);

	occupy_closed_descriptors();
	/* With these ignored, a write that fails gives an error to report. A program that the
	 * command starts would inherit that. */
	if (command->operands != OPERANDS_PROGRAM) {
		signal(SIGPIPE, SIG_IGN);
		signal(SIGXFSZ, SIG_IGN);
	}
	return command->run(argc - 1, argv + 1);
}
