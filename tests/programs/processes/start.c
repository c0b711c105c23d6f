/* The ways to start a process. */
#include "scenario.h"

#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>

enum {
	CHILD_STATUS = 7,
	PRINTERS = 4,
	LINES = 200
};

static volatile int mark;

static void in_parent(void)
{
}

static int in_child(void *unused)
{
	mark = 1;
	return CHILD_STATUS;
}

static void finish(pid_t child, int expected_mark)
{
	reap(child, CHILD_STATUS);
	CHECK(mark == expected_mark);
	in_parent();
}

static void by_fork(void)
{
	pid_t child = fork();

	if (!child)
		_exit(in_child(NULL));
	finish(child, 0);
}

static void by_vfork(void)
{
	pid_t child = vfork();

	if (!child) {
		in_child(NULL);
		execl("/bin/sh", "sh", "-c", "exit 7", NULL);
		_exit(1);
	}
	finish(child, 1);
}

static void clone_with(int flags)
{
	static _Alignas(16) char stack[16 * PAGE];
	pid_t stored = 0;
	pid_t child = clone(in_child, stack + sizeof stack, flags | CLONE_PARENT_SETTID | SIGCHLD,
			    NULL, &stored);

	CHECK(stored == child);
	finish(child, !!(flags & CLONE_VM));
}

static void by_clone(void)
{
	clone_with(0);
}

static void by_clone_vm(void)
{
	clone_with(CLONE_VM);
}

static void by_clone3(void)
{
	int pidfd = -1;
	struct clone_args how = { .flags = CLONE_PIDFD,
				  .pidfd = (size_t)&pidfd,
				  .exit_signal = SIGCHLD };
	pid_t child = syscall(SYS_clone3, &how, sizeof how);

	if (child < 0 && errno == ENOSYS) {
		puts("unsupported");
		return;
	}
	if (!child)
		_exit(in_child(NULL));
	CHECK(fcntl(pidfd, F_GETFD) == FD_CLOEXEC);
	finish(child, 0);
}

static void by_spawn(void)
{
	char *argv[] = { "sh", "-c", "echo spawned; exit 7", NULL };
	pid_t child;

	CHECK(!posix_spawn(&child, "/bin/sh", NULL, NULL, argv, environ));
	finish(child, 0);
}

/* The child hands the error back through the memory that it borrows. */
static void spawn_missing(void)
{
	char *argv[] = { "missing", NULL };
	pid_t child;

	CHECK(posix_spawn(&child, "./missing", NULL, NULL, argv, environ) == ENOENT);
	in_parent();
}

static void *forking_thread(void *unused)
{
	by_fork();
	return NULL;
}

static void family(void)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, forking_thread, NULL));
	CHECK(!pthread_join(thread, NULL));
	by_fork();
	execl("/bin/echo", "echo", "ok", NULL);
	_exit(1);
}

static void print_line(int printer, int line)
{
	dprintf(line % 3 ? STDOUT_FILENO : STDERR_FILENO, "%d %d\n", printer, line);
	sched_yield();
}

static void chorus(void)
{
	pid_t children[PRINTERS];
	int gate[2];
	char byte;

	CHECK(!pipe(gate));
	for (int i = 0; i < PRINTERS; i++) {
		children[i] = fork();
		if (children[i])
			continue;
		close(gate[1]);
		CHECK(read(gate[0], &byte, 1) == 0);
		for (int line = 0; line < LINES; line++)
			print_line(i, line);
		_exit(0);
	}
	close(gate[1]);
	for (int i = 0; i < PRINTERS; i++)
		reap(children[i], 0);
}

/* The daemon lives until its input ends. */
static void as_daemon(void)
{
	CHECK(!daemon(1, 1));
	CHECK(getchar() == EOF);
	in_child(NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(by_fork),
		SCENARIO(by_vfork),
		SCENARIO(by_clone),
		SCENARIO(by_clone_vm),
		SCENARIO(by_clone3),
		SCENARIO(by_spawn),
		SCENARIO(spawn_missing),
		SCENARIO(family),
		SCENARIO(chorus),
		SCENARIO(as_daemon),
		{ 0 },
	};

	return scenario_main(table, argv);
}
