/* The attempts that are under way, and waiting for one of them or for Ctrl-C. */
#include "replayer/hunt/pack.h"

#include "common/base/diag.h"
#include "common/base/macros.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	WAIT_MS = 200,
	ORPHAN_PAUSE_MS = 5,
	ORPHAN_PAUSES = 200,
};

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

void pack_init(struct pack *pack, const struct quarry *quarry)
{
	sigset_t awaited;

	*pack = (struct pack){ .quarry = quarry };
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
		struct sigaction inherited;

		sigaction(ending_signals[i], NULL, &inherited);
		if (inherited.sa_handler != SIG_IGN)
			sigaddset(&awaited, ending_signals[i]);
	}
	sigprocmask(SIG_BLOCK, &awaited, &pack->inherited_mask);
	pack->signals = signalfd(-1, &awaited, SFD_CLOEXEC | SFD_NONBLOCK);
	if (pack->signals < 0)
		diag_fail("cannot wait for signals: %s", strerror(errno));
	/* The processes of a cancelled run become ours, so we can wait until they are gone. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void pack_deinit(struct pack *pack)
{
	pack_cancel(pack);
	vec_free(&pack->running);
	failure_deinit(&pack->failure);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	close(pack->signals);
	sigprocmask(SIG_SETMASK, &pack->inherited_mask, NULL);
}

void pack_start(struct pack *pack, struct attempt attempt)
{
	if (attempt_start(&attempt, pack->quarry, &pack->inherited_mask, &pack->failure))
		vec_push(&pack->running, attempt);
	else
		attempt_deinit(&attempt);
}

static void take_input(struct pack *pack, int milliseconds)
{
	VEC(struct pollfd) polled = { 0 };
	struct signalfd_siginfo info;

	vec_push(&polled, (struct pollfd){ pack->signals, .events = POLLIN });
	vec_each(attempt, &pack->running)
		for (int i = 0; i < ATTEMPT_STREAMS; i++)
			vec_push(&polled,
				 (struct pollfd){ attempt->streams[i].fd, .events = POLLIN });
	poll(polled.items, polled.count, milliseconds);
	vec_free(&polled);
	vec_each(attempt, &pack->running)
		for (int i = 0; i < ATTEMPT_STREAMS; i++)
			printed_read(&attempt->streams[i]);
	while (read(pack->signals, &info, sizeof info) == sizeof info)
		if (info.ssi_signo != SIGCHLD)
			pack->interruption = (int)info.ssi_signo;
}

/* Children that are no recorders are orphans of the program's. */
static bool take_ended(struct pack *pack, struct attempt *ended, int *status)
{
	for (pid_t child; (child = waitpid(-1, status, WNOHANG)) > 0;) {
		vec_each(attempt, &pack->running) {
			if (attempt->recorder != child)
				continue;
			*ended = *attempt;
			memmove(attempt, attempt + 1,
				(size_t)(vec_last(&pack->running) - attempt) * sizeof *attempt);
			pack->running.count--;
			return true;
		}
	}
	return false;
}

bool pack_wait(struct pack *pack, struct attempt *ended)
{
	int status;
	const bool has_ended = take_ended(pack, ended, &status);

	take_input(pack, has_ended ? 0 : WAIT_MS);
	if (!has_ended)
		return false;
	if (attempt_judge(ended, pack->quarry, status, &pack->failure))
		return true;
	attempt_deinit(ended);
	return false;
}

/* One that ran unrecorded may live on, so the wait has a limit. */
static void await_orphans(void)
{
	pid_t child;

	for (int pauses = 0; pauses < ORPHAN_PAUSES && (child = waitpid(-1, NULL, WNOHANG)) >= 0;) {
		if (!child) {
			poll(NULL, 0, ORPHAN_PAUSE_MS);
			pauses++;
		}
	}
}

void pack_cancel(struct pack *pack)
{
	vec_each(attempt, &pack->running)
		attempt_cancel(attempt);
	await_orphans();
	vec_each(attempt, &pack->running)
		attempt_deinit(attempt);
	pack->running.count = 0;
}
