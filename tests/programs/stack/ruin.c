/* Ruins its stack: by a recursion through three functions in no fixed order, or by writing over its
 * return addresses and then aborting or returning. */
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))

static volatile int steps;
static unsigned chance = 1;

static void value(void);

static KEEP void array(void)
{
	value();
	steps++;
}

static KEEP void object(void)
{
	value();
	steps++;
}

static KEEP void value(void)
{
	chance = chance * 1103515245 + 12345;
	if (chance >> 16 & 1)
		array();
	else
		object();
	steps++;
}

static KEEP void overwrite(long word, int aborts)
{
	volatile long *frame = __builtin_frame_address(0);

	for (int i = 0; i < 8; i++)
		frame[i] = word;
	if (aborts)
		abort();
}

static KEEP void work(const char *how)
{
	if (!strcmp(how, "recursion"))
		value();
	overwrite(strcmp(how, "zeros") ? 0x41414141 : 0, strcmp(how, "return"));
	steps++;
}

int main(int argc, char **argv)
{
	work(argv[argc - 1]);
	return steps;
}
