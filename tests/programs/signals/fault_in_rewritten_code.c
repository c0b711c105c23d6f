// build: -O1 -mno-red-zone
// tree: main(try_all(unlock,unlock,unlock,unlock,unlock,unlock),try_stub(stub(unlock)))
// Operands relative to rip, and calls through a stub, are translated with borrowed registers.
// At a fault in each form the handler must see the program's own, and the rest must run on.
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))
#define PAGE 4096

#define EACH_REGISTER ".irp r, rcx, rsi, rdi, r8, r9, r10, r11, r12\n"
#define FILL EACH_REGISTER "mov $77, %%\\r\n.endr\n"
#define SUM "xor %%eax, %%eax\n" EACH_REGISTER "add %%\\r, %%rax\n.endr\n"

/* Runs code that faults at label 1, and checks the sum of the registers afterwards. */
#define TRY(code, wanted)                                                                          \
	do {                                                                                       \
		long sum;                                                                          \
		mprotect(locked, PAGE, PROT_NONE);                                                 \
		asm volatile("lea 1f(%%rip), %%rax; mov %%rax, faulting(%%rip)\n" FILL code        \
			     "\n" SUM                                                              \
			     : "=a"(sum)                                                           \
			     :                                                                     \
			     : "rcx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "memory");    \
		if (sum != 8 * 77 + (wanted))                                                      \
			_exit(__LINE__);                                                           \
	} while (0)

long locked[PAGE / sizeof(long)] __attribute__((aligned(PAGE))) = { 5 };
long spare, faulting;

KEEP void unlock(int number, siginfo_t *info, void *context)
{
	static const int filled[] = { REG_RCX, REG_RSI, REG_RDI, REG_R8,
				      REG_R9,  REG_R10, REG_R11, REG_R12 };
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	if (number != SIGSEGV || (char *)info->si_addr - (char *)locked > 8 ||
	    registers[REG_RIP] != faulting)
		_exit(1);
	for (unsigned i = 0; i < sizeof filled / sizeof *filled; i++)
		if (registers[filled[i]] != 77)
			_exit(2);
	mprotect(locked, PAGE, PROT_READ | PROT_WRITE);
}

KEEP void try_all(void)
{
	TRY("1: mov locked(%%rip), %%r12", 5 - 77);
	TRY("1: movzbl locked(%%rip), %%esi", 5 - 77);
	TRY("1: mov locked(%%rip), %%eax; add %%rax, %%r9", 5);
	TRY("1: add locked(%%rip), %%rsi", 5);
	TRY("mov %%rsi, spare(%%rip); 1: add locked(%%rip), %%r8; add spare(%%rip), %%rdi", 5 + 77);
	TRY("lea locked(%%rip), %%rax; mov %%r9, spare(%%rip); 1: add (%%rax), %%r8\n"
	    "sub spare(%%rip), %%r10",
	    5 - 77);
}

asm(".text; .type stub, @function; stub: jmp *locked+8(%rip); back: ret; .size stub, . - stub");
extern char stub[], back[];

KEEP void try_stub(void)
{
	locked[1] = (long)back;
	TRY("1: lea stub(%%rip), %%rax; mov %%rax, faulting(%%rip); call stub", 0);
}

int main(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = unlock, .sa_flags = SA_SIGINFO },
		  0);
	try_all();
	try_stub();
	return 0;
}
