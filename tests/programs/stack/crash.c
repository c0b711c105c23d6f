/* Crashes while a second thread waits: plainly, in a signal handler, or by a null call. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static int *volatile nowhere;
static void (*volatile nothing)(void);
static volatile int steps;
static sem_t started;

static KEEP void *wait_forever(void *unused)
{
	sem_post(&started);
	while (steps >= 0)
		pause();
	return unused;
}

static KEEP void store(void)
{
	*nowhere = 1; /* the fault */
}

static KEEP void handle(int number)
{
	store();
	steps += number;
}

static KEEP void work(const char *how)
{
	if (!strcmp(how, "handler"))
		raise(SIGUSR1);
	if (!strcmp(how, "null"))
		nothing();
	store(); /* the call */
	steps++;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	sem_init(&started, 0, 0);
	signal(SIGUSR1, handle);
	pthread_create(&thread, NULL, wait_forever, NULL);
	sem_wait(&started);
	work(argv[argc - 1]);
	return steps;
}
