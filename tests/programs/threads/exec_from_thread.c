// build: -O1 -pthread
// A thread calls exec while the leader is blocked and a third spins. It takes the leader's id.
#include "check.h"

static atomic_int spinning;

KEEP void *spin(void *arg)
{
	for (;;)
		spinning = 1;
}
KEEP void *after_exec(void *pid)
{
	CHECK(getpid() == atoi(pid));
	return NULL;
}

KEEP void *replace(void *program)
{
	char pid[16];

	while (!spinning)
		sched_yield();
	snprintf(pid, sizeof pid, "%d", getpid());
	CHECK(execl(program, program, pid, NULL) == 0);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		start(spin, NULL);
		join(start(replace, argv[0]));
		return 1;
	}
	CHECK(gettid() == getpid());
	join(start(after_exec, argv[1]));
	EXPECT_CALLS(main, 2);
	EXPECT_CALLS(spin, 1);
	EXPECT_CALLS(replace, 1);
	EXPECT_CALLS(after_exec, 1);
}
