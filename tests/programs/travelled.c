/* Puts its second argument into cells at a fixed address, each by another way, and a file's bytes
 * into the last. The first cell gets it from a register that has held it through a long loop. */
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))

static long (*const cells)[16] = (void *)0x10000000;
static __thread volatile long own;
static volatile long sink;

APART static void store(long value)
{
	sink = value;
}

/* It uses every register that a call keeps, and so puts the caller's away. */
APART static void churn(long round)
{
	__asm__ volatile("" ::: "rbx", "rbp", "r12", "r13", "r14", "r15");
	store(round);
}

static void *in_thread(void *value)
{
	own = (long)value;
	cells[1][0] = own;
	return NULL;
}

static void on_signal(int number)
{
	churn(number);
}

APART static void copy_around(long value)
{
	volatile long double wide = value;
	long row[4] = { value }, *to = cells[3], *from = row, count = sizeof row;
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, (void *)value);
	pthread_join(thread, NULL);
	cells[2][0] = (long)ldexp((double)(wide * 3), sink < 0); /* by way of lazy binding */
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
	count = sizeof row - 1 - (sink < 0);
	memcpy(cells[4], row, count);
	raise(SIGUSR1);
	count = 0;
	__asm__("test %0, %0; cmovz %1, %0" : "+r"(count) : "r"(value) : "cc");
	cells[5][0] = count;
	__atomic_exchange_n(&cells[6][0], value, __ATOMIC_SEQ_CST);
}

int main(int argc, char **argv)
{
	const long value = atol(argv[argc - 1]);

	mmap(cells, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	signal(SIGUSR1, on_signal);
	copy_around(value);
	if (read(open(argv[1], O_RDONLY), cells[7], 8) != 8)
		return 1;
	for (long round = 0; round < 10000000; round++)
		churn(round);
	cells[0][0] = value;
	return write(1, "done\n", 5) != 5;
}
