/* calltrace replay: prints what the re-executed program writes. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "replayer/commands/replay_jobs.h"
#include "replayer/commands/shared_options.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

struct replay_options {
	unsigned jobs; /* or 0 */
	bool verifies;
};

static const struct option_row table[] = {
	{ "--verify",
	  .help = "replay each stretch from its own checkpoint, and compare memory at its end",
	  OPTION_FLAG(struct replay_options, verifies) },
	{ OPTION_JOBS(struct replay_options, jobs), .letter = 'j',
	  .help = "replay N stretches at once; by default only processes run side by side" },
	{ 0 },
};

static void print(void *context, int stream, const void *bytes, size_t size)
{
	(void)context;
	while (size) {
		ssize_t written = write(stream, bytes, size);

		if (written >= 0) {
			bytes = (const char *)bytes + written;
			size -= (size_t)written;
		} else if (errno == EPIPE) {
			exit(REPLAY_WHOLE);
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ stream, POLLOUT, 0 }, 1, -1);
		} else if (errno != EINTR) {
			diag_fail("cannot write the program's output: %s",
				  diag_write_reason(errno).text);
		}
	}
}

static int run(int argc, char **argv)
{
	struct replay_options options = { 0 };
	const char *trace = options_parse(&replay_command, argc, argv, &options).words[0];
	const unsigned jobs = options.jobs;
	struct replay *replay = replay_open(trace, FAILURE_IS_FATAL);

	replay_check_processor(replay);
	if (options.verifies || jobs > 1) {
		replay_close(replay);
		return (int)jobs_replay(trace, jobs, options.verifies, print);
	}

	const struct replay_observer observer = { .output = print,
						  .jobs = jobs ? jobs : replay_default_jobs() };
	enum replay_status status = replay_run(replay, &observer);

	replay_close(replay);
	return (int)status;
}

static const char *const examples[] = {
	"calltrace record date && calltrace replay",
	NULL,
};

const struct command replay_command = {
	.name = "replay",
	.summary = "run it again from the trace, and print what it printed",
	.description = "Runs the program again from the trace (default " DEFAULT_TRACE
		       "), touching nothing outside, and prints what it wrote to standard output "
		       "and error. Every event is checked against the trace.",
	.statuses = TRACE_STATUSES,
	.examples = examples,
	.options = table,
	.operands = OPERANDS_TRACE,
	.operand_usage = "[TRACE]",
	.run = run,
};
