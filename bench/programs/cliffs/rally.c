/* Two threads that pass one job back and forth, so that each waits for the other all the time. */
#include <pthread.h>
#include <stdio.h>

enum {
	STROKES = 10000 /* by each player */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t passed = PTHREAD_COND_INITIALIZER;
static int holder;
static unsigned long ball;

static void *play(void *argument)
{
	const int self = *(const int *)argument;

	for (int i = 0; i < STROKES; i++) {
		pthread_mutex_lock(&lock);
		while (holder != self)
			pthread_cond_wait(&passed, &lock);
		ball = ball * 3 + (unsigned long)self;
		holder = !self;
		pthread_cond_signal(&passed);
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

int main(void)
{
	int players[] = { 0, 1 };
	pthread_t other;

	if (pthread_create(&other, NULL, play, &players[1]))
		return 1;
	play(&players[0]);
	pthread_join(other, NULL);
	printf("%lu\n", ball);
	return 0;
}
