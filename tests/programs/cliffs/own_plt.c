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

long to_twice(long n), to_taken_over(long n);
__asm__(".macro function name\n.globl \\name\n.type \\name, @function\n\\name:\n.endm\n"
	"function to_twice; jmp twice@PLT; .size to_twice, . - to_twice\n"
	"function to_taken_over; jmp taken_over@PLT; .size to_taken_over, . - to_taken_over\n"
	"function adds_carry; adc $0, %rax; ret; .size adds_carry, . - adds_carry");

/* Only a bound PLT keeps the flags. The second function is the program's. */
static long with_carries(long n)
{
	__asm__ volatile("sub $128, %%rsp; stc; call adds_carry@PLT; stc; call takes_carry@PLT\n"
			 "add $128, %%rsp"
			 : "+a"(n)
			 :
			 : "cc");
	return n;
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
		sum += twice(i) + taken_over(i) + to_twice(i) + to_taken_over(i) +
		       (is_bound ? with_carries(through_r11(i)) - 3 : i);
	return sum;
}
#else
long taken_over(long n)
{
	return 4 * n;
}

__asm__(".globl takes_carry\n.type takes_carry, @function\ntakes_carry: adc $1, %rax; ret");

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
