/* Aborts once the file that its first argument names exists. A thread has been waiting since the
 * start. With a second argument, all this happens in a forked child. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile int steps;
static sem_t started, never;

static KEEP void wait_forever(void)
{
	sem_post(&started);
	sem_wait(&never);
	steps++;
}

static void *begin(void *unused)
{
	wait_forever();
	return unused;
}

static KEEP void give_up(void)
{
	abort();
}

static KEEP void look_for(const char *path)
{
	while (access(path, F_OK))
		for (int i = 0; i < 100000; i++)
			steps++;
}

static KEEP void work(const char *path)
{
	pthread_t thread;

	sem_init(&started, 0, 0);
	sem_init(&never, 0, 0);
	pthread_create(&thread, NULL, begin, NULL);
	sem_wait(&started);
	look_for(path);
	give_up();
}

int main(int argc, char **argv)
{
	if (argc > 2 && fork())
		return wait(NULL) < 0;
	work(argv[1]);
}
