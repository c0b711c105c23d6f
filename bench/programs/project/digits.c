/* Something small to compile: counts the numbers that read the same both ways in one base. */
#include <stdbool.h>
#include <stdio.h>

#ifndef BASE
#define BASE 10
#endif

enum {
	LIMIT = 1000
};

static bool is_palindrome(unsigned number)
{
	unsigned reversed = 0;

	for (unsigned rest = number; rest; rest /= BASE)
		reversed = reversed * BASE + rest % BASE;
	return reversed == number;
}

int main(void)
{
	unsigned count = 0;

	for (unsigned number = 0; number < LIMIT; number++)
		count += is_palindrome(number);
	printf("base %d: %u palindromes\n", BASE, count);
	return 0;
}
