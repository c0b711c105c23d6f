/* gcc inlines the beginning of `lookup`, which then calls the rest of it. */
#include <stdio.h>

volatile int seen;

__attribute__((noinline)) int report(int value)
{
	return seen = value;
}

int lookup(int key)
{
	if (__builtin_expect(key % 4 != 0, 1))
		return 1;
	printf("%d %d %d\n", key, seen, report(key));
	printf("%d %d %d\n", key, seen, seen);
	printf("%d %d %d\n", key, seen, seen + 1);
	printf("%d %d %d\n", key, seen, seen + 2);
	printf("%d %d %d\n", key, seen, seen + 3);
	return seen;
}

int main(int argc, char **argv)
{
	int sum = 0;

	for (int i = 0; i < 8 * argc; i++)
		sum += lookup(i) * lookup(i + 1);
	return !sum;
}
