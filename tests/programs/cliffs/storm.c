/* Works under a timer that is faster than signals can be recorded, and checks that its mask, its
 * children's and its calls are as they would be natively. The argument says what kind of timer. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	MICROSECONDS = 25,
	ROUNDS = 12,
	WORK = 300000,
};

#define CHECK(holds) ((holds) ? (void)0 : (void)(printf("line %d\n", __LINE__), exit(1)))

static volatile long ticks, work;
static volatile int rearms;

static void on_tick(int number)
{
	(void)number;
	ticks++;
	if (rearms)
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = MICROSECONDS },
			  NULL);
}

static void compute(void)
{
	for (work = 0; work < WORK;)
		work++;
}

static int is_blocked(void)
{
	sigset_t mask;

	sigprocmask(SIG_BLOCK, NULL, &mask);
	return sigismember(&mask, SIGALRM);
}

static void check_child(void)
{
	const pid_t child = fork();
	int status;

	if (!child)
		_exit(is_blocked());
	while (waitpid(child, &status, 0) < 0)
		CHECK(errno == EINTR);
	CHECK(!status);
}

static void start_timer(const char *kind)
{
	const struct timespec period = { 0, MICROSECONDS * 1000L };
	const struct timeval interval = { 0, MICROSECONDS };
	timer_t timer;

	rearms = !strcmp(kind, "rearmed");
	if (rearms)
		on_tick(0);
	else if (!strcmp(kind, "posix"))
		CHECK(!timer_create(CLOCK_MONOTONIC, NULL, &timer) &&
		      !timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL));
	else
		CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ interval, interval }, NULL));
}

int main(int argc, char **argv)
{
	int ends[2];
	char byte;

	CHECK(argc == 2 && !pipe(ends));
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL);
	start_timer(argv[1]);
	for (int round = 0; round < ROUNDS; round++) {
		compute();
		CHECK(!is_blocked());
		compute();
		CHECK(write(ends[1], "x", 1) == 1 && read(ends[0], &byte, 1) == 1);
		CHECK(read(ends[0], &byte, 1) < 0 && errno == EINTR);
		compute();
		check_child();
		compute();

		const long before = ticks;

		raise(SIGALRM);
		CHECK(ticks > before);
		while (ticks < before + 3)
			continue;
	}
	puts("ok");
	return 0;
}
