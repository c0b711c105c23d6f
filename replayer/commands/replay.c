/* calltrace replay: prints what the re-executed program writes. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/options.h"
#include "replayer/commands/replay_jobs.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
	"usage: calltrace replay [--verify] [--jobs N] [TRACE]\n"
	"\n"
	"Runs the program again from the trace (default trace.dir), touching nothing outside, and\n"
	"prints what it wrote to standard output and error. "
	"Every event is checked against the trace.\n"
	"Exits with 0 if the trace is whole, 1 if it is partial, and 2 on failure.\n"
	"\n"
	"  --verify  replay each stretch from its own checkpoint, and compare memory at its end\n"
	"  --jobs N  replay N stretches at once; by default only processes run side by side\n"
	"\n"
	"example:\n"
	"  calltrace record date && calltrace replay\n";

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
			diag_fail("cannot write the program's output: %s", strerror(errno));
		}
	}
}

int replay_command(int argc, char **argv)
{
	static const struct option known[] = { { "verify", no_argument, NULL, 'v' },
					       { "jobs", required_argument, NULL, 'j' },
					       { "help", no_argument, NULL, 'h' },
					       { 0 } };
	unsigned jobs = 0;
	bool verifies = false;

	for (int option; (option = options_next(argc, argv, ":hj:", known, help)) >= 0;) {
		if (option == 'j')
			jobs = replay_parse_jobs(optarg);
		verifies |= option == 'v';
	}
	if (verifies || jobs > 1)
		return (int)jobs_replay(options_trace(argc, argv), jobs, verifies, print);

	struct replay *replay = replay_open(options_trace(argc, argv));
	const struct replay_observer observer = { .output = print,
						  .jobs = jobs ? jobs : replay_default_jobs() };
	enum replay_status status = replay_run(replay, &observer);

	replay_close(replay);
	return (int)status;
}
