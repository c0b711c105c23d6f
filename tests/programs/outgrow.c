/* outgrow alone|worker|sleeper|children PATH: fills a trace with noise until PATH, the first stream
 * of the process that does so, has been dropped, and then for as long again. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PAUSE_MICROSECONDS = 2000,
	MOST_ROUNDS = 3000,
};

static char noise[16 << 10];

static void play(void)
{
	if (getrandom(noise, sizeof noise, 0) < 0)
		exit(1);
	usleep(PAUSE_MICROSECONDS);
}

static void play_in_child(void)
{
	if (!fork()) {
		play();
		_exit(0);
	}
	wait(NULL);
}

static void last_words(const char *who)
{
	printf("%s ends with %d\n", who, noise[0]);
	fflush(stdout);
}

static void outgrow(const char *path, void (*round)(void))
{
	int rounds = 0;

	do {
		if (++rounds > MOST_ROUNDS)
			exit(1);
		round();
	} while (!access(path, F_OK));
	while (rounds--)
		round();
	last_words("work");
}

int main(int argc, char **argv)
{
	const int forks = !strcmp(argv[1], "worker") || !strcmp(argv[1], "sleeper");
	int alarm[2];

	if (pipe(alarm))
		return 1;

	const int is_child = forks && !fork();
	int status = 0;

	if (is_child && !strcmp(argv[1], "sleeper")) {
		if (read(alarm[0], noise, 1) == 1)
			last_words("sleep");
	} else if (is_child || strcmp(argv[1], "worker") != 0) {
		outgrow(argv[2], strcmp(argv[1], "children") ? play : play_in_child);
		if (write(alarm[1], "z", 1) != 1)
			return 1;
	}
	wait(&status);
	return status != 0;
}
