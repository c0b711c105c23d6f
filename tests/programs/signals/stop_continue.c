// build: -O1 -pthread
// A child with a spinning thread and a blocked one is stopped and continued from outside.
#include "../threads/check.h"
enum {
	STOPS = 5
};

static int to_child[2], to_parent[2];

KEEP void on_continue(int sig, siginfo_t *info, void *context)
{
	CHECK(write(to_parent[1], "c", 1) == 1);
}

KEEP void *spin(void *arg)
{
	CHECK(write(to_parent[1], "s", 1) == 1);
	for (;;)
		__asm__ volatile("");
}

int main(void)
{
	int status;
	char byte;

	CHECK(pipe(to_child) == 0 && pipe(to_parent) == 0);
	pid_t child = fork();
	if (child == 0) {
		close(to_child[1]);
		handle(SIGCONT, on_continue, SA_RESTART);
		start(spin, NULL);
		_exit(read(to_child[0], &byte, 1) != 0);
	}
	CHECK(read(to_parent[0], &byte, 1) == 1);
	for (int i = 0; i < STOPS; i++) {
		kill(child, SIGSTOP);
		CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
		kill(child, SIGCONT);
		CHECK(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
		CHECK(read(to_parent[0], &byte, 1) == 1);
	}
	close(to_child[1]);
	CHECK(waitpid(child, &status, 0) == child && status == 0);
	EXPECT_CALLS(on_continue, STOPS);
}
