// build: -O1 -pthread
// Each kind of mutex is fought over, and timed out on. The kernel writes to some kinds' words.
#include "check.h"
enum {
	THREADS = 3,
	ROUNDS = 40
};

static pthread_mutex_t lock;
static long total;

KEEP void add_slowly(void)
{
	long before = total;
	sched_yield();
	total = before + 1;
}

KEEP void *contend(void *arg)
{
	for (int i = 0; i < ROUNDS; i++) {
		CHECK(pthread_mutex_lock(&lock) == 0);
		add_slowly();
		CHECK(pthread_mutex_unlock(&lock) == 0);
	}
	return arg;
}

KEEP void *time_out(void *arg)
{
	struct timespec limit;
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_nsec += 3000000;
	limit.tv_sec += limit.tv_nsec / 1000000000;
	limit.tv_nsec %= 1000000000;
	CHECK(pthread_mutex_timedlock(&lock, &limit) == ETIMEDOUT);
	return arg;
}

KEEP void try_kind(int protocol, int robust)
{
	pthread_mutexattr_t kind;
	pthread_t ids[THREADS];

	pthread_mutexattr_init(&kind);
	pthread_mutexattr_setprotocol(&kind, protocol);
	pthread_mutexattr_setrobust(&kind, robust);
	CHECK(pthread_mutex_init(&lock, &kind) == 0);
	CHECK(pthread_mutex_lock(&lock) == 0);
	for (int i = 0; i < THREADS; i++)
		ids[i] = start(contend, NULL);
	join(start(time_out, NULL));
	CHECK(pthread_mutex_unlock(&lock) == 0);
	for (int i = 0; i < THREADS; i++)
		join(ids[i]);
	CHECK(pthread_mutex_destroy(&lock) == 0);
}

int main(void)
{
	try_kind(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED);
	try_kind(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST);
	try_kind(PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED);
	try_kind(PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_ROBUST);
	CHECK(total == 4 * THREADS * ROUNDS);
	EXPECT_CALLS(add_slowly, total);
	EXPECT_CALLS(time_out, 4);
}
