// build: -O1
// clang-format off
// tree: main(install_handlers,busy_outer(busy_inner(on_first(on_nested(mark_step),mark_step),mark_step),mark_step))
// clang-format on
// The alternate stack lies ABOVE the interrupted frames, so "a higher stack
// pointer means they returned" is false here. A second signal nests on it.
#include <signal.h>
#include <stddef.h>
#define KEEP __attribute__((noipa))

static volatile int steps, on_alt;

KEEP void mark_step(void)
{
	steps++;
}
KEEP void on_nested(int sig)
{
	(void)sig;
	mark_step();
}

KEEP void on_first(int sig)
{
	stack_t now;
	sigaltstack(NULL, &now);
	on_alt = sig == SIGUSR1 && (now.ss_flags & SS_ONSTACK);
	raise(SIGUSR2);
	mark_step();
}

KEEP void install_handlers(char *stack, size_t size)
{
	struct sigaction act = { .sa_handler = on_first, .sa_flags = SA_ONSTACK };
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = size }, NULL);
	sigaction(SIGUSR1, &act, NULL);
	act.sa_handler = on_nested;
	sigaction(SIGUSR2, &act, NULL);
}

KEEP void busy_inner(void)
{
	raise(SIGUSR1);
	mark_step();
}
KEEP void busy_outer(void)
{
	busy_inner();
	mark_step();
}

int main(void)
{
	char stack[1 << 17];
	install_handlers(stack, sizeof stack);
	busy_outer();
	return !(steps == 4 && on_alt);
}
