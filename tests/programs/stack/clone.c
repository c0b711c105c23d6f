/* Dies just after the system call in clone, where glibc's unwind table has a hole. */
#include <sched.h>
#include <signal.h>
#include <unistd.h>

static char stack[1 << 16] __attribute__((aligned(16)));

static int signal_parent(void *unused)
{
	(void)unused;
	return kill(getppid(), SIGTERM);
}

int main(void)
{
	return clone(signal_parent, stack + sizeof stack, CLONE_VFORK | SIGCHLD, NULL) < 0;
}
