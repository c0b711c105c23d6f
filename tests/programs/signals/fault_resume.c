// build: -O1
// tree: main(poke_page(unlock_page),poke_page)
// The handler must see the program's own address in its context, and the
// faulting store must run again after the handler returns.
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>
#define KEEP __attribute__((noipa))

static char *page;
static volatile int saw_own_address;

KEEP void poke_page(int value)
{
	*(volatile char *)page = value;
}

KEEP void unlock_page(int sig, siginfo_t *info, void *context)
{
	uintptr_t pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	saw_own_address = sig == SIGSEGV && info->si_addr == page && pc - (uintptr_t)poke_page < 32;
	mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

int main(void)
{
	page = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaction(SIGSEGV,
		  &(struct sigaction){ .sa_sigaction = unlock_page, .sa_flags = SA_SIGINFO }, 0);
	poke_page(7);
	int first = *page;
	poke_page(9);
	return !(saw_own_address && first == 7 && *page == 9);
}
