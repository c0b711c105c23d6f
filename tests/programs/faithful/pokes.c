/* One process writes to another's memory, at awkward times and in unusual ways. Each prints or
 * checks what it sees, so replay must see it too. */
#include "../processes/scenario.h"

#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
	CROWD = 8,
	BALLAST = 2 << 20,
	OVER_A_PIPE = 256 << 10,
};

static volatile char mark;

static int open_memory(pid_t pid, int flags)
{
	char path[32];

	snprintf(path, sizeof path, "/proc/%d/mem", pid);
	return open(path, O_RDWR | flags);
}

static void poke(int fd, const volatile void *at)
{
	CHECK(pwrite(fd, "x", 1, (off_t)at) == 1);
}

static pid_t start(void (*run)(void))
{
	const pid_t child = fork();

	if (!child) {
		run();
		_exit(0);
	}
	return child;
}

/* Each runs alongside the parent until the parent writes to it. */
static void poke_crowd(void (*run)(void), const volatile void *at)
{
	pid_t children[CROWD];

	for (int i = 0; i < CROWD; i++)
		children[i] = start(run);
	usleep(20000);
	for (int i = 0; i < CROWD; i++)
		poke(open_memory(children[i], 0), at);
	for (int i = 0; i < CROWD; i++)
		reap(children[i], 0);
}

static void await_mark(void)
{
	while (!mark)
		usleep(100);
}

/* Their checkpoints take so long that most of the children are always waiting for one. */
static void at_checkpoints(void)
{
	memset(map(BALLAST, READ_WRITE, MAP_PRIVATE, -1), 1, BALLAST);
	poke_crowd(await_mark, &mark);
}

static void show_mark(void)
{
	_exit(mark);
}

static void fork_until_mark(void)
{
	while (!mark)
		CHECK(waitpid(start(show_mark), NULL, 0) > 0);
}

static void at_forks(void)
{
	poke_crowd(fork_until_mark, &mark);
}

/* The pipe closes when `exec` has made the new memory, well before it returns. `mark` must be at a
 * fixed address. */
static void at_execs(void)
{
	for (int i = 0; i < CROWD; i++) {
		int ends[2];
		char byte;

		CHECK(!pipe2(ends, O_CLOEXEC));

		const pid_t child = fork();

		if (!child)
			_exit(execl("/proc/self/exe", "pokes", "await_mark", NULL));
		CHECK(!close(ends[1]) && !read(ends[0], &byte, 1));
		poke(open_memory(child, 0), &mark);
		reap(child, 0);
	}
}

/* The parent writes to the last byte of a buffer that the child is printing. The reader of the
 * output holds the child up, until the parent has said so on standard error. */
static void at_output(void)
{
	static char text[OVER_A_PIPE];
	const pid_t child = fork();

	if (!child)
		_exit(write(STDOUT_FILENO, memset(text, '.', sizeof text), sizeof text) !=
		      sizeof text);
	for (int waiting = 0; !waiting; usleep(1000))
		CHECK(!ioctl(STDOUT_FILENO, FIONREAD, &waiting));
	poke(open_memory(child, 0), text + sizeof text - 1);
	fputs("written\n", stderr);
	reap(child, 0);
}

static void spin_until_mark(void)
{
	while (!mark)
		continue;
}

static void when_stopped(void)
{
	const pid_t child = start(spin_until_mark);
	int status;

	usleep(20000);
	CHECK(!kill(child, SIGSTOP) && waitpid(child, &status, WUNTRACED) == child);
	poke(open_memory(child, 0), &mark);
	usleep(20000);
	CHECK(!waitpid(child, &status, WUNTRACED | WNOHANG) && !kill(child, SIGCONT));
	reap(child, 0);
}

static void into_shared_memory(void)
{
	const volatile char *shared = map(PAGE, READ_WRITE, MAP_SHARED, -1);
	const pid_t child = start(await_mark);
	const int fd = open_memory(child, 0);

	poke(fd, shared);
	CHECK(*shared == 'x');
	poke(fd, &mark);
	reap(child, 0);
}

static void by_pwritev2(void)
{
	const struct iovec part = { "x", 1 };
	const int fd = open_memory(getpid(), 0);
	volatile char bytes[2] = { 0 };

	CHECK(syscall(SYS_pwritev2, fd, &part, 1, bytes, 0, 0) == 1 && bytes[0] == 'x');
	CHECK(lseek(fd, (off_t)(bytes + 1), SEEK_SET) > 0);
	CHECK(syscall(SYS_pwritev2, fd, &part, 1, -1L, 0, 0) == 1 && bytes[1] == 'x');
}

static void when_appending(void)
{
	poke(open_memory(getpid(), O_APPEND), &mark);
	CHECK(mark == 'x');
}

static void from_half_a_buffer(void)
{
	char *from = map(2 * PAGE, READ_WRITE, MAP_PRIVATE, -1);
	const volatile char *to = map(2 * PAGE, READ_WRITE, MAP_PRIVATE, -1);

	*from = 'x';
	CHECK(!mprotect(from + PAGE, PAGE, PROT_NONE));
	CHECK(pwrite(open_memory(getpid(), 0), from, 2 * PAGE, (off_t)to) < 2 * PAGE && *to == 'x');
}

static void by_received_descriptor(void)
{
	int pair[2], fd = open_memory(getpid(), 0);
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof fd)];
	} rights = { .header = { CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_control = &rights, .msg_controllen = sizeof rights };

	memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
	CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	CHECK(!sendmsg(pair[0], &message, 0) && !recvmsg(pair[1], &message, 0));
	memcpy(&fd, CMSG_DATA(&rights.header), sizeof fd);
	poke(fd, &mark);
	CHECK(mark == 'x');
}

static void *open_own_memory(void *tid)
{
	*(pid_t *)tid = gettid();
	return (void *)(long)open("/proc/thread-self/mem", O_RDWR);
}

static void by_ended_thread(void)
{
	pthread_t thread;
	pid_t tid;
	void *fd;

	CHECK(!pthread_create(&thread, NULL, open_own_memory, &tid) && !pthread_join(thread, &fd));
	while (!kill(tid, 0))
		usleep(1000);
	poke((int)(long)fd, &mark);
	CHECK(mark == 'x');
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(at_checkpoints),
		SCENARIO(at_forks),
		SCENARIO(at_execs),
		SCENARIO(await_mark),
		SCENARIO(at_output),
		SCENARIO(when_stopped),
		SCENARIO(into_shared_memory),
		SCENARIO(by_pwritev2),
		SCENARIO(when_appending),
		SCENARIO(from_half_a_buffer),
		SCENARIO(by_received_descriptor),
		SCENARIO(by_ended_thread),
		{ 0 },
	};

	return scenario_main(table, argv);
}
