/* Suspends a fiber with a switch of its own, and aborts. */
#include <stdlib.h>

void hop(void **from, void *to);
__asm__(".text\n.type hop, @function\n"
	"hop: push %rbp; push %rbx; mov %rsp, (%rdi); mov %rsi, %rsp; pop %rbx; pop %rbp; ret\n"
	".size hop, . - hop");

static void *home, *away, *stack[1 << 12] __attribute__((aligned(16)));

static void pause_fiber(void)
{
	hop(&away, home);
}

static void run(void)
{
	pause_fiber();
}

int main(void)
{
	stack[4094] = (void *)run;
	hop(&home, &stack[4092]);
	abort();
}
