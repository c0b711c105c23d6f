/* calltrace record: its options, and the beginning and end of a recording. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/fast_paths.h"
#include "common/trace/folder.h"
#include "recorder/recorder.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

enum {
	/* Writing takes about 4 µs for each, so this keeps it to 4% of the time. */
	MANIFEST_NANOSECONDS_PER_CHECKPOINT = 100 * 1000
};

static void take_seed(void *field, const struct option_row *row, const char *value)
{
	struct record_options *options = field;

	options->has_seed = true;
	options->seed = options_number(row->name, value);
}

static void take_schedule(void *field, const struct option_row *row, const char *value)
{
	struct record_options *options = field;

	options->chaos = true;
	options->schedule = options_number(row->name, value);
}

static const struct option_row table[] = {
	{ "--output", "DIR",
	  "where the trace goes (default " DEFAULT_TRACE "); an earlier one moves to DIR.old",
	  .letter = 'o', .completes = COMPLETE_FOLDER, OPTION_TEXT(struct record_options, trace) },
	{ "--seed", "N", "derive the program's random bytes from N, so that two runs share them",
	  .take = take_seed },
	{ "--chaos", .help = "stall threads and processes at random, to bring out races",
	  OPTION_FLAG(struct record_options, chaos) },
	{ "--schedule", "N", "as --chaos, with its choices derived from N", .take = take_schedule },
	{ "--aslr", .help = "leave address randomisation on",
	  OPTION_FLAG(struct record_options, aslr) },
	{ "--checkpoint-every", "TIME",
	  "as in 100ms or 2s; by default, as often as 4% of the time allows",
	  OPTION_TIME(struct record_options, checkpoint_every) },
	{ "--max-size", "SIZE", "as in 500M: drop the oldest stretches to stay within this",
	  OPTION_SIZE(struct record_options, max_size) },
	{ "--timeout", "TIME",
	  "as in 10s: kill all the processes after this long, and exit with 124",
	  OPTION_TIME(struct record_options, timeout) },
	{ "--linger", "TIME", "kill the processes that outlive the program by this long",
	  OPTION_TIME(struct record_options, linger) },
	{ 0 },
};

uint64_t recorder_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void recorder_warn(struct recorder *recorder, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	vec_each(earlier, &recorder->manifest.warnings)
		if (!strcmp(*earlier, message))
			return;
	diag_warn("%s", message);
	vec_push(&recorder->manifest.warnings, xstrdup(message));
	recorder->manifest_changed = true;
}

void recorder_lose_trace(struct recorder *recorder, int error)
{
	if (!recorder->failed)
		recorder_warn(recorder, "%s: cannot write the trace, so it will be partial: %s",
			      recorder->options->trace, diag_write_reason(error).text);
	recorder->failed = recorder->incomplete = true;
}

static void finish_manifest(struct recorder *recorder)
{
	struct manifest *manifest = &recorder->manifest;
	int status = recorder->root_status;

	manifest->exit = WIFEXITED(status)
				 ? (struct program_exit){ EXIT_STATUS, WEXITSTATUS(status) }
				 : (struct program_exit){ EXIT_SIGNAL, WTERMSIG(status) };
	manifest->complete = !recorder->incomplete;
	recorder_write_manifest(recorder);
}

void recorder_save_manifest(struct recorder *recorder)
{
	const struct manifest *manifest = &recorder->manifest;
	const uint64_t age = recorder_now() - recorder->started - manifest->nanoseconds;

	if (recorder->manifest_changed &&
	    age >= manifest->checkpoints.count * MANIFEST_NANOSECONDS_PER_CHECKPOINT)
		recorder_write_manifest(recorder);
}

void recorder_write_manifest(struct recorder *recorder)
{
	recorder->manifest_changed = false;
	recorder->manifest.nanoseconds = recorder_now() - recorder->started;
	recorder->manifest.files = file_store_count(recorder->files);

	int error = manifest_write(recorder->trace_fd, &recorder->manifest);

	if (error)
		recorder_lose_trace(recorder, -error);
}

static int run(int argc, char **argv)
{
	static struct record_options options = { .trace = DEFAULT_TRACE };
	static struct recorder recorder = { .options = &options, .trace_fd = -1 };

	diag_set_failure_status(STATUS_RECORDER_FAILED);
	options.schedule = recorder_now() % UINT32_MAX;
	options.command = options_parse(&record_command, argc, argv, &options).words;
	recorder.hands_over = fast_path_is_on(FAST_PATH_HAND_OVER);
	recorder.clock_offset = fast_path_is_on(FAST_PATH_CLOCKS) ? vdso_clock_offset() : 0;
	recorder.tracks_pages = fast_path_is_on(FAST_PATH_PAGES);
	hotline_init(&recorder.hotline);
	trace_folder_check(options.trace);
	launch_program(&recorder);
	recorder_supervise(&recorder);
	relay_end(recorder.root_status);
	if (options.max_size && recorder.history.size > options.max_size)
		recorder_warn(&recorder,
			      "the trace takes %lu bytes, more than --max-size: it needs the "
			      "mapped files, one checkpoint and what follows that",
			      recorder.history.size);
	finish_manifest(&recorder);
	cache_release(recorder.cache);
	if (recorder.failed)
		return STATUS_RECORDER_FAILED;
	if (recorder.timed_out && recorder.manifest.exit.kind == EXIT_SIGNAL)
		return RECORD_TIMED_OUT;
	return recorder.manifest.exit.code +
	       (recorder.manifest.exit.kind == EXIT_SIGNAL ? STATUS_SIGNALLED : 0);
}

static const char *const examples[] = {
	"calltrace record -o good.dir ./prog in.txt",
	NULL,
};

const struct command record_command = {
	.name = "record",
	.summary = "run a program and write a trace of it",
	.description = "Runs the program, with its own terminal, streams, environment and signals, "
		       "and writes a trace from which it can be replayed.",
	.statuses = "Exits with the program's status.",
	.examples = examples,
	.options = table,
	.operands = OPERANDS_PROGRAM,
	.operand_usage = "[--] PROGRAM [ARG...]",
	.run = run,
};
