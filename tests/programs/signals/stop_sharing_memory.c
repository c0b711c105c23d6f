// build: -O1
// A child that stops itself must give up the turn that it shares with its parent.
#include "../threads/check.h"
#include <sys/mman.h>

KEEP void resumed(volatile int *shared)
{
	CHECK(*shared == 1);
	*shared = 2;
}

int main(void)
{
	volatile int *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;
	pid_t child = fork();

	if (child == 0) {
		raise(SIGSTOP);
		resumed(shared);
		_exit(0);
	}
	CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
	*shared = 1;
	kill(child, SIGCONT);
	CHECK(waitpid(child, &status, 0) == child && status == 0 && *shared == 2);
	EXPECT_CALLS(resumed, 1);
}
