// build: -O1
// tree: main(attempt(sink(escape),landed),attempt(sink(escape),landed))
// A handler on an alternate stack leaves by siglongjmp, which ends it and what it interrupted.
#include "../threads/check.h"
#include <setjmp.h>

static sigjmp_buf back;

KEEP void escape(int sig, siginfo_t *info, void *context)
{
	CHECK(on_alternate_stack());
	siglongjmp(back, 1);
}
KEEP void sink(void)
{
	raise(SIGUSR1);
	_exit(1);
}
KEEP void landed(void)
{
	CHECK(!on_alternate_stack() && !is_blocked(SIGUSR1));
}

KEEP void attempt(void)
{
	if (sigsetjmp(back, 1) == 0)
		sink();
	landed();
}

int main(void)
{
	use_alternate_stack();
	handle(SIGUSR1, escape, SA_ONSTACK);
	attempt();
	attempt();
}
