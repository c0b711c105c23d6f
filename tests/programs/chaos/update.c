// Two threads, or with an argument two processes, each add to a counter with one instruction.
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	ROUNDS = 100
};

struct counters {
	char before;
	unsigned char narrow;
	char after;
	long wide, locked;
};

static struct counters *counters;

static void *count(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		__asm__ volatile("addq $1, %0" : "+m"(counters->wide)); // the update
		__asm__ volatile("incb %0" : "+m"(counters->narrow));
		__asm__ volatile("lock incq %0" : "+m"(counters->locked));
		__atomic_add_fetch(&counters->before, 1, __ATOMIC_SEQ_CST);
		__atomic_add_fetch(&counters->after, 1, __ATOMIC_SEQ_CST);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t other;

	(void)argv;
	counters = mmap(NULL, sizeof *counters, PROT_READ | PROT_WRITE,
			MAP_ANONYMOUS | (argc > 1 ? MAP_SHARED : MAP_PRIVATE), -1, 0);
	if (argc > 1 && !fork())
		return count(NULL) != NULL;
	if (argc == 1)
		pthread_create(&other, NULL, count, NULL);
	count(NULL);
	if (argc == 1)
		pthread_join(other, NULL);
	wait(NULL);
	printf("%ld %d %ld %d %d\n", counters->wide, counters->narrow, counters->locked,
	       (unsigned char)counters->before, (unsigned char)counters->after);
	return counters->wide != 2 * ROUNDS;
}
