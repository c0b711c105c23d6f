// build: -O1 -pthread
// A thousand threads are alive at once, each with its own thread-local value.
#include "check.h"
enum {
	THREADS = 1000,
	STACK_SIZE = 1 << 16
};

static pthread_barrier_t all_alive;
static __thread void *volatile own;

KEEP void *member(void *arg)
{
	own = arg;
	pthread_barrier_wait(&all_alive);
	return own;
}

int main(void)
{
	static pthread_t ids[THREADS];
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	pthread_barrier_init(&all_alive, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&ids[i], &small, member, &ids[i]) == 0);
	for (int i = 0; i < THREADS; i++)
		CHECK(join(ids[i]) == &ids[i]);
	EXPECT_CALLS(member, THREADS);
}
