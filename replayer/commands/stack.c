/* calltrace stack: where each thread is, at a checkpoint or at the end of the run. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "replayer/build/from_trace.h"
#include "replayer/commands/shared_options.h"
#include "replayer/formats/call_json.h"

#include <errno.h>
#include <unistd.h>

enum {
	REPEATS_SHOWN = 50 /* the text folds a longer run of frames that it has shown already */
};

struct stack_options {
	uint64_t checkpoint;
	bool at_checkpoint, internals, json;
};

static void take_checkpoint(void *field, const struct option_row *row, const char *value)
{
	struct stack_options *options = field;

	options->at_checkpoint = true;
	options->checkpoint = options_number(row->name, value);
}

static const struct option_row table[] = {
	{ "--checkpoint", "ID", "at this checkpoint instead; calltrace info lists them",
	  .take = take_checkpoint },
	{ OPTION_INTERNALS(struct stack_options, internals) },
	{ OPTION_JSON(struct stack_options, json) },
	{ OPTION_DEBUG_DIR },
	{ 0 },
};

struct report {
	struct function_table *functions;
	named_stacks threads;
};

static void write_json(struct output *out, const struct report *report)
{
	output_text(out, "{\"threads\":[");
	vec_each(thread, &report->threads) {
		output_text(out,
			    thread == report->threads.items ? "\n{\"thread\":" : ",\n{\"thread\":");
		output_json_string(out, thread->thread);
		output_text(out, ",\"frames\":[");
		vec_each(id, &thread->frames) {
			AUTO_FREE char *text = function_json(functions_get(report->functions, *id));

			output_text(out, id == thread->frames.items ? "\n" : ",\n");
			output_text(out, text);
			output_text(out, "}");
		}
		output_text(out, "]}");
	}
	output_text(out, "]}\n");
}

static void write_frame(struct output *out, const char *before, const struct function *function)
{
	AUTO_FREE char *also = function_also_text(function);

	output_escaped(out, before, function->name);
	output_escaped(out, function->src ? "  at " : "  in ",
		       function->src ? function->src : function->in);
	output_escaped(out, "", also);
}

/* Says how often each of these frames comes. */
static void write_folded(struct output *out, const struct report *report, const function_id *frames,
			 size_t count)
{
	struct map times = { 0 };

	for (size_t i = 0; i < count; i++)
		map_set(&times, frames[i], map_get(&times, frames[i]) + 1);
	output_text(out, "\n  ... ");
	output_number(out, count);
	output_text(out, " more frames like those above:");
	for (size_t i = 0; times.count; i++) {
		if (!map_get(&times, frames[i]))
			continue;
		output_text(out, "\n      ");
		output_number(out, map_get(&times, frames[i]));
		write_frame(out, " of ", functions_get(report->functions, frames[i]));
		map_set(&times, frames[i], 0);
	}
	map_deinit(&times);
}

/* A recursion may go through many functions in no fixed order, so no period is looked for. */
static void write_frames(struct output *out, const struct report *report, const function_list *list)
{
	const function_id *frames = list->items;
	struct map shown = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		size_t repeats = 0;

		while (i + repeats < list->count && map_get(&shown, frames[i + repeats]))
			repeats++;
		if (repeats > REPEATS_SHOWN) {
			write_folded(out, report, frames + i, repeats - 1);
			i += repeats - 1;
		}
		write_frame(out, "\n  ", functions_get(report->functions, frames[i]));
		map_set(&shown, frames[i], true);
	}
	map_deinit(&shown);
}

static void write_text(struct output *out, const struct report *report)
{
	vec_each(thread, &report->threads) {
		output_escaped(out, thread == report->threads.items ? "thread " : "\nthread ",
			       thread->thread);
		write_frames(out, report, &thread->frames);
		output_text(out, "\n");
	}
}

static void print_report(const struct report *report, bool json)
{
	struct output out;

	output_init(&out, STDOUT_FILENO);
	(json ? write_json : write_text)(&out, report);

	const int error = -output_finish(&out);

	if (error && error != EPIPE)
		diag_fail("cannot write the stacks: %s", diag_write_reason(error).text);
}

static int run(int argc, char **argv)
{
	struct stack_options options = { 0 };
	const char *trace = options_parse(&stack_command, argc, argv, &options).words[0];
	struct report report = { .functions = functions_create() };
	const struct stack_request request = { .trace = trace,
					       .functions = report.functions,
					       .checkpoint = options.checkpoint,
					       .at_checkpoint = options.at_checkpoint,
					       .internals = options.internals };
	const enum replay_status status = stacks_from_trace(&request, &report.threads);

	print_report(&report, options.json);
	named_stacks_free(&report.threads);
	functions_destroy(report.functions);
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
		"where the program crashed, hung or exited. TRACE is " DEFAULT_TRACE " by default.",
	.statuses = TRACE_STATUSES,
	.examples = examples,
	.options = table,
	.operands = OPERANDS_TRACE,
	.operand_usage = "[TRACE]",
	.run = run,
};
