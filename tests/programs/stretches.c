/* stretches ROUNDS [present|absent PATH]: works in rounds, and goes on past ROUNDS until PATH is
 * so. Naming a stream of its own trace makes it run for as many checkpoints as a test needs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum {
	STEPS = 50,
	PAUSE_MICROSECONDS = 2000,
};

static char noise[32 << 10];
static _Alignas(4096) char keepsake[4096];

static int step(int value)
{
	return value + 1;
}

static void play(int round)
{
	for (int i = 0; i < STEPS; i = step(i))
		continue;
	if (getrandom(noise, sizeof noise, 0) < 0)
		exit(1);
	printf("round %d: %d\n", round, noise[0]);
	fflush(stdout);
	usleep(PAUSE_MICROSECONDS);
}

static int must_wait(char **condition)
{
	return condition[0] && !access(condition[1], F_OK) != !strcmp(condition[0], "present");
}

int main(int argc, char **argv)
{
	snprintf(keepsake, sizeof keepsake, "keepsake %d", getpid() > 0);
	for (int round = 0; round < atoi(argv[1]) || must_wait(argv + 2); round++)
		play(round);
	return 0;
}
