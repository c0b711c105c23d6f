// build: -O1
// A signal must reach a loop whose only branch is `ret`.
#include "../threads/check.h"

extern const char loop_at[], loop_end[];
static volatile int escapes;

KEEP void on_alarm(int sig, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	if (registers[REG_RIP] >= (greg_t)loop_at && registers[REG_RIP] < (greg_t)loop_end)
		registers[REG_RDX] = (greg_t)loop_end;
}

KEEP void escaped(void)
{
	escapes++;
}

KEEP void loop(void)
{
	__asm__ volatile("lea loop_at(%%rip), %%rdx\n"
			 "loop_at: push %%rdx\n"
			 "ret\n"
			 "loop_end:"
			 :
			 :
			 : "rdx", "memory");
	escaped();
}

int main(void)
{
	handle(SIGALRM, on_alarm, 0);
	alarm_every(2000);
	for (int i = 0; i < 3; i++)
		loop();
	alarm_every(0);
	EXPECT_CALLS(escaped, 3);
}
