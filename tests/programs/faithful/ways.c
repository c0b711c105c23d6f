/* Unusual ways in which bytes get into a process or out of it, and unusual states to be in. */
#include "../processes/scenario.h"

#include <grp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
	NOBODY = 65534,
};

static const char constant[8] = "before";
static const char *volatile word = constant;

static void poke(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof path, "/proc/%d", pid);
	CHECK(pwrite(openat(open(path, O_PATH), "mem", O_RDWR), "after", 6, (off_t)word) == 6);
}

static void own_memory(void)
{
	poke(getpid());
	puts(word);
}

/* One child spins, and the other sleeps. */
static void memory_of_children(void)
{
	for (int spins = 0; spins <= 1; spins++) {
		const pid_t child = fork();

		if (!child) {
			while (*(const volatile char *)word == 'b')
				if (!spins)
					usleep(1000);
			puts(word);
			_exit(0);
		}
		usleep(20000);
		poke(child);
		reap(child, 0);
	}
	puts(word);
}

static void output_by_socket(void)
{
	int pair[2], fd = STDOUT_FILENO;
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof fd)];
	} rights = { .header = { CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec part = { &fd, 1 };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = sizeof rights };

	memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
	CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	CHECK(sendmsg(pair[0], &message, 0) == 1 && recvmsg(pair[1], &message, 0) == 1);
	memcpy(&fd, CMSG_DATA(&rights.header), sizeof fd);
	dprintf(fd, "by socket\n");
}

static void output_by_pidfd(void)
{
	const long fd =
		syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, getpid(), 0), STDOUT_FILENO, 0);

	if (fd < 0) {
		puts("unsupported");
		exit(0);
	}
	dprintf((int)fd, "by pidfd\n");
}

/* The survivor waits for the owner's end, or in the lock, or tries it again and again. */
struct robust {
	pthread_mutex_t lock;
	volatile int is_held;
};

static struct robust *share_robust_lock(void)
{
	struct robust *shared = map(PAGE, READ_WRITE, MAP_SHARED, -1);
	pthread_mutexattr_t kind;

	pthread_mutexattr_init(&kind);
	pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&shared->lock, &kind);
	return shared;
}

static void *hold_lock(void *context)
{
	struct robust *shared = context;

	pthread_mutex_lock(&shared->lock);
	shared->is_held = 1;
	pause();
	return NULL;
}

static void lock_owner_ended_by_exec(void)
{
	struct robust *shared = share_robust_lock();
	const pid_t child = fork();
	pthread_t owner;

	if (!child) {
		CHECK(!pthread_create(&owner, NULL, hold_lock, shared));
		while (!shared->is_held)
			usleep(1000);
		_exit(execlp("true", "true", NULL));
	}
	reap(child, 0);
	CHECK(pthread_mutex_lock(&shared->lock) == EOWNERDEAD);
}

static void lock_owner_killed(void)
{
	struct robust *shared = share_robust_lock();

	for (int round = 0; round < 12; round++) {
		const pid_t owner = fork();
		int result;

		if (!owner) {
			pthread_mutex_lock(&shared->lock);
			for (shared->is_held = 1;;)
				if (round % 2)
					pause();
		}
		while (!shared->is_held)
			usleep(1000);
		shared->is_held = 0;
		kill(owner, SIGKILL);
		if (round % 3 == 0)
			waitpid(owner, NULL, 0);
		do
			result = (round % 3 == 1 ? pthread_mutex_lock
						 : pthread_mutex_trylock)(&shared->lock);
		while (result == EBUSY);
		CHECK(result == EOWNERDEAD);
		pthread_mutex_consistent(&shared->lock);
		pthread_mutex_unlock(&shared->lock);
	}
}

static void fork_with_no_descriptor(void)
{
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
	while (dup(STDIN_FILENO) >= 0)
		continue;

	const pid_t child = fork();

	if (!child)
		_exit(fcntl(STDIN_FILENO, F_GETFD) < 0 || dup(STDIN_FILENO) >= 0);
	reap(child, 0);
}

static void *say(void *text)
{
	puts(text);
	return NULL;
}

static void on_signal(int number)
{
}

/* Whatever needs the supervisor: a signal, a thread, a mapping, a fork and a checkpoint. */
static void serve(int fd)
{
	pthread_t thread;

	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	CHECK(!pthread_create(&thread, NULL, say, "thread") && !pthread_join(thread, NULL));
	CHECK(!memcmp(map(PAGE, PROT_READ, MAP_PRIVATE, fd), "\177ELF", 4));

	const pid_t child = fork();

	for (int i = 0; i < 5; i++)
		usleep(10000);
	if (!child)
		_exit(prctl(PR_GET_DUMPABLE));
	reap(child, 0);
}

static void change_user(void)
{
	const int fd = open("/proc/self/exe", O_RDONLY);

	CHECK(!setgid(NOBODY) && !seteuid(NOBODY));
	serve(fd);
	CHECK(!seteuid(0) && (!argument || !chroot(argument)) && !setuid(NOBODY));
	serve(fd);
	CHECK(argument || !system("/bin/echo child"));
}

__attribute__((noinline)) static void landed(void)
{
	__asm__ volatile("");
}

/* It also loads the flags, with the carry set. */
static void interrupt_return(void)
{
	char carry;

	__asm__ volatile(
		"mov %%rsp, %%rdx; lea -200(%%rsp), %%rsp; mov %%ss, %%eax; push %%rax; push %%rdx;"
		"stc; pushfq; clc; mov %%cs, %%eax; push %%rax; lea 1f(%%rip), %%rax;"
		"push %%rax; iretq; ud2; 1: setc %0"
		: "=c"(carry)
		:
		: "rax", "rdx", "memory", "cc");
	CHECK(carry);
	landed();
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(own_memory),
		SCENARIO(memory_of_children),
		SCENARIO(output_by_socket),
		SCENARIO(output_by_pidfd),
		SCENARIO(lock_owner_killed),
		SCENARIO(lock_owner_ended_by_exec),
		SCENARIO(fork_with_no_descriptor),
		SCENARIO(change_user),
		SCENARIO(interrupt_return),
		{ 0 },
	};

	return scenario_main(table, argv);
}
