// build: -O1
// Queued signals arrive once each, in order, with their values and their sender.
#include "../threads/check.h"
enum {
	BATCH = 50
};

static volatile int arrived[2];

KEEP void on_queued(int sig, siginfo_t *info, void *context)
{
	CHECK(info->si_code == SI_QUEUE && info->si_pid != 0);
	CHECK(info->si_value.sival_int == arrived[sig - SIGRTMIN]);
	arrived[sig - SIGRTMIN]++;
}

KEEP void send_batch(pid_t to, int first)
{
	for (int value = first; value < first + BATCH; value++)
		for (int i = 0; i < 2; i++)
			CHECK(sigqueue(to, SIGRTMIN + i, (union sigval){ .sival_int = value }) ==
			      0);
}

int main(void)
{
	int status;

	for (int i = 0; i < 2; i++) {
		handle(SIGRTMIN + i, on_queued, SA_RESTART);
		mask(SIG_BLOCK, SIGRTMIN + i);
	}
	send_batch(getpid(), 0);
	for (int i = 0; i < 2; i++) {
		CHECK(arrived[i] == 0);
		mask(SIG_UNBLOCK, SIGRTMIN + i);
		CHECK(arrived[i] == BATCH);
	}

	// These land while the program runs, and while earlier ones are being handled.
	if (fork() == 0) {
		send_batch(getppid(), BATCH);
		_exit(0);
	}
	while (arrived[0] + arrived[1] < 4 * BATCH)
		continue;
	CHECK(wait(&status) > 0 && status == 0);
	EXPECT_CALLS(on_queued, 4 * BATCH);
}
