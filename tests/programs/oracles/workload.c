/* Recursion, callbacks from libc and calls through a table, in numbers that are hard to guess. */
#include <stdio.h>
#include <stdlib.h>

enum {
	COUNT = 500
};

static unsigned state = 1;

unsigned next_number(void)
{
	return (state = state * 1103515245 + 12345) >> 16;
}

int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int collatz(int n)
{
	return n < 2 ? 0 : 1 + collatz(n % 2 ? 3 * n + 1 : n / 2);
}

int main(void)
{
	int (*const steps[])(int) = { fibonacci, collatz };
	int numbers[COUNT];

	for (int i = 0; i < COUNT; i++)
		numbers[i] = steps[next_number() % 2](i % 13);
	qsort(numbers, COUNT, sizeof *numbers, compare);
	printf("%d\n", numbers[COUNT / 2]);
	return 0;
}
