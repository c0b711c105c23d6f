/* calltrace stack: where each thread is, at a checkpoint or at the end of the run. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "replayer/build/builder.h"
#include "replayer/commands/shared_options.h"
#include "replayer/formats/call_json.h"

#include <errno.h>
#include <unistd.h>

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

struct thread_stack {
	char *name;
	function_list frames;
};

struct report {
	struct tree tree; /* for its functions */
	bool internals, at_checkpoint, enough;
	VEC(struct thread_stack) threads;
	struct replay_view *view; /* the image that is being read */
	char *restored;		  /* the thread whose registers come next */
	bool has_execed;	  /* the image that ends next goes on as another program */
};

static void add_thread(void *context, const char *name, const struct guest_regs *regs,
		       uint64_t fs_base)
{
	struct report *report = context;
	function_list frames =
		inherit_describe(&report->tree, report->internals, report->view, regs, fs_base);

	/* Outside Python code, folding may leave nothing. */
	if (!frames.count)
		frames = inherit_describe(&report->tree, true, report->view, regs, fs_base);
	vec_push(&report->threads, (struct thread_stack){ xstrdup(name), frames });
}

static void on_begin(void *report, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	(void)parent, (void)spawn;
	view->state = report;
}

static void on_checkpoint_record(struct replay_view *view, const struct record *record,
				 const struct guest_regs *regs)
{
	struct report *report = view->state;
	const struct record_registers *registers = (const void *)record;

	(void)regs;
	if (record->kind == RECORD_PARKED || record->kind == RECORD_IMAGE) {
		free(report->restored);
		report->restored =
			xstrdup(record->kind == RECORD_PARKED
					? ((const struct record_parked *)record)->name
					: ((const struct record_image *)record)->strings);
	}
	if (record->kind == RECORD_REGISTERS && report->restored && !report->enough) {
		report->view = view;
		add_thread(report, report->restored, &registers->regs, registers->fs_base);
		report->enough = record->detail != REGISTERS_PARKED;
	}
	report->enough |= record->kind == RECORD_CONTINUE && report->threads.count;
}

static void on_last_record(struct replay_view *view, const struct record *record,
			   const struct guest_regs *regs)
{
	(void)regs;
	((struct report *)view->state)->has_execed |= record->kind == RECORD_EXEC;
}

static void on_end(struct replay_view *view)
{
	struct report *report = view->state;

	report->view = view;
	if (!view->is_cut && !report->has_execed)
		replay_view_threads(view, add_thread, report);
	report->has_execed = false;
}

static enum replay_status read_from(struct replay *replay, struct report *report, uint64_t id)
{
	const struct replay_observer observer = {
		.context = report,
		.reads_modules = true,
		.enough = &report->enough,
		.begin = on_begin,
		.record = report->at_checkpoint ? on_checkpoint_record : on_last_record,
		.end = report->at_checkpoint ? NULL : on_end,
	};

	replay_set_window(replay, (struct replay_window){ .has_from = true, .from = id });
	return replay_run(replay, &observer);
}

static enum replay_status read_ends(struct replay *replay, struct report *report)
{
	const struct manifest *manifest = replay_manifest(replay);
	enum replay_status status = REPLAY_WHOLE;
	struct map last = { 0 };

	if (!manifest->checkpoints.count)
		diag_fail("the trace has no checkpoint to start from");
	vec_each(checkpoint, &manifest->checkpoints)
		map_set_pointer(&last, checkpoint->image, checkpoint);
	vec_each(checkpoint, &manifest->checkpoints)
		if (map_get_pointer(&last, checkpoint->image) == checkpoint)
			status = read_from(replay, report, checkpoint->id);
	map_deinit(&last);
	return status;
}

static int compare_threads(const void *a, const void *b)
{
	return strverscmp(((const struct thread_stack *)a)->name,
			  ((const struct thread_stack *)b)->name);
}

static void write_json(struct output *out, const struct report *report)
{
	output_text(out, "{\"threads\":[");
	vec_each(thread, &report->threads) {
		output_text(out,
			    thread == report->threads.items ? "\n{\"thread\":" : ",\n{\"thread\":");
		output_json_string(out, thread->name);
		output_text(out, ",\"frames\":[");
		vec_each(id, &thread->frames) {
			AUTO_FREE char *text =
				function_json(functions_get(report->tree.functions, *id));

			output_text(out, id == thread->frames.items ? "\n" : ",\n");
			output_text(out, text);
			output_text(out, "}");
		}
		output_text(out, "]}");
	}
	output_text(out, "]}\n");
}

static void write_text(struct output *out, const struct report *report)
{
	vec_each(thread, &report->threads) {
		output_escaped(out, thread == report->threads.items ? "thread " : "\nthread ",
			       thread->name);
		vec_each(id, &thread->frames) {
			const struct function *function =
				functions_get(report->tree.functions, *id);

			output_escaped(out, "\n  ", function->name);
			output_escaped(out, function->src ? "  at " : "  in ",
				       function->src ? function->src : function->in);
		}
		output_text(out, "\n");
	}
}

static void print_report(struct report *report, bool json)
{
	struct output out;

	if (report->threads.count)
		qsort(report->threads.items, report->threads.count, sizeof *report->threads.items,
		      compare_threads);
	output_init(&out, STDOUT_FILENO);
	(json ? write_json : write_text)(&out, report);

	const int error = -output_finish(&out);

	if (error && error != EPIPE)
		diag_fail("cannot write the stacks: %s", diag_write_reason(error).text);
}

static void report_deinit(struct report *report)
{
	vec_each(thread, &report->threads) {
		free(thread->name);
		vec_free(&thread->frames);
	}
	vec_free(&report->threads);
	free(report->restored);
	functions_destroy(report->tree.functions);
}

static int run(int argc, char **argv)
{
	struct stack_options options = { 0 };
	const char *trace = options_parse(&stack_command, argc, argv, &options).words[0];
	struct report report = { .tree.functions = functions_create(),
				 .internals = options.internals,
				 .at_checkpoint = options.at_checkpoint };
	struct replay *replay = replay_open(trace, FAILURE_IS_FATAL);
	const enum replay_status status = report.at_checkpoint
						  ? read_from(replay, &report, options.checkpoint)
						  : read_ends(replay, &report);

	print_report(&report, options.json);
	report_deinit(&report);
	replay_close(replay);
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
