// build: -O1
// tree: main(guarded_run(outer_step(inner_step(bail_out)),after_landing(tally)),tally)
// marks: outer_step=unwound bail_out=unwound guarded_run=returned
// After the jump the stack is grown past the abandoned frames before the next
// call, so the stack pointer at that call does not reveal that they are gone.
#include <alloca.h>
#include <setjmp.h>
#define KEEP __attribute__((noipa))

static jmp_buf landing;
static volatile int total, pad_size = 8192;

KEEP void tally(void)
{
	total++;
}
KEEP void bail_out(void)
{
	longjmp(landing, 1);
}
KEEP void inner_step(void)
{
	bail_out();
	total += 100;
}
KEEP void outer_step(void)
{
	inner_step();
	total += 100;
}
KEEP void after_landing(char *pad)
{
	pad[0] = 1;
	tally();
}

KEEP void guarded_run(void)
{
	if (setjmp(landing) == 0)
		outer_step();
	after_landing(alloca(pad_size));
}

int main(void)
{
	guarded_run();
	tally();
	return total != 2;
}
