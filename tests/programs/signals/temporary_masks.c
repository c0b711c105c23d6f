// build: -O1
// Calls that swap the mask while they wait: the handler runs under theirs, and the old one returns.
#include "../threads/check.h"
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
enum {
	WAYS = 4
};

static volatile int alarms;

KEEP void on_alarm(int sig, siginfo_t *info, void *context)
{
	CHECK(is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
	CHECK(sigismember(&((ucontext_t *)context)->uc_sigmask, SIGUSR2));
	alarms++;
}

KEEP int wait_under(int way, const sigset_t *set)
{
	struct epoll_event event;

	switch (way) {
	case 0:
		return sigsuspend(set);
	case 1:
		return ppoll(NULL, 0, NULL, set);
	case 2:
		return pselect(0, NULL, NULL, NULL, NULL, set);
	default:
		return epoll_pwait(epoll_create1(0), &event, 1, -1, set);
	}
}

int main(void)
{
	sigset_t during = mask(SIG_UNBLOCK, SIGUSR1);

	mask(SIG_BLOCK, SIGALRM);
	mask(SIG_BLOCK, SIGUSR2);
	handle(SIGALRM, on_alarm, SA_RESTART);
	for (int i = 0; i < 2 * WAYS; i++) {
		if (i < WAYS)
			raise(SIGALRM);
		else
			alarm_after(5000);
		CHECK(alarms == i);
		CHECK(wait_under(i % WAYS, &during) == -1 && errno == EINTR);
		CHECK(alarms == i + 1);
		CHECK(is_blocked(SIGALRM) && is_blocked(SIGUSR2) && !is_blocked(SIGUSR1));
	}
	EXPECT_CALLS(on_alarm, 2 * WAYS);
}
