/* Counts in shared memory at a fixed address: in a thread, in a signal's handler, and in a
 * grandchild. Each process's count is its own. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	COUNTER_AT = 0x10000000,
	ROUNDS = 20000000,
};

static volatile uint64_t *const counter = (volatile uint64_t *)COUNTER_AT;

static void start_counting(void)
{
	if (mmap((void *)counter, sizeof *counter, PROT_READ | PROT_WRITE,
		 MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		_exit(1);
}

static void *count(void *rounds)
{
	for (uintptr_t i = 0; i < (uintptr_t)rounds; i++)
		++*counter;
	return NULL;
}

static void on_signal(int number)
{
	count((void *)(uintptr_t)number);
}

int main(void)
{
	pthread_t thread;

	start_counting();
	count((void *)ROUNDS);
	if (!fork()) {
		if (!fork()) {
			start_counting();
			count((void *)1000);
		}
		wait(NULL);
		_exit(0);
	}
	wait(NULL);
	signal(SIGHUP, on_signal);
	raise(SIGHUP);
	pthread_create(&thread, NULL, count, (void *)9);
	pthread_join(thread, NULL);
	_exit(0);
}
