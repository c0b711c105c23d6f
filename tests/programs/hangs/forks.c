/* Forks a child and a grandchild that block, and works for a while. Then it has them killed. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static int ready[2], never[2];

static void *read_forever(void *unused)
{
	char byte;

	read(never[0], &byte, 1);
	return unused;
}

static void child(void)
{
	const pid_t grandchild = fork();

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	write(ready[1], "", 1);
	if (grandchild)
		pause();
	read_forever(NULL);
}

int main(void)
{
	pthread_t thread;
	char byte;

	pipe(ready);
	pipe(never);
	if (!fork())
		child();
	pthread_create(&thread, NULL, read_forever, NULL);
	read(ready[0], &byte, 1);
	read(ready[0], &byte, 1);
	while (clock() < CLOCKS_PER_SEC / 5)
		continue;
	abort();
}
