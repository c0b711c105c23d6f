// build: -O1 -static
// tree: main(measure_text,sort_pair(order_ints),leave_early(on_exit_hook))
// No loader and no preload; libc's ifuncs are resolved by start-up code.
// main never returns: exit() runs the hook with every frame still open.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))

static int pair[2] = { 8, 5 };

KEEP size_t measure_text(const char *text)
{
	return strlen(text);
}

KEEP int order_ints(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

KEEP void sort_pair(void)
{
	qsort(pair, 2, sizeof *pair, order_ints);
}
KEEP void on_exit_hook(void)
{
	if (pair[0] != 5)
		_exit(2);
}
KEEP void leave_early(int status)
{
	exit(status);
}

int main(void)
{
	atexit(on_exit_hook);
	size_t length = measure_text("static");
	sort_pair();
	leave_early(length != 6);
}
