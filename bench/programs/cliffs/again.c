/* Replaces itself so many times. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const long left = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	char fewer[32];

	if (left <= 0) {
		puts("done");
		return EXIT_SUCCESS;
	}
	snprintf(fewer, sizeof fewer, "%ld", left - 1);
	execl(argv[0], argv[0], fewer, (char *)NULL);
	return EXIT_FAILURE;
}
