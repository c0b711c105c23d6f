/* calltrace stack: where each thread is, at a checkpoint or at the end of the run. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "replayer/commands/shared_options.h"
#include "replayer/formats/stacks/write_stacks.h"

#include <errno.h>
#include <unistd.h>

struct stack_options {
	struct stack_request request;
	bool json;
};

static void take_checkpoint(void *field, const struct option_row *row, const char *value)
{
	struct stack_options *options = field;

	options->request.at_checkpoint = true;
	options->request.checkpoint = options_number(row->name, value);
}

static const struct option_row table[] = {
	{ "--checkpoint", "ID", "at this checkpoint instead; calltrace info lists them",
	  .take = take_checkpoint },
	{ OPTION_INTERNALS(struct stack_options, request.internals) },
	{ "--values", .help = "add each frame's local variables",
	  OPTION_FLAG(struct stack_options, request.values) },
	{ "--fibers", .help = "follow the whole run, to find suspended fibers of any kind",
	  OPTION_FLAG(struct stack_options, request.fibers) },
	{ OPTION_JSON(struct stack_options, json) },
	{ OPTION_DEBUG_DIR },
	{ 0 },
};

static void print_report(const struct function_table *functions, const struct stack_report *report,
			 bool json)
{
	struct output out;

	output_init(&out, STDOUT_FILENO);
	(json ? write_stacks_json : write_stacks_text)(&out, functions, report);

	const int error = -output_finish(&out);

	if (error && error != EPIPE)
		diag_fail("cannot write the stacks: %s", diag_write_reason(error).text);
}

static int run(int argc, char **argv)
{
	struct stack_options options = { .request.functions = functions_create() };
	struct stack_report report = { 0 };

	options.request.trace = options_parse(&stack_command, argc, argv, &options).words[0];
	if (!options.json)
		options.request.texts = source_texts_open(options.request.trace);

	const enum replay_status status = stacks_from_trace(&options.request, &report);

	print_report(options.request.functions, &report, options.json);
	stack_report_deinit(&report);
	source_texts_close(options.request.texts);
	functions_destroy(options.request.functions);
	return (int)status;
}

static const char *const examples[] = {
	"calltrace record ./crashes; calltrace stack",
	NULL,
};

const struct command stack_command = {
	.name = "stack",
	.summary = "show where each thread was at the end, or at a checkpoint",
	.description =
		"Prints each thread's stack, innermost first, as it was at the end of the run: "
		"where the program crashed, hung or exited. Suspended asyncio tasks, greenlets, "
		"goroutines and fibers follow. TRACE is " DEFAULT_TRACE " by default.",
	.statuses = TRACE_STATUSES,
	.examples = examples,
	.options = table,
	.operands = OPERANDS_TRACE,
	.operand_usage = "[TRACE]",
	.run = run,
};
