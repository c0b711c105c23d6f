/* Does one job for each tree, at the same time. */
#include "replayer/diff/sides.h"

#include <pthread.h>
#include <stdbool.h>

struct work {
	void (*job)(void *context, enum side side);
	void *context;
};

static void *do_side_b(void *argument)
{
	const struct work *work = argument;

	work->job(work->context, SIDE_B);
	return NULL;
}

void both_sides(void (*job)(void *context, enum side side), void *context)
{
	struct work work = { job, context };
	pthread_t thread;
	bool started = pthread_create(&thread, NULL, do_side_b, &work) == 0;

	job(context, SIDE_A);
	if (started)
		pthread_join(thread, NULL);
	else
		job(context, SIDE_B);
}
