// build: -O1
// tree: main(by_descriptor,by_waiting)
// signalfd and sigtimedwait take signals, pending or still to come, and the handler never runs.
#include "../threads/check.h"
#include <sys/signalfd.h>

KEEP void on_alarm(int sig, siginfo_t *info, void *context)
{
	_exit(1);
}

KEEP void by_descriptor(const sigset_t *set)
{
	struct signalfd_siginfo info;
	int fd = signalfd(-1, set, 0);

	sigqueue(getpid(), SIGALRM, (union sigval){ .sival_int = 7 });
	CHECK(read(fd, &info, sizeof info) == sizeof info);
	CHECK(info.ssi_signo == SIGALRM && info.ssi_int == 7 && info.ssi_pid == (uint32_t)getpid());
	alarm_after(5000);
	CHECK(read(fd, &info, sizeof info) == sizeof info && info.ssi_code == SI_KERNEL);
}

KEEP void by_waiting(const sigset_t *set)
{
	siginfo_t info;

	sigqueue(getpid(), SIGALRM, (union sigval){ .sival_int = 8 });
	CHECK(sigtimedwait(set, &info, &(struct timespec){ 0 }) == SIGALRM && info.si_int == 8);
	CHECK(sigtimedwait(set, &info, &(struct timespec){ 0, 1000000 }) == -1 && errno == EAGAIN);
	alarm_after(5000);
	CHECK(sigwaitinfo(set, &info) == SIGALRM && info.si_code == SI_KERNEL);
}

int main(void)
{
	sigset_t set = mask(SIG_BLOCK, SIGALRM);

	handle(SIGALRM, on_alarm, 0);
	by_descriptor(&set);
	by_waiting(&set);
	mask(SIG_UNBLOCK, SIGALRM);
}
