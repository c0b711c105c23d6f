/* Many threads, each with its own vector and thread-local state, pass a token round: first by
 * spinning, then through pipes. The argument is their number. */
#include <fenv.h>
#include <immintrin.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	THREADS_MAX = 400,
	SPINNERS = 3,
	SPINS = 100,
	LAPS = 3,
};

static long count;
static _Atomic long token;
static int pipes[THREADS_MAX][2];
static double results[THREADS_MAX];
static __thread double own;

__attribute__((noipa)) static double step(double value)
{
	own += value / 3;
	return value / 7 + own;
}

static void *run(void *argument)
{
	const long self = (long)argument;
	double value = (double)self + 1;
	char byte;

	fesetround(self % 2 ? FE_UPWARD : FE_DOWNWARD);
	for (long i = 0; self < SPINNERS && i < SPINS; i++) {
		while (token % SPINNERS != self)
			_mm_pause();
		value += step(value) / 1024;
		token++;
	}
	for (int lap = 0; lap < LAPS; lap++) {
		if (read(pipes[self][0], &byte, 1) != 1)
			abort();
		value = step(value);
		if (write(pipes[(self + 1) % count][1], &byte, 1) != 1)
			abort();
	}
	results[self] = value;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];

	count = argc == 2 ? strtol(argv[1], NULL, 10) : SPINNERS;
	for (long i = 0; i < count; i++)
		if (pipe(pipes[i]))
			return 1;
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, run, (void *)i);
	if (write(pipes[0][1], "", 1) != 1)
		return 1;
	for (long i = 0; i < count; i++) {
		pthread_join(threads[i], NULL);
		printf("%a\n", results[i]);
	}
	return 0;
}
