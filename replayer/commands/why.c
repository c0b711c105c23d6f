/* calltrace why: follows a value back to where it came from. */
#include "replayer/flow/why.h"

#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/progress.h"
#include "replayer/commands/shared_options.h"

#include <errno.h>
#include <string.h>

struct why_options {
	const char *where, *thread, *value;
	bool internals, json;
};

static const struct option_row table[] = {
	{ "--at", "WHERE",
	  "at this moment instead: end, FUNCTION#N, FILE:LINE#N, output:TEXT or @MOMENT",
	  OPTION_TEXT(struct why_options, where) },
	{ "--thread", "ID", "look for the moment in this thread alone",
	  OPTION_TEXT(struct why_options, thread) },
	{ "--value", "EXPRESSION",
	  "follow this: a variable with .field, ->field and [index]; $rax; or *0xADDRESS",
	  OPTION_TEXT(struct why_options, value) },
	{ "--internals", .help = "show the steps inside libraries and the interpreter too",
	  OPTION_FLAG(struct why_options, internals) },
	{ OPTION_JSON(struct why_options, json) },
	{ OPTION_DEBUG_DIR },
	{ 0 },
};

static struct destination find_moment(const struct why_options *options, struct replay *replay,
				      const census *images)
{
	struct destination found;

	if (!options->where || strcmp(options->where, "failure") == 0)
		why_find_failure(replay, images, options->thread, &found, FAILURE_IS_FATAL);
	else
		where_find_among(replay, images, options->where, options->thread, &found,
				 FAILURE_IS_FATAL);
	return found;
}

static void answer_question(const struct why_options *options, const struct flow_run *run,
			    const struct destination *at)
{
	struct why_answer answer;

	why_ask(run, at, options->value, &answer, FAILURE_IS_FATAL);
	progress_clear();
	(options->json ? why_write_json : why_write_text)(stdout, &answer);
	if (fflush(stdout) != 0 && errno != EPIPE)
		diag_fail("cannot write the answer: %s", diag_write_reason(errno).text);
	why_answer_deinit(&answer);
}

static int run(int argc, char **argv)
{
	struct why_options options = { 0 };
	const char *trace = options_parse(&why_command, argc, argv, &options).words[0];
	struct replay *replay = replay_open(trace, FAILURE_IS_FATAL);
	census images = census_take(replay);

	progress_enable();

	struct destination at = find_moment(&options, replay, &images);
	struct inputs *inputs = inputs_open(replay, &images);
	const struct flow_run flow = { timeline_open(replay, FAILURE_IS_FATAL), inputs,
				       source_texts_open(trace), options.internals };
	const bool is_whole = replay_manifest(replay)->complete;

	if (!is_whole)
		diag_warn("%s is partial: the recording did not run to its end", trace);
	replay_mention_start(replay);
	answer_question(&options, &flow, &at);
	source_texts_close(flow.texts);
	timeline_close(flow.timeline);
	inputs_close(inputs);
	destination_deinit(&at);
	census_free(&images);
	replay_close(replay);
	return is_whole ? REPLAY_WHOLE : REPLAY_PARTIAL;
}

static const char *const examples[] = {
	"calltrace record ./crashes; calltrace why",
	"calltrace why --at 'output:total: -3'",
	"calltrace why --at bill.py:12 --value order.price",
	NULL,
};

const struct command why_command = {
	.name = "why",
	.summary = "follow a value back to the input or the line that made it",
	.description =
		"Follows a value back through copies, arithmetic, threads and child processes, and "
		"prints the lines that it passed and where it came from. The value is what the "
		"failure was about, such as the bad pointer of a crash or the operand of an "
		"exception, unless --at or --value choose another. TRACE is " DEFAULT_TRACE
		" by default.",
	.statuses = TRACE_STATUSES,
	.examples = examples,
	.options = table,
	.operands = OPERANDS_TRACE,
	.operand_usage = "[TRACE]",
	.run = run,
};
