/* calltrace tree and calltrace stats: replay a trace, and write its calls or their counts. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/options.h"
#include "replayer/tree/from_trace.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char tree_help[] =
	"usage: calltrace tree [--internals] [TRACE]\n"
	"\n"
	"Replays the trace (default trace.dir) and writes every call as JSON, one to a line.\n"
	"Exits with 0 if the trace is whole, 1 if it is partial, and 2 on failure.\n"
	"\n"
	"  --internals  show the C functions of a Python interpreter too\n"
	"\n"
	"example:\n"
	"  calltrace tree trace.dir > tree.json && fx tree.json\n";

static const char stats_help[] =
	"usage: calltrace stats [--json] [--internals] [TRACE]\n"
	"\n"
	"Replays the trace (default trace.dir) and counts the calls of each function.\n"
	"Exits with 0 if the trace is whole, 1 if it is partial, and 2 on failure.\n"
	"\n"
	"  --json       print one JSON object\n"
	"  --internals  count the C functions of a Python interpreter too\n"
	"\n"
	"example:\n"
	"  calltrace stats | head\n";

struct tree_options {
	struct tree_source source;
	bool json;
};

static struct tree_options parse_options(int argc, char **argv, bool is_stats)
{
	static const struct option known[] = { { "json", no_argument, NULL, 'j' },
					       { "internals", no_argument, NULL, 'i' },
					       { "help", no_argument, NULL, 'h' },
					       { 0 } };
	struct tree_options options = { 0 };

	for (int option; (option = options_next(argc, argv, ":h", known + !is_stats,
						is_stats ? stats_help : tree_help)) >= 0;) {
		options.json |= option == 'j';
		options.source.internals |= option == 'i';
	}
	options.source.trace = options_trace(argc, argv);
	return options;
}

static int run(int argc, char **argv, bool is_stats)
{
	const struct tree_options options = parse_options(argc, argv, is_stats);
	struct tree tree = { .functions = functions_create() };
	enum replay_status status;
	int error;

	if (is_stats) {
		AUTO_FREE uint64_t *counts = NULL;

		status = counts_from_trace(tree.functions, &options.source, &counts);
		error = stats_write(tree.functions, counts, options.json, STDOUT_FILENO);
	} else {
		tree.store = store_create(tree.functions, TREE_STORE_BUDGET);
		status = tree_from_trace(&tree, &options.source);
		error = tree_write_json(&tree, STDOUT_FILENO);
		store_destroy(tree.store);
	}
	if (error && error != -EPIPE)
		diag_fail("cannot write to standard output: %s", strerror(-error));
	functions_destroy(tree.functions);
	tree_deinit(&tree);
	return (int)status;
}

int tree_command(int argc, char **argv)
{
	return run(argc, argv, false);
}

int stats_command(int argc, char **argv)
{
	return run(argc, argv, true);
}
