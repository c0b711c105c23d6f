/* A thread, a child, the heap and the clock, for building against different C libraries. */
#include "../processes/scenario.h"

#include <pthread.h>
#include <time.h>

static void leaf(void)
{
}

static void *work(void *unused)
{
	leaf();
	leaf();
	return malloc(123);
}

int main(int argc, char **argv)
{
	struct timespec now;
	pthread_t thread;
	void *block;
	pid_t child = fork();

	if (!child)
		_exit(3);
	reap(child, 3);
	CHECK(!pthread_create(&thread, NULL, work, NULL) && !pthread_join(thread, &block));
	free(block);
	leaf();
	CHECK(!clock_gettime(CLOCK_REALTIME, &now));
	printf("%ld\nok\n", now.tv_nsec);
	return 0;
}
