/* calltrace tree and calltrace stats: replay a trace, and write its calls or their counts. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/options.h"
#include "common/base/progress.h"
#include "common/symbols/debug_folders.h"
#include "replayer/build/from_trace.h"
#include "replayer/calls/visit.h"
#include "replayer/profile/profile.h"
#include "replayer/select/select.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define SELECT_HELP                                                                                \
	"SELECT is any of these; the first three may be repeated:\n"                               \
	"  --root GLOB    keep the calls of NAME or MODULE:NAME, each as a root\n"                 \
	"  --only GLOB    keep calls by function, module, source file or kind:KIND\n"              \
	"  --hide GLOB    drop calls in the same way; their children move up\n"                    \
	"  --depth N      keep N levels\n"                                                         \
	"  --max-nodes N  give an overview of the whole run in at most N nodes\n"                  \
	"  --thread ID    keep one thread, such as 1.2\n"                                          \
	"  --from ID      start at this checkpoint; calltrace info lists them\n"                   \
	"  --to ID        stop at this checkpoint of the same process\n"                           \
	"  --internals    keep the C functions of a Python interpreter too\n"                      \
	"\n--debug-dir DIR, which may be repeated, adds a folder of separate debug files.\n"       \
	"\n  --jobs N       replay at most N processes at once; by default, one for each core\n"

static const char tree_help[] =
	"usage: calltrace tree [SELECT] [--values] [--format FORMAT] [TRACE]\n"
	"\n"
	"Replays the trace (default trace.dir) and writes every call, one to a line.\n"
	"Exits with 0 if the trace is whole, 1 if it is partial, and 2 on failure.\n"
	"\n"
	"  --values         add each call's arguments and result (slower)\n"
	"  --format FORMAT  json (the default), jsonl (flat rows), text (indented),\n"
	"                   folded (for flame graphs) or perfetto (a timeline)\n"
	"\n" SELECT_HELP "\n"
	"examples:\n"
	"  calltrace tree trace.dir > tree.json && fx tree.json\n"
	"  calltrace tree --root main --hide 'libc.so*' --format text | less\n";

static const char stats_help[] =
	"usage: calltrace stats [SELECT] [--json] [TRACE]\n"
	"       calltrace stats [SELECT] [--callers] [--blocks [--disassemble]] [--json]\n"
	"                       [TRACE]\n"
	"       calltrace stats [SELECT] --format FORMAT [TRACE]\n"
	"\n"
	"Replays the trace (default trace.dir) and counts the calls of each function.\n"
	"Exits with 0 if the trace is whole, 1 if it is partial, and 2 on failure.\n"
	"\n"
	"  --json           print one JSON object\n"
	"  --callers        add callers, callees and instructions executed (slower)\n"
	"  --blocks         count how often each basic block ran (slower)\n"
	"  --disassemble    list the instructions of each block\n"
	"  --format FORMAT  export a profile: callgrind, or llvm (a sample profile)\n"
	"The last four take all of SELECT but --max-nodes.\n"
	"\n" SELECT_HELP "\n"
	"example:\n"
	"  calltrace stats --root main | head\n";

/* clang-format off */
#define COMMON_OPTIONS \
	{ "root", required_argument, NULL, 'r' }, \
	{ "only", required_argument, NULL, 'o' }, \
	{ "hide", required_argument, NULL, 'x' }, \
	{ "depth", required_argument, NULL, 'd' }, \
	{ "max-nodes", required_argument, NULL, 'n' }, \
	{ "thread", required_argument, NULL, 't' }, \
	{ "from", required_argument, NULL, 'F' }, \
	{ "to", required_argument, NULL, 'T' }, \
	{ "internals", no_argument, NULL, 'i' }, \
	{ "debug-dir", required_argument, NULL, 'G' }, \
	{ "jobs", required_argument, NULL, 'J' }, \
	{ "help", no_argument, NULL, 'h' }
/* clang-format on */

static const struct option tree_known[] = {
	COMMON_OPTIONS,
	{ "format", required_argument, NULL, 'f' },
	{ "values", no_argument, NULL, 'v' },
	{ 0 },
};

static const struct option stats_known[] = {
	COMMON_OPTIONS,
	{ "json", no_argument, NULL, 'j' },
	{ "callers", no_argument, NULL, 'c' },
	{ "blocks", no_argument, NULL, 'b' },
	{ "disassemble", no_argument, NULL, 'D' },
	{ "format", required_argument, NULL, 'e' },
	{ 0 },
};

static const struct format {
	const char *name;
	int (*write)(const struct tree *tree, int fd);
} formats[] = {
	{ "json", tree_write_json },	     { "jsonl", tree_write_jsonl },
	{ "text", tree_write_text },	     { "folded", tree_write_folded },
	{ "perfetto", tree_write_perfetto },
};

