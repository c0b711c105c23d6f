/* Loses several blocks, since a stale pointer may keep the last one reachable. */
#include <stdlib.h>

static void *volatile block;

static void lose(void)
{
	block = malloc(123);
	block = NULL;
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		lose();
	return 0;
}
