/* Picks the subcommand. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/macros.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

/* The manual page and the Debian package take theirs from --version. */
#define VERSION "0.1.0"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "record", record_command, "run a program and write a trace of it" },
	{ "replay", replay_command, "run it again from the trace, and print what it printed" },
	{ "tree", tree_command, "write every call that it made, as JSON" },
	{ "diff", diff_command, "show where two runs parted" },
	{ "stats", stats_command, "count the calls of each function" },
	{ "stack", stack_command, "show where each thread was at the end, or at a checkpoint" },
	{ "info", info_command, "describe a trace" },
};

static void print_usage(FILE *out)
{
	fputs("usage: calltrace COMMAND [OPTION...]\n"
	      "       calltrace --help | --version\n\n",
	      out);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-8s%s\n", commands[i].name, commands[i].summary);
	fputs("\nEach command has --help. For example:\n"
	      "  calltrace record ./prog\n"
	      "  calltrace tree trace.dir > tree.json\n"
	      "  calltrace diff a.json b.json\n",
	      out);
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
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (strcmp(argv[1], commands[i].name) != 0)
			continue;

		/* A recorded program would inherit this. */
		if (commands[i].run != record_command)
			signal(SIGPIPE, SIG_IGN);
		return commands[i].run(argc - 1, argv + 1);
	}
	diag_fail("unknown command %s; see calltrace --help", argv[1]);
}
