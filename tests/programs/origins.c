/* Gets bytes in many ways, and names each lot by a call that fails: access("mark:NAME", ...), with
 * their address and size as further arguments. It reads given.txt, and the variable COLOUR. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char buffer[256], zeros[1 << 16];
static const char constant[] = "constant";
static int ends[2];

static void mark(const char *name, const void *address, size_t size)
{
	char path[64];

	snprintf(path, sizeof path, "/mark:%s", name);
	syscall(SYS_access, path, 0, address, size);
}

static void read_and_mark(const char *name, int fd, size_t size)
{
	mark(name, buffer, read(fd, buffer, size));
}

static void put(int fd, const char *text)
{
	if (write(fd, text, strlen(text)) < 0)
		abort();
}

static void reap(void)
{
	while (wait(NULL) > 0)
		continue;
}

static void put_from_child(int fd, const char *text)
{
	if (fork())
		return;
	put(fd, text);
	_exit(0);
}

static void files(void)
{
	int fd = open("given.txt", O_RDONLY), copy = fcntl(fd, F_DUPFD_CLOEXEC, 20);
	struct iovec halves[] = { { buffer + 2, 2 }, { buffer, 2 } };

	read_and_mark("first", fd, 4);
	if (!fork())
		_exit(read(copy, buffer, 4) != 4);
	reap();
	read_and_mark("after child", copy, 100);
	mark("pread", buffer, pread(fd, buffer, 2, 5));
	lseek(fd, 4, SEEK_SET);
	mark("readv", buffer, readv(fd, halves, 2));
	mark("mapped", (char *)mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0) + 8, 3);
	mark("shared", (char *)mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0) + 4, 3);
	mark("missing", NULL, open("./absent", O_RDONLY));
	if (!fork())
		_exit(read(fd, buffer, 1) != 1);
	read_and_mark("raced", fd, 1);
	reap();
}

static void rewrites(void)
{
	int fd = creat("draft", 0600);

	put(fd, "aaaaaa");
	if (pwrite(fd, "bb", 2, 2) != 2 || rename("draft", "final"))
		abort();
	read_and_mark("rewritten", open("final", O_RDONLY), 100);
	if (symlink("final", "alias"))
		abort();
	put(open("alias", O_WRONLY), "cccccc");
	read_and_mark("aliased", open("final", O_RDONLY), 100);

	fd = open("log", O_WRONLY | O_APPEND);
	put(fd, "new\n");
	read_and_mark("appended", open("log", O_RDONLY), 100);
}

static void *read_in_thread(void *unused)
{
	read_and_mark("thread", ends[0], 100);
	return unused;
}

static void pipes(void)
{
	struct iovec words[] = { { "left", 4 }, { "RIGHT", 5 } };
	int turn[2];
	pthread_t thread;

	if (pipe(ends) || pipe(turn))
		abort();
	put_from_child(ends[1], "from a child");
	reap();
	read_and_mark("pipe start", ends[0], 5);
	read_and_mark("pipe rest", ends[0], 100);
	sendfile(ends[1], open("given.txt", O_RDONLY), &(off_t){ 4 }, 3);
	read_and_mark("sendfile", ends[0], 100);

	/* The first child writes last, though no wait orders the two. */
	if (pipe(ends))
		abort();
	if (!fork()) {
		if (read(turn[0], buffer, 1) == 1)
			put(ends[1], "slow");
		_exit(0);
	}
	if (!fork()) {
		put(ends[1], "quick");
		put(turn[1], "!");
		_exit(0);
	}
	reap();
	read_and_mark("race", ends[0], 100);

	if (pipe(ends))
		abort();
	put_from_child(ends[1], "same");
	put_from_child(ends[1], "same");
	reap();
	read_and_mark("tie", ends[0], 100);

	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	put(ends[0], "unread");
	writev(ends[1], words, 2);
	mark("peek", buffer, recv(ends[0], buffer, 2, MSG_PEEK));
	read_and_mark("socket", ends[0], 100);
	pthread_create(&thread, NULL, read_in_thread, NULL);
	usleep(20000);
	put(ends[1], "to a thread");
	pthread_join(thread, NULL);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	mark("signal", info, 4);
}

static void kernel(void)
{
	syscall(SYS_clock_gettime, CLOCK_REALTIME, buffer);
	mark("clock", buffer, 16);
	mark("getrandom", buffer, syscall(SYS_getrandom, buffer, 8, 0));
	read_and_mark("urandom", open("/dev/urandom", O_RDONLY), 8);
	mark("getcwd", getcwd(buffer, sizeof buffer), 4);
	syscall(SYS_stat, "given.txt", buffer);
	mark("stat", buffer + 48, 8);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO },
		  NULL);
	raise(SIGUSR1);
}

static void memory(char **argv)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open("given.txt", O_RDONLY), 0);
	char *other = mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags, -1, 0);

	mark("argument", argv[1] + 1, 2);
	mark("argc", argv - 1, 8);
	mark("argv", argv, 8);
	mark("variable", getenv("COLOUR") - 2, 5);
	mark("AT_RANDOM", (void *)getauxval(AT_RANDOM), 16);
	mark("constant", constant, 8);
	mark("bss", zeros + sizeof zeros / 2, 8);
	mark("heap", sbrk(1 << 16) + (1 << 15), 8);
	mark("before", page, 3);
	mmap(page, 4096, PROT_READ, flags | MAP_FIXED, -1, 0);
	mark("replaced", page, 3);
	strcpy(other, "moved");
	mark("moved", mremap(other, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, page), 5);
	if (!fork()) {
		mark("forked", argv[1], 2);
		execle(argv[0], "child", "passed", NULL, (char *[]){ "COLOUR=blue", NULL });
	}
	reap();
}

/* Runs for long enough that the trace's beginning is dropped. */
static void outlast(void)
{
	int fd = open("given.txt", O_RDONLY), noise = open("/dev/urandom", O_RDONLY);
	char *old = malloc(1 << 20);

	for (int i = 0; i < 200; i++) {
		if (read(noise, zeros, sizeof zeros) < 0)
			abort();
		usleep(1000);
	}
	mark("late variable", getenv("COLOUR"), 3);
	mark("late heap", old + 8192, 8);
	read_and_mark("late read", fd, 4);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "passed")) {
		mark("child argument", argv[1], 6);
		mark("child variable", getenv("COLOUR"), 4);
	} else if (!strcmp(argv[1], "outlast")) {
		outlast();
	} else {
		files();
		rewrites();
		pipes();
		kernel();
		memory(argv);
	}
	return 0;
}
