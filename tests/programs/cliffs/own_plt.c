/* With LIBRARY, a library that calls its own functions through its PLT. Otherwise a program that
 * takes one of their names over. */
#include <stdio.h>

long twice(long n), taken_over(long n), total(long rounds, int is_bound);

#ifdef LIBRARY
long twice(long n)
{
	return 2 * n;
}

long taken_over(long n)
{
	return -n;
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

int main(int argc, char **argv)
{
	(void)argv;
	return printf("%ld\n", total(400000, argc > 1)) < 0;
}
#endif
