/* Calls, lines and output that tests find again, in threads and in a child. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int seen;

__attribute__((noinline)) static void note(int number)
{
	seen = number; /* <noted> */
}

/* Optimised, this begins with the head of its loop. */
__attribute__((noinline)) void drain(volatile int *left)
{
	while (--*left) {
	}
}

static void *work(void *first)
{
	for (int i = 0; i < 3; i++) /* <loop> */
		note(*(int *)first + i);
	return NULL;
}

static void say(const char *text)
{
	if (write(1, text, strlen(text)) < 0) /* <write> */
		abort();
}

static void report_crash(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

int main(int argc, char **argv)
{
	const int rounds = argc > 1 ? atoi(argv[1]) : 0;
	int first = 100;
	pthread_t thread;

	for (int i = 0; i < rounds; i++)
		note(i);
	for (volatile int i = 1, left; i <= 2; i++) {
		left = 5 * i;
		drain(&left);
	}
	pthread_create(&thread, NULL, work, &first);
	pthread_join(thread, NULL);
	if (!fork()) {
		first = 200;
		work(&first);
		say("from the child\n"); /* <child> */
		signal(SIGSEGV, report_crash);
		if (argc > 2)
			*(volatile int *)(long)atoi(argv[2]) = 1; /* <crash> */
		_exit(0);
	}
	wait(NULL);
	say("in two ");
	say("pieces\n"); /* <second> */
	say("from the child\n");
	return 0;
}
