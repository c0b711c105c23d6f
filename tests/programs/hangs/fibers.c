/* Leaves two fibers suspended and one finished, works for a while, and aborts in a fourth. */
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>

static ucontext_t home, fibers[4];
static char stacks[4][1 << 16];

static void pause_fiber(int number)
{
	swapcontext(&fibers[number], &home); /* pauses */
}

static void run(int number)
{
	if (number == 3)
		abort();
	if (number < 2)
		pause_fiber(number);
}

static void start(int number)
{
	getcontext(&fibers[number]);
	fibers[number].uc_stack = (stack_t){ .ss_sp = stacks[number], .ss_size = sizeof *stacks };
	fibers[number].uc_link = &home;
	makecontext(&fibers[number], (void (*)(void))run, 1, number);
	swapcontext(&home, &fibers[number]);
}

int main(void)
{
	for (int number = 0; number < 3; number++)
		start(number);
	while (clock() < CLOCKS_PER_SEC / 10)
		continue;
	start(3);
	return 0;
}
