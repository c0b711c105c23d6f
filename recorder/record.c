/* calltrace record: its options, and the beginning and end of a recording. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/options.h"
#include "common/trace/folder.h"
#include "recorder/recorder.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

static const char help[] =
	"usage: calltrace record [-o DIR] [--seed N] [--chaos] [--aslr]\n"
	"                        [--checkpoint-every TIME] [--max-size SIZE] "
	"[--] PROGRAM [ARG...]\n"
	"\n"
	"Runs the program, with its own terminal, streams, environment and signals, and writes a\n"
	"trace from which it can be replayed. Exits with the program's status.\n"
	"\n"
	"  -o, --output DIR  where the trace goes (default trace.dir); "
	"an earlier one moves to DIR.old\n"
	"  --seed N          derive the program's random bytes from N, "
	"so that two runs share them\n"
	"  --chaos           vary the length and order of threads' turns, to bring out races\n"
	"  --aslr            leave address randomisation on\n"
	"  --checkpoint-every TIME\n"
	"                    as in 100ms or 2s; by default, as often as 4% of the time allows\n"
	"  --max-size SIZE   as in 500M: drop the oldest stretches to stay within this\n"
	"\n"
	"example:\n"
	"  calltrace record -o good.dir ./prog in.txt\n";

static void parse_options(int argc, char **argv, struct record_options *options)
{
	static const struct option known[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "seed", required_argument, NULL, 's' },
		{ "chaos", no_argument, NULL, 'c' },
		{ "aslr", no_argument, NULL, 'a' },
		{ "checkpoint-every", required_argument, NULL, 't' },
		{ "max-size", required_argument, NULL, 'm' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};

	*options = (struct record_options){ .trace = DEFAULT_TRACE };
	for (int option; (option = options_next(argc, argv, "+:ho:", known, help)) >= 0;) {
		if (option == 'o')
			options->trace = optarg;
		if (option == 's')
			options->seed = options_number("--seed", optarg);
		if (option == 't')
			options->checkpoint_every = options_time("--checkpoint-every", optarg);
		if (option == 'm')
			options->max_size = options_size("--max-size", optarg);
		options->has_seed |= option == 's';
		options->chaos |= option == 'c';
		options->aslr |= option == 'a';
	}
	if (optind == argc)
		diag_fail("record needs a program to run; see calltrace record --help");
	options->command = argv + optind;
}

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
			      recorder->options->trace, strerror(error));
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
	recorder->manifest_changed = true;
	recorder_save_manifest(recorder);
}

void recorder_save_manifest(struct recorder *recorder)
{
	if (!recorder->manifest_changed)
		return;
	recorder->manifest_changed = false;
	recorder->manifest.nanoseconds = recorder_now() - recorder->started;
	recorder->manifest.files = file_store_count(recorder->files);

	int error = manifest_write(recorder->trace_fd, &recorder->manifest);

	if (error)
		recorder_lose_trace(recorder, -error);
}

int record_command(int argc, char **argv)
{
	static struct record_options options;
	static struct recorder recorder = { .options = &options, .trace_fd = -1 };

	diag_set_failure_status(STATUS_RECORDER_FAILED);
	parse_options(argc, argv, &options);
	trace_folder_check(options.trace);
	launch_program(&recorder);
	recorder_supervise(&recorder);
	if (options.max_size && recorder.history.size > options.max_size)
		recorder_warn(&recorder,
			      "the trace takes %lu bytes, more than --max-size: it needs the "
			      "mapped files, one checkpoint and what follows that",
			      recorder.history.size);
	finish_manifest(&recorder);
	cache_release(recorder.cache);
	if (recorder.failed)
		return STATUS_RECORDER_FAILED;
	return recorder.manifest.exit.code +
	       (recorder.manifest.exit.kind == EXIT_SIGNAL ? STATUS_SIGNALLED : 0);
}
