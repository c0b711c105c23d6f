/* calltrace stats: replays a trace, and writes the counts of its calls, or a profile. */
#include "common/base/commands.h"
#include "common/base/progress.h"
#include "replayer/build/from_trace.h"
#include "replayer/calls/visit.h"
#include "replayer/commands/shared_options.h"
#include "replayer/commands/standard_output.h"
#include "replayer/formats/write_tree.h"
#include "replayer/profile/profile.h"
#include "replayer/select/select.h"

#include <unistd.h>

struct stats_options {
	struct tree_source source;
	struct selection selection;
	struct profile_request profile;
	const struct option_choice *format; /* or NULL */
};

struct format {
	void (*write)(const struct profile *profile, FILE *out);
};

static const struct option_choice formats[] = {
	{ "callgrind", NULL, &(const struct format){ profile_write_callgrind } },
	{ "llvm", "a sample profile", &(const struct format){ profile_write_llvm } },
	{ 0 },
};

static const struct option_row table[] = {
	{ OPTION_JSON(struct stats_options, profile.json) },
	{ "--callers", .help = "add callers, callees and instructions executed (slower)",
	  OPTION_FLAG(struct stats_options, profile.callers) },
	{ "--blocks", .help = "count how often each basic block ran (slower)",
	  OPTION_FLAG(struct stats_options, profile.blocks) },
	{ "--disassemble", .help = "with --blocks, list the instructions of each block",
	  OPTION_FLAG(struct stats_options, profile.disassemble) },
	{ "--format", "FORMAT", "export a profile instead",
	  OPTION_CHOICE(formats, struct stats_options, format) },
	{ .title = "SELECT",
	  OPTION_GROUP(selection_options, struct selection, struct stats_options, selection) },
	{ OPTION_GROUP(source_options, struct tree_source, struct stats_options, source) },
	{ 0 },
};

static bool wants_profile(const struct profile_request *request)
{
	return request->callers || request->blocks || request->export;
}

static void check_combination(const struct stats_options *options)
{
	const struct profile_request *request = &options->profile;

	if (request->disassemble && !request->blocks)
		diag_fail("--disassemble needs --blocks");
	if (request->export && (request->callers || request->blocks || request->json))
		diag_fail("--format cannot be used with --callers, --blocks or --json");
	if (wants_profile(request) && (options->source.lines || options->source.inlined))
		diag_fail("--lines and --inlined cannot be used with --callers, --blocks or "
			  "--format");
	if (wants_profile(request) && options->selection.max_nodes)
		diag_fail("--max-nodes limits a tree's nodes, and --callers, --blocks and --format "
			  "make no tree; use --depth, --root, --only or --hide");
}

/* Only a selection, lines and inlined calls need the tree itself. */
static enum replay_status report_counts(const struct stats_options *options)
{
	struct tree tree = { .functions = functions_create() };
	AUTO_FREE uint64_t *counts = NULL;
	enum replay_status status;

	if (selection_is_empty(&options->selection) && !options->source.lines &&
	    !options->source.inlined) {
		status = counts_from_trace(tree.functions, &options->source, &counts);
	} else {
		tree.store = store_create(TREE_STORE_BUDGET);
		status = tree_from_trace(&tree, &options->source);
		selection_apply(&options->selection, &tree);
		counts = tree_count_calls(&tree);
	}
	standard_output_check(
		stats_write(tree.functions, counts, options->profile.json, STDOUT_FILENO));
	store_destroy(tree.store);
	functions_destroy(tree.functions);
	tree_deinit(&tree);
	return status;
}

static int run(int argc, char **argv)
{
	struct stats_options options = { 0 };

	options.source.trace = options_parse(&stats_command, argc, argv, &options).words[0];
	if (options.format)
		options.profile.export = ((const struct format *)options.format->meaning)->write;
	check_combination(&options);
	progress_enable();
	options.source.roots = selection_roots(&options.selection);

	const enum replay_status status =
		wants_profile(&options.profile)
			? profile_report(&options.source, &options.selection, &options.profile)
			: report_counts(&options);

	selection_deinit(&options.selection);
	return (int)status;
}

static const char *const examples[] = { "calltrace stats --root main | head", NULL };

const struct command stats_command = {
	.name = "stats",
	.summary = "count the calls of each function",
	.description =
		"Replays the trace (default " DEFAULT_TRACE ") and counts the calls of each "
		"function. --callers, --blocks and --format take all of SELECT but "
		"--max-nodes, and --format cannot be used with --callers, --blocks or --json.",
	.statuses = TRACE_STATUSES,
	.examples = examples,
	.options = table,
	.operands = OPERANDS_TRACE,
	.operand_usage = "[TRACE]",
	.run = run,
};
