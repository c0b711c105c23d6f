/* Crashes in a signal's handler, in a library, with variables in the less usual places. */
#include <pthread.h>
#include <signal.h>

struct hidden;

struct hidden *make_hidden(void);
void library_crash(int number);

int calls __asm__("_ZZ10crash_withiE5calls") = 50;

static volatile int is_spinning, never;
volatile double seed = 1.25, sink;

static __attribute__((noinline)) void *spin(void *unused)
{
	double parked = seed * 4;

	for (is_spinning = 1; !never;)
		sink = parked;
	return unused;
}

static __attribute__((noinline)) void fault(struct hidden *hidden)
{
	double interrupted = seed * 2;

	__asm__ volatile("ud2" : : "x"(interrupted), "r"(hidden));
}

int main(void)
{
	pthread_t thread;

	signal(SIGILL, library_crash);
	pthread_create(&thread, 0, spin, 0);
	while (!is_spinning)
		continue;
	fault(make_hidden());
	return 0;
}
