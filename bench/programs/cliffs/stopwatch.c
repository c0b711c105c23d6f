/* Reads the clock after each small piece of work, to find the slowest. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum {
	LAPS = 3000000,
	STEPS_PER_LAP = 16
};

static int64_t nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(void)
{
	int64_t before = nanoseconds(), slowest = 0;
	unsigned long state = 1;

	for (int lap = 0; lap < LAPS; lap++) {
		for (int step = 0; step < STEPS_PER_LAP; step++)
			state = (state ^ state >> 11) * 33 + 1;

		const int64_t after = nanoseconds();

		if (after - before > slowest)
			slowest = after - before;
		before = after;
	}
	printf("%lu\n", state);
	return slowest == 0;
}
