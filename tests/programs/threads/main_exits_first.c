// build: -O1 -pthread
// The last thread goes on to map memory, start a thread and take a signal without its leader.
#include "check.h"

static volatile int signals;

KEEP void on_signal(int sig, siginfo_t *info, void *context)
{
	signals++;
}
KEEP void *late(void *arg)
{
	return malloc(1 << 22);
}

KEEP void *outlive(void *leader)
{
	CHECK(join((pthread_t)leader) == &signals);
	CHECK(join(start(late, NULL)) != NULL);
	handle(SIGUSR1, on_signal, 0);
	kill(getpid(), SIGUSR1);
	while (!signals)
		sched_yield();
	EXPECT_CALLS(late, 1);
	EXPECT_CALLS(on_signal, 1);
	return NULL;
}

int main(void)
{
	start(outlive, (void *)pthread_self());
	pthread_exit((void *)&signals);
}
