/* Nothing but calls: the worst case for a tracer. */
#include <stdio.h>
#include <stdlib.h>

static unsigned long fibonacci(unsigned long index)
{
	if (index <= 1)
		return index;
	return fibonacci(index - 2) + fibonacci(index - 1);
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: fib INDEX\n", stderr);
		return EXIT_FAILURE;
	}
	printf("%lu\n", fibonacci(strtoul(argv[1], NULL, 10)));
	return EXIT_SUCCESS;
}
