// A thread looks at a flag twice, with no branch between. Another sets it once.
#include <pthread.h>

static volatile int flag;

static void *set(void *unused)
{
	flag = 1;
	return unused;
}

int main(void)
{
	pthread_t other;

	pthread_create(&other, NULL, set, NULL);

	const int first = flag, second = flag;

	pthread_join(other, NULL);
	return first != second;
}
