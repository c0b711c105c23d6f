// build: -O1 -pthread
// Threads take their places in order by a condition variable, then meet at a barrier.
#include "check.h"
enum {
	THREADS = 4,
	ROUNDS = 30
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t moved = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static long next, waits;

KEEP void wait_for_move(void)
{
	waits++;
	CHECK(pthread_cond_wait(&moved, &lock) == 0);
}
KEEP void close_round(int round)
{
	CHECK(next == (round + 1) * THREADS);
}

KEEP void *take_part(void *place)
{
	for (int round = 0; round < ROUNDS; round++) {
		pthread_mutex_lock(&lock);
		while (next % THREADS != (long)place)
			wait_for_move();
		next++;
		pthread_cond_broadcast(&moved);
		pthread_mutex_unlock(&lock);
		if (pthread_barrier_wait(&barrier) == PTHREAD_BARRIER_SERIAL_THREAD)
			close_round(round);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

int main(void)
{
	pthread_t ids[THREADS];

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (long i = 0; i < THREADS; i++)
		ids[i] = start(take_part, (void *)i);
	for (int i = 0; i < THREADS; i++)
		join(ids[i]);
	EXPECT_CALLS(wait_for_move, waits);
	EXPECT_CALLS(close_round, ROUNDS);
}
