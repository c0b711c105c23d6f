/* Calls back into Go. */
#include <pthread.h>
#include <stddef.h>

void visit(int nesting);

static volatile int steps;

__attribute__((noinline)) void repeat(int nesting)
{
	visit(nesting);
	visit(0);
	steps++;
}

static void *begin(void *unused)
{
	repeat(1);
	return unused;
}

void in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, begin, NULL);
	pthread_join(thread, NULL);
}
