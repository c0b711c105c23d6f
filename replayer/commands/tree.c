/* calltrace tree: replays a trace, and writes its calls. */
#include "common/base/commands.h"
#include "common/base/progress.h"
#include "replayer/build/from_trace.h"
#include "replayer/commands/shared_options.h"
#include "replayer/commands/standard_output.h"
#include "replayer/formats/write_tree.h"
#include "replayer/select/select.h"

#include <unistd.h>

struct tree_options {
	struct tree_source source;
	struct selection selection;
	const struct option_choice *format;
};

struct format {
	int (*write)(const struct tree *tree, int fd);
};

static const struct option_choice formats[] = {
	{ "json", "the default", &(const struct format){ tree_write_json } },
	{ "jsonl", "flat rows", &(const struct format){ tree_write_jsonl } },
	{ "text", "indented", &(const struct format){ tree_write_text } },
	{ "folded", "for flame graphs", &(const struct format){ tree_write_folded } },
	{ "perfetto", "a timeline", &(const struct format){ tree_write_perfetto } },
	{ 0 },
};

static const struct option_row table[] = {
	{ "--values", .help = "add each call's arguments and result (slower)",
	  OPTION_FLAG(struct tree_options, source.values) },
	{ "--format", "FORMAT", "what to write",
	  OPTION_CHOICE(formats, struct tree_options, format) },
	{ .title = "SELECT",
	  OPTION_GROUP(selection_options, struct selection, struct tree_options, selection) },
	{ OPTION_GROUP(source_options, struct tree_source, struct tree_options, source) },
	{ 0 },
};

static int run(int argc, char **argv)
{
	struct tree_options options = { .format = formats };

	options.source.trace = options_parse(&tree_command, argc, argv, &options).words[0];
	progress_enable();
	options.source.roots = selection_roots(&options.selection);

	const struct format *format = options.format->meaning;
	struct tree tree = { .functions = functions_create() };

	options.source.line_texts = format->write == tree_write_text;
	tree.store = store_create(TREE_STORE_BUDGET);

	const enum replay_status status = tree_from_trace(&tree, &options.source);

	tree.is_for_reading_lines = options.source.lines && !options.source.internals;
	selection_apply(&options.selection, &tree);
	standard_output_check(format->write(&tree, STDOUT_FILENO));
	store_destroy(tree.store);
	functions_destroy(tree.functions);
	tree_deinit(&tree);
	selection_deinit(&options.selection);
	return (int)status;
}

static const char *const examples[] = {
	"calltrace tree trace.dir > tree.json && fx tree.json",
	"calltrace tree --root main --hide 'libc.so*' --format text | less",
	NULL,
};

const struct command tree_command = {
	.name = "tree",
	.summary = "write every call that it made, as JSON",
	.description = "Replays the trace (default " DEFAULT_TRACE ") and writes every call, "
		       "one to a line.",
	.statuses = TRACE_STATUSES,
	.examples = examples,
	.options = table,
	.operands = OPERANDS_TRACE,
	.operand_usage = "[TRACE]",
	.run = run,
};
