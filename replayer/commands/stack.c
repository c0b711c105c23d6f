/* calltrace stack: where each thread is, at a checkpoint or at the end of the run. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/options.h"
#include "common/symbols/debug_folders.h"
#include "replayer/build/inherit.h"
#include "replayer/formats/call_json.h"

#include <errno.h>
#include <unistd.h>

static const char help[] =
	"usage: calltrace stack [--checkpoint ID] [--internals] [--json] [TRACE]\n"
	"\n"
	"Prints each thread's stack, innermost first, as it was at the end of the run: where the\n"
	"program crashed, hung or exited. TRACE is trace.dir by default.\n"
	"Exits with 0 if the trace is whole, 1 if it is partial, and 2 on failure.\n"
	"\n"
	"  --checkpoint ID  at this checkpoint instead; calltrace info lists them\n"
	"  --debug-dir DIR  also look here for separate debug files; may be repeated\n"
	"  --internals      keep the C functions of a Python interpreter\n"
	"  --json           print JSON\n"
	"\n"
	"example:\n"
	"  calltrace record ./crashes; calltrace stack\n";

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
		map_set_pointer(&last, checkpoint->process, checkpoint);
	vec_each(checkpoint, &manifest->checkpoints)
		if (map_get_pointer(&last, checkpoint->process) == checkpoint)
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
		diag_fail("cannot write the stacks: %s", strerror(error));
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

int stack_command(int argc, char **argv)
{
	static const struct option known[] = { { "checkpoint", required_argument, NULL, 'c' },
					       { "debug-dir", required_argument, NULL, 'D' },
					       { "internals", no_argument, NULL, 'i' },
					       { "json", no_argument, NULL, 'j' },
					       { "help", no_argument, NULL, 'h' },
					       { 0 } };
	struct report report = { .tree.functions = functions_create() };
	uint64_t checkpoint = 0;
	bool json = false;

	for (int option; (option = options_next(argc, argv, ":h", known, help)) >= 0;) {
		if (option == 'c')
			checkpoint = options_number("--checkpoint", optarg);
		if (option == 'D')
			debug_folders_add(optarg);
		report.at_checkpoint |= option == 'c';
		report.internals |= option == 'i';
		json |= option == 'j';
	}

	struct replay *replay = replay_open(options_trace(argc, argv));
	const enum replay_status status = report.at_checkpoint
						  ? read_from(replay, &report, checkpoint)
						  : read_ends(replay, &report);

	print_report(&report, json);
	report_deinit(&report);
	replay_close(replay);
	return (int)status;
}
