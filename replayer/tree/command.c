/* calltrace tree and calltrace stats: replay a trace, and write its calls or their counts. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/options.h"
#include "replayer/tree/builder.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
	STORE_BUDGET = 256 << 20
};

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
	const char *trace;
	bool json, internals;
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
		options.internals |= option == 'i';
	}
	options.trace = options_trace(argc, argv);
	return options;
}

static void add_module(struct tree *tree, const struct replay_module *module, bool internals)
{
	const struct code_origin *origin = &module->origin;
	const struct tree_module entry = { .name = xstrdup(module_name(origin->module)),
					   .path = xstrdup(module->path),
					   .hash = xstrdup(file_hash_text(origin->file->hash).text),
					   .names = xstrdup(module_names_source(origin->module)),
					   .main = module->is_main };

	vec_push(&tree->modules, entry);
	if (origin->python && !internals)
		vec_push(&tree->folded, xstrdup(entry.name));
}

static int compare_threads(const void *a, const void *b)
{
	return strverscmp(((const struct tree_thread *)a)->id, ((const struct tree_thread *)b)->id);
}

static void describe_run(struct tree *tree, const struct replay *replay, bool internals)
{
	const struct manifest *manifest = replay_manifest(replay);
	size_t count, first = 0;
	struct replay_module *const *modules = replay_modules(replay, &count);

	vec_each(word, &manifest->command)
		vec_push(&tree->command, xstrdup(*word));
	tree->exit = manifest->exit;
	if (tree->threads.count)
		qsort(tree->threads.items, tree->threads.count, sizeof *tree->threads.items,
		      compare_threads);
	while (first < count && !modules[first]->is_main)
		first++;
	if (first < count)
		add_module(tree, modules[first], internals);
	for (size_t i = 0; i < count; i++)
		if (i != first)
			add_module(tree, modules[i], internals);
}

static int run(int argc, char **argv, bool is_stats)
{
	const struct tree_options options = parse_options(argc, argv, is_stats);
	struct replay *replay = replay_open(options.trace);
	struct tree tree = { .functions = functions_create() };

	if (!is_stats)
		tree.store = store_create(tree.functions, STORE_BUDGET);

	struct builder *builder = builder_create(&tree, options.internals);
	const struct replay_observer observer = builder_observer(builder);
	enum replay_status status = replay_run(replay, &observer);
	int error;

	if (is_stats) {
		error = stats_write(tree.functions, builder_counts(builder), options.json,
				    STDOUT_FILENO);
	} else {
		tree.complete = status == REPLAY_WHOLE;
		describe_run(&tree, replay, options.internals);
		error = tree_write_json(&tree, STDOUT_FILENO);
		store_destroy(tree.store);
	}
	if (error && error != -EPIPE)
		diag_fail("cannot write to standard output: %s", strerror(-error));
	builder_destroy(builder);
	functions_destroy(tree.functions);
	tree_deinit(&tree);
	replay_close(replay);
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
