/* With LIBRARY, a library that calls its own functions through its PLT. Otherwise a program that
 * takes one of their names over; with an argument, it also makes one of those calls fault. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

long twice(long n), taken_over(long n), total(long rounds, int is_bound);
void *slots(void);

#ifdef LIBRARY
long twice(long n)
{
	return 2 * n;
}

long taken_over(long n)
{
	return -n;
}

void *slots(void)
{
	void **table;

	__asm__("lea _GLOBAL_OFFSET_TABLE_(%%rip), %0" : "=r"(table));
	return table + 3;
}

__asm__(".globl from_r11\n.type from_r11, @function\nfrom_r11: mov %r11, %rax; ret");

/* The loader's lazy binding would change r11. */
static long through_r11(long n)
{
	__asm__ volatile("mov %0, %%r11; sub $128, %%rsp; call from_r11@PLT; add $128, %%rsp"
			 : "+a"(n)
			 :
			 : "r11", "cc");
	return n;
}

long total(long rounds, int is_bound)
{
	long sum = 0;

	for (long i = 0; i < rounds; i++)
		sum += twice(i) + taken_over(i) + (is_bound ? through_r11(i) : i);
	return sum;
}
#else
long taken_over(long n)
{
	return 4 * n;
}

static void *page;
static int faults;

static void on_fault(int signal)
{
	faults += signal == SIGSEGV;
	mprotect(page, 1, PROT_READ);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1) {
		page = (void *)((long)slots() & -getpagesize());
		signal(SIGSEGV, on_fault);
		mprotect(page, 1, PROT_NONE);
	}

	const long sum = total(400000, argc > 1);

	return printf("%ld %d\n", sum, faults) < 0;
}
#endif
