/* Computes while a timer interrupts it every 50 microseconds, as a sampling profiler's does. */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

enum {
	PERIOD_MICROSECONDS = 50,
	STEPS = 30000000
};

static volatile sig_atomic_t samples;

static void sample(int number)
{
	(void)number;
	samples++;
}

int main(void)
{
	const struct timeval period = { .tv_usec = PERIOD_MICROSECONDS };
	unsigned long state = 1;

	signal(SIGALRM, sample);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
	for (int step = 0; step < STEPS; step++)
		state = (state ^ state >> 11) * 33 + 1;
	printf("%lu\n", state);
	return samples == 0;
}