struct tree_options {
	struct tree_source source;
	struct selection selection;
	const struct format *format;
	struct profile_request profile;
	bool json;
};

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (strcmp(formats[i].name, name) == 0)
			return &formats[i];
	diag_fail("--format needs json, jsonl, text, folded or perfetto, not \"%s\"", name);
}

static uint64_t parse_limit(const char *option, const char *text)
{
	uint64_t limit = options_number(option, text);

	if (!limit)
		diag_fail("%s needs at least 1; leave it out for no limit", option);
	return limit;
}

static void take_selection(struct selection *selection, int option, const char *value)
{
	struct globs *globs = option == 'r'   ? &selection->root
			      : option == 'o' ? &selection->only
			      : option == 'x' ? &selection->hide
					      : NULL;

	if (globs)
		vec_push(globs, value);
	else if (option == 'd')
		selection->depth = parse_limit("--depth", value);
	else if (option == 'n')
		selection->max_nodes = parse_limit("--max-nodes", value);
	else if (option == 't')
		selection->thread = value;
}

static void take_window(struct replay_window *window, int option, const char *value)
{
	if (option == 'F') {
		window->has_from = true;
		window->from = options_number("--from", value);
	} else if (option == 'T') {
		window->has_to = true;
		window->to = options_number("--to", value);
	}
}

static void take_profile(struct profile_request *request, int option, const char *value)
{
	request->json |= option == 'j';
	request->callers |= option == 'c';
	request->blocks |= option == 'b';
	request->disassemble |= option == 'D';
	if (option != 'e')
		return;
	if (strcmp(value, "callgrind") == 0)
		request->export = profile_write_callgrind;
	else if (strcmp(value, "llvm") == 0)
		request->export = profile_write_llvm;
	else
		diag_fail("--format needs callgrind or llvm, not \"%s\"", value);
}

static bool wants_profile(const struct tree_options *options)
{
	const struct profile_request *request = &options->profile;
	const bool wanted = request->callers || request->blocks || request->export;

	if (request->disassemble && !request->blocks)
		diag_fail("--disassemble needs --blocks");
	if (request->export && (request->callers || request->blocks || request->json))
		diag_fail("--format cannot be used with --callers, --blocks or --json");
	if (wanted && options->selection.max_nodes)
		diag_fail("--max-nodes limits a tree's nodes, and --callers, --blocks and --format "
			  "make no tree; use --depth, --root, --only or --hide");
	return wanted;
}

static struct tree_options parse_options(int argc, char **argv, bool is_stats)
{
	struct tree_options options = { .format = formats };

	for (int option;
	     (option = options_next(argc, argv, ":h", is_stats ? stats_known : tree_known,
				    is_stats ? stats_help : tree_help)) >= 0;) {
		options.json |= option == 'j';
		options.source.internals |= option == 'i';
		options.source.values |= option == 'v';
		if (option == 'f')
			options.format = find_format(optarg);
		if (option == 'J')
			options.source.jobs = replay_parse_jobs(optarg);
		if (option == 'G')
			debug_folders_add(optarg);
		take_profile(&options.profile, option, optarg);
		take_selection(&options.selection, option, optarg);
		take_window(&options.source.window, option, optarg);
	}
	options.source.trace = options_trace(argc, argv);
	return options;
}

static int run(int argc, char **argv, bool is_stats)
{
	struct tree_options options = parse_options(argc, argv, is_stats);

	progress_enable();
	if (wants_profile(&options)) {
		const enum replay_status status =
			profile_report(&options.source, &options.selection, &options.profile);

		selection_deinit(&options.selection);
		return (int)status;
	}

	struct tree tree = { .functions = functions_create() };
	AUTO_FREE uint64_t *counts = NULL;
	enum replay_status status;

	if (is_stats && selection_is_empty(&options.selection)) {
		status = counts_from_trace(tree.functions, &options.source, &counts);
	} else {
		tree.store = store_create(TREE_STORE_BUDGET);
		status = tree_from_trace(&tree, &options.source);
		selection_apply(&options.selection, &tree);
		counts = is_stats ? tree_count_calls(&tree) : NULL;
	}

	int error = is_stats ? stats_write(tree.functions, counts, options.json, STDOUT_FILENO)
			     : options.format->write(&tree, STDOUT_FILENO);

	if (error && error != -EPIPE)
		diag_fail("cannot write to standard output: %s", strerror(-error));
	store_destroy(tree.store);
	functions_destroy(tree.functions);
	tree_deinit(&tree);
	selection_deinit(&options.selection);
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
