/* calltrace stack: where each thread is, at the end of the run, a checkpoint or a moment. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "replayer/commands/shared_options.h"
#include "replayer/formats/stacks/write_stacks.h"
#include "replayer/moments/where.h"

#include <errno.h>
#include <unistd.h>

struct stack_options {
	struct stack_request request;
	const char *where;
	bool json;
};

static void take_checkpoint(void *field, const struct option_row *row, const char *value)
{
	struct stack_options *options = field;

	options->request.time = STACKS_AT_CHECKPOINT;
	options->request.checkpoint = options_number(row->name, value);
}

static const struct option_row table[] = {
	{ "--at", "WHERE",
	  "at this moment instead: start, failure, FUNCTION#N, FILE:LINE#N, output:TEXT or @MOMENT",
	  OPTION_TEXT(struct stack_options, where) },
	{ "--thread", "ID", "look for the moment in this thread alone",
	  OPTION_TEXT(struct stack_options, request.thread) },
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

/* Sets the request's time. The end of the run, unlike a moment, is that of every process. */
static struct destination find_moment(struct stack_options *options)
{
	struct stack_request *request = &options->request;
	const char *where = options->where ? options->where : "end";
	struct destination found = { 0 };

	if (request->time == STACKS_AT_CHECKPOINT && (options->where || request->thread))
		diag_fail("--checkpoint cannot be used with --at or --thread");
	if (!request->thread && strcmp(where, "end") == 0)
		return found;

	struct replay *replay = replay_open(request->trace, FAILURE_IS_FATAL);

	where_find(replay, where, request->thread, &found, FAILURE_IS_FATAL);
	replay_close(replay);
	request->moment = found.moment;
	request->python_line = found.python_line;
	if (request->thread || found.failure || strcmp(where, "failure") != 0)
		request->time = STACKS_AT_MOMENT;
	return found;
}

static void print_report(const struct stack_options *options, const struct stack_report *report,
			 const char *failure)
{
	const struct moment_text moment = moment_text(report->moment);
	const struct stack_heading heading = {
		options->request.time == STACKS_AT_MOMENT ? moment.text : NULL, failure
	};
	struct output out;

	output_init(&out, STDOUT_FILENO);
	(options->json ? write_stacks_json : write_stacks_text)(&out, options->request.functions,
								report, &heading);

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

	struct destination found = find_moment(&options);
	const enum replay_status status = stacks_from_trace(&options.request, &report);

	print_report(&options, &report, found.failure);
	destination_deinit(&found);
	stack_report_deinit(&report);
	source_texts_close(options.request.texts);
	functions_destroy(options.request.functions);
	return (int)status;
}

static const char *const examples[] = {
	"calltrace record ./crashes; calltrace stack",
	"calltrace stack --at 'parse#3' --values",
	NULL,
};

const struct command stack_command = {
	.name = "stack",
	.summary = "show where each thread was at the end, or at another moment",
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
