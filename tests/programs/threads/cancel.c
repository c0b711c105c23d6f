// build: -O1 -pthread
// tree: main(cancel_in,cancel_in)
// tree: victim(block,clean_up)
// tree: victim(spin,clean_up)
// One thread is cancelled in a blocked read, and one in a loop that makes no system call.
#include "check.h"

static int channel[2];
static atomic_int ready, cleaned;

KEEP void clean_up(void *arg)
{
	cleaned++;
}
KEEP void block(void)
{
	char byte;
	ready = 1;
	CHECK(read(channel[0], &byte, 1) > 1);
}

KEEP void spin(void)
{
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;;)
		ready = 1;
}

KEEP void *victim(void *body)
{
	pthread_cleanup_push(clean_up, NULL);
	((void (*)(void))body)();
	pthread_cleanup_pop(0);
	return NULL;
}

KEEP void cancel_in(void (*body)(void))
{
	ready = 0;
	pthread_t id = start(victim, body);
	do
		usleep(5000);
	while (!ready);
	CHECK(pthread_cancel(id) == 0);
	CHECK(join(id) == PTHREAD_CANCELED);
}

int main(void)
{
	CHECK(pipe(channel) == 0);
	cancel_in(block);
	cancel_in(spin);
	CHECK(cleaned == 2);
}
