// build: -O1 -pthread
// The kernel marks a robust mutex when its owner exits, whether or not another thread waits.
#include "check.h"

static pthread_mutex_t lock;
static atomic_int held;

KEEP void *die_holding(void *arg)
{
	CHECK(pthread_mutex_lock(&lock) == 0);
	held = 1;
	usleep(5000);
	return arg;
}

KEEP void recover(void)
{
	CHECK(pthread_mutex_lock(&lock) == EOWNERDEAD);
	CHECK(pthread_mutex_consistent(&lock) == 0);
	CHECK(pthread_mutex_unlock(&lock) == 0);
}

KEEP void try_protocol(int protocol)
{
	pthread_mutexattr_t kind;

	pthread_mutexattr_init(&kind);
	pthread_mutexattr_setprotocol(&kind, protocol);
	pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
	CHECK(pthread_mutex_init(&lock, &kind) == 0);
	join(start(die_holding, NULL));
	recover();

	held = 0;
	pthread_t owner = start(die_holding, NULL);
	while (!held)
		sched_yield();
	recover();
	join(owner);
	CHECK(pthread_mutex_destroy(&lock) == 0);
}

int main(void)
{
	try_protocol(PTHREAD_PRIO_NONE);
	try_protocol(PTHREAD_PRIO_INHERIT);
	EXPECT_CALLS(recover, 4);
	EXPECT_CALLS(die_holding, 4);
}
