// build: -O1
// tree: main(trap(skip_trap),spin(end_spin))
// Handlers move the program on and change its registers, after a fault and after a timer.
#include "../threads/check.h"
enum {
	TRAP_SIZE = 2,
	ANSWER = 42
};

extern const char trap_at[], spin_at[], spin_end[];

KEEP void skip_trap(int sig, siginfo_t *info, void *context)
{
	mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;

	CHECK(machine->gregs[REG_RIP] == (greg_t)trap_at && info->si_addr == trap_at);
	machine->gregs[REG_RIP] += TRAP_SIZE;
	machine->gregs[REG_RCX] = ANSWER;
}

KEEP void end_spin(int sig, siginfo_t *info, void *context)
{
	mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;

	CHECK(machine->gregs[REG_RIP] == (greg_t)spin_at);
	machine->gregs[REG_RIP] = (greg_t)spin_end;
	machine->fpregs->_xmm[3].element[0] = ANSWER;
}

KEEP long trap(void)
{
	long value = 0;
	__asm__ volatile("trap_at: ud2" : "+c"(value));
	return value;
}

KEEP int spin(void)
{
	int value;

	// This timer counts only the program's own running time, so it cannot fire before the loop.
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value = { 0, 30000 } }, NULL);
	__asm__ volatile("pcmpeqd %%xmm3, %%xmm3\n"
			 "spin_at: jmp spin_at\n"
			 "spin_end: movd %%xmm3, %0"
			 : "=r"(value)
			 :
			 : "xmm3");
	return value;
}

int main(void)
{
	handle(SIGILL, skip_trap, 0);
	handle(SIGVTALRM, end_spin, 0);
	CHECK(trap() == ANSWER);
	CHECK(spin() == ANSWER);
}
