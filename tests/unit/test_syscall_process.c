/* The system-call table against the kernel: waits, signals, timers, IPC and process state. */
#include "tests/unit/syscall_scene.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <linux/keyctl.h>
#include <mqueue.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "common/syscalls/numbers.h"

enum {
	SIGSET_BYTES = 8,
	LONG_SECONDS = 1000,
	FOREVER = -1,
};

static struct timespec *long_time(void)
{
	return IN(struct timespec, LONG_SECONDS, 0);
}

static struct pollfd *poll_set(int first, int second)
{
	struct pollfd *set = *OUT(struct pollfd[2]);

	set[0].fd = first;
	set[1].fd = second;
	set[0].events = set[1].events = POLLIN;
	return set;
}

static fd_set *select_set(int first, int second)
{
	fd_set *set = OUT(fd_set);

	FD_ZERO(set);
	FD_SET(first, set);
	FD_SET(second, set);
	return set;
}

SCENE(polls)
{
	int ready = pipe_with("x");
	int idle = pipe_with("");

	CHECK(1, SYS_poll, poll_set(idle, ready), 2, FOREVER);
	CHECK(0, SYS_poll, poll_set(idle, -1), 2, 1);
	CHECK(0, SYS_poll, poll_set(idle, idle), 2, 0);
	CHECK(0, SYS_poll, NULL, 0, 1);
	CHECK(-EFAULT, SYS_poll, out_at_edge(8), 2, 1);
	CHECK(1, SYS_ppoll, poll_set(idle, ready), 2, NULL, NULL, SIGSET_BYTES);
	CHECK(1, SYS_ppoll, poll_set(idle, ready), 2, read_only(), NULL, SIGSET_BYTES);
	CHECK_VARYING(1, SYS_ppoll, poll_set(idle, ready), 2, long_time(), NULL, SIGSET_BYTES);
}

SCENE(selects)
{
	int ready = pipe_with("x");
	int idle = pipe_with("");
	int high = owned(fcntl(idle, F_DUPFD, 200));

	CHECK(1, SYS_select, idle + 1, select_set(ready, idle), NULL, select_set(idle, idle), NULL);
	CHECK(1, SYS_select, high + 1, select_set(ready, high), select_set(idle, high), NULL, NULL);
	CHECK(0, SYS_select, idle + 1, select_set(idle, idle), NULL, NULL,
	      IN(struct timeval, 0, 1));
	CHECK(-EINVAL, SYS_select, -1, select_set(idle, idle), NULL, NULL, NULL);
	CHECK_VARYING(1, SYS_pselect6, idle + 1, select_set(ready, idle), NULL, NULL, long_time(),
		      NULL);
	CHECK_VARYING(-EBADF, SYS_select, high, select_set(idle, high - 1), NULL, NULL,
		      long_time());

	/* Programs pass their limit on descriptors, and the kernel stops at its table's size. */
	fd_set *last = memcpy(out_at_edge(sizeof(fd_set)), select_set(ready, idle), sizeof(fd_set));

	CHECK(1, SYS_select, 1 << 20, last, NULL, NULL, NULL);
}

SCENE(epolls)
{
	int fd = owned(epoll_create1(0));

	for (uint64_t i = 0; i < 2; i++)
		CHECK(0, SYS_epoll_ctl, fd, EPOLL_CTL_ADD, pipe_with("x"),
		      IN(struct epoll_event, EPOLLIN, { .u64 = i }));
	CHECK(2, SYS_epoll_wait, fd, OUT(struct epoll_event[5]), 5, FOREVER);
	CHECK(2, SYS_epoll_pwait, fd, OUT(struct epoll_event[2]), 2, FOREVER, NULL, SIGSET_BYTES);
	CHECK(ANY_RESULT, SYS_epoll_pwait2, fd, OUT(struct epoll_event[5]), 5, NULL, NULL,
	      SIGSET_BYTES);
	CHECK(1, SYS_epoll_wait, fd, out_at_edge(sizeof(struct epoll_event)), 5, FOREVER);
	CHECK(-EINVAL, SYS_epoll_wait, fd, OUT(struct epoll_event), -1, FOREVER);
	CHECK(-EFAULT, SYS_epoll_wait, fd, read_only(), 1, FOREVER);
}

SCENE(interrupted_waits)
{
	int idle = pipe_with("");
	struct timespec *both = long_time();

	CHECK(0, SYS_nanosleep, IN(struct timespec, 0, 1), OUT(struct timespec));
	CHECK(0, SYS_nanosleep, IN(struct timespec, 0, 1), read_only());
	interrupt_waits();
	CHECK_VARYING(-EINTR, SYS_nanosleep, long_time(), OUT(struct timespec));
	CHECK_VARYING(-EINTR, SYS_nanosleep, both, both);
	CHECK_VARYING(-EINTR, SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, long_time(),
		      OUT(struct timespec));
	CHECK(-EINTR, SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME,
	      IN(struct timespec, INT32_MAX, 0), OUT(struct timespec));
	CHECK(-EFAULT, SYS_nanosleep, long_time(), read_only());
	CHECK(-EINTR, SYS_poll, poll_set(idle, idle), 2, FOREVER);
	CHECK_VARYING(-EINTR, SYS_ppoll, poll_set(idle, idle), 2, long_time(), NULL, SIGSET_BYTES);
	CHECK_VARYING(-EINTR, SYS_select, idle + 1, select_set(idle, idle), NULL, NULL,
		      long_time());
	CHECK(-EINTR, SYS_read, idle, out(10), 10);
	CHECK(-EINTR, SYS_futex, IN(int, 0), FUTEX_WAIT_PRIVATE, 0, NULL);
}

static pid_t child_that_exits(void)
{
	pid_t child = fork();

	if (child == 0)
		_exit(3);
	assert_true(child > 0);
	return child;
}

SCENE(children)
{
	int *status = OUT(int);
	siginfo_t *info = OUT(siginfo_t);

	CHECK_VARYING(SUCCEEDS, SYS_wait4, child_that_exits(), status, 0, OUT(struct rusage));
	assert_int_equal(*status, W_EXITCODE(3, 0));
	CHECK_VARYING(0, SYS_waitid, P_PID, child_that_exits(), info, WEXITED, OUT(struct rusage));
	assert_int_equal(info->si_status, 3);
	CHECK(-ECHILD, SYS_wait4, -1, OUT(int), 0, OUT(struct rusage));
	/* It clears the fields even when it fails. */
	CHECK(-ECHILD, SYS_waitid, P_ALL, 0, OUT(siginfo_t), WEXITED, NULL);
}

SCENE(signals)
{
	uint64_t *user_signal = IN(uint64_t, 1UL << (SIGUSR1 - 1));

	CHECK(0, SYS_rt_sigaction, SIGUSR1, NULL, OUT(uint64_t[4]), SIGSET_BYTES);
	CHECK(0, SYS_sigaltstack, NULL, OUT(stack_t));
	CHECK(0, SYS_rt_sigprocmask, SIG_BLOCK, user_signal, OUT(uint64_t), SIGSET_BYTES);
	CHECK(0, SYS_kill, getpid(), SIGUSR1);
	CHECK(0, SYS_rt_sigpending, OUT(uint64_t), SIGSET_BYTES);
	CHECK(SIGUSR1, SYS_rt_sigtimedwait, user_signal, OUT(siginfo_t), NULL, SIGSET_BYTES);
	CHECK(-EAGAIN, SYS_rt_sigtimedwait, user_signal, OUT(siginfo_t), read_only(), SIGSET_BYTES);
	CHECK(0, SYS_rt_sigprocmask, SIG_UNBLOCK, user_signal, NULL, SIGSET_BYTES);
}

SCENE(clocks_and_timers)
{
	int fd = owned(timerfd_create(CLOCK_MONOTONIC, 0));
	int *timer = OUT(int);

	CHECK(0, SYS_clock_gettime, CLOCK_REALTIME, OUT(struct timespec));
	CHECK(0, SYS_clock_getres, CLOCK_REALTIME, OUT(struct timespec));
	CHECK(0, SYS_clock_getres, CLOCK_REALTIME, NULL);
	CHECK(0, SYS_gettimeofday, OUT(struct timeval), OUT(struct timezone));
	CHECK_VARYING(SUCCEEDS, SYS_time, OUT(time_t));
	CHECK_VARYING(SUCCEEDS, SYS_times, OUT(struct tms));
	CHECK(0, SYS_getitimer, ITIMER_REAL, OUT(struct itimerval));
	CHECK(0, SYS_setitimer, ITIMER_REAL, read_only(), OUT(struct itimerval));
	CHECK(0, SYS_timerfd_settime, fd, 0, read_only(), OUT(struct itimerspec));
	CHECK(0, SYS_timerfd_gettime, fd, OUT(struct itimerspec));
	CHECK(0, SYS_timer_create, CLOCK_MONOTONIC, NULL, timer);
	CHECK(0, SYS_timer_settime, *timer, 0, read_only(), OUT(struct itimerspec));
	CHECK(0, SYS_timer_gettime, *timer, OUT(struct itimerspec));
	CHECK(0, SYS_timer_delete, *timer);
}

SCENE(identity_and_limits)
{
	struct __user_cap_header_struct *header = IN(struct __user_cap_header_struct, 0, 0);

	CHECK(0, SYS_uname, OUT(struct utsname));
	CHECK(0, SYS_sysinfo, OUT(struct sysinfo));
	CHECK(0, SYS_getrusage, RUSAGE_SELF, OUT(struct rusage));
	CHECK(0, SYS_getrlimit, RLIMIT_STACK, OUT(struct rlimit));
	CHECK(0, SYS_prlimit64, 0, RLIMIT_STACK, NULL, OUT(struct rlimit));
	CHECK(0, SYS_getresuid, OUT(uid_t), OUT(uid_t), OUT(uid_t));
	CHECK(0, SYS_getresgid, OUT(gid_t), OUT(gid_t), OUT(gid_t));
	CHECK(SUCCEEDS, SYS_getgroups, 0, out_at_edge(0));
	CHECK(SUCCEEDS, SYS_getgroups, 1000, OUT(gid_t[1000]));
	CHECK(-EINVAL, SYS_capget, header, OUT(struct __user_cap_data_struct[2]));
	CHECK(0, SYS_capget, header, OUT(struct __user_cap_data_struct[2]));
	CHECK(100, SYS_getrandom, out(100), 100, 0);
	CHECK(0, SYS_get_robust_list, 0, OUT(void *), OUT(size_t));
	CHECK(ANY_RESULT, NR_lsm_list_modules, out(200), IN(uint32_t, 200), 0);
	CHECK(ANY_RESULT, NR_lsm_list_modules, out(1), IN(uint32_t, 1), 0);
	CHECK(ANY_RESULT, SYS_keyctl, KEYCTL_CAPABILITIES, out(20), 20);
}

SCENE(scheduling_and_memory)
{
	void *page = out_aligned(2 * PAGE_BYTES, PAGE_BYTES);

	CHECK(SUCCEEDS, SYS_sched_getaffinity, 0, sizeof(cpu_set_t), OUT(cpu_set_t));
	CHECK(0, SYS_sched_getparam, 0, OUT(struct sched_param));
	CHECK(0, SYS_sched_rr_get_interval, 0, OUT(struct timespec));
	CHECK(0, SYS_sched_getattr, 0, out(200), 200, 0);
	CHECK(-E2BIG, SYS_sched_setattr, 0, IN(uint32_t[16], 1), 0);
	CHECK(0, SYS_getcpu, OUT(unsigned), OUT(unsigned), NULL);
	CHECK(0, SYS_mincore, page, PAGE_BYTES + 1, out(2));
	CHECK(ANY_RESULT, SYS_get_mempolicy, OUT(int), out(128), 1024, 0, 0);
	CHECK(ANY_RESULT, SYS_move_pages, 0, 2, IN(void *[2], page, page), NULL, OUT(int[2]), 0);
}

SCENE(process_controls)
{
	enum {
		GET_AUXV = 0x41555856
	};

	CHECK(0, SYS_prctl, PR_GET_NAME, out(16));
	CHECK(0, SYS_prctl, PR_GET_PDEATHSIG, OUT(int));
	CHECK(0, SYS_prctl, PR_GET_CHILD_SUBREAPER, OUT(int));
	CHECK(0, SYS_prctl, PR_GET_TSC, OUT(int));
	CHECK(ANY_RESULT, SYS_prctl, PR_GET_TID_ADDRESS, OUT(void *));
	CHECK(ANY_RESULT, SYS_prctl, GET_AUXV, out(40), 40);
	CHECK(ANY_RESULT, SYS_prctl, GET_AUXV, out(1000), 1000);
	CHECK(0, SYS_arch_prctl, ARCH_GET_FS, OUT(uint64_t));
	CHECK(0, SYS_arch_prctl, ARCH_GET_GS, OUT(uint64_t));
}

SCENE(futex_operations)
{
	enum {
		BAD_COMPARISON = 9
	};
	int *word = IN(int, 5);

	CHECK(0, SYS_futex, IN(int, 0), FUTEX_WAKE_OP_PRIVATE, 1, 1, word,
	      FUTEX_OP(FUTEX_OP_ADD, 2, FUTEX_OP_CMP_EQ, 0));
	assert_int_equal(*word, 7);
	CHECK(-ENOSYS, SYS_futex, IN(int, 0), FUTEX_WAKE_OP, 1, 1, word,
	      FUTEX_OP(FUTEX_OP_ADD, 2, (unsigned)BAD_COMPARISON, 0));
	CHECK(-EAGAIN, SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, 0, NULL,
	      NULL, FUTEX_BITSET_MATCH_ANY);
}

SCENE(system_v_queues)
{
	struct letter {
		long type;
		char text[16];
	};
	int queue = msgget(IPC_PRIVATE, 0600);

	if (queue < 0)
		skip();
	CHECK(0, SYS_msgsnd, queue, IN(struct letter, 7, "hello"), 5, 0);
	CHECK(0, SYS_msgsnd, queue, IN(struct letter, 7, "hello"), 5, 0);
	CHECK(0, SYS_msgsnd, queue, IN(struct letter, 8, ""), 0, 0);
	CHECK(0, SYS_msgctl, queue, IPC_STAT, OUT(struct msqid_ds));
	CHECK_VARYING(SUCCEEDS, SYS_msgctl, 0, MSG_INFO, OUT(struct msginfo));
	CHECK(5, SYS_msgrcv, queue, OUT(struct letter), 16, 0, 0);
	CHECK(2, SYS_msgrcv, queue, out(sizeof(long) + 2), 2, 0, MSG_NOERROR);
	CHECK(0, SYS_msgrcv, queue, OUT(long), 0, 0, 0);
	CHECK(0, SYS_msgctl, queue, IPC_RMID, NULL);
}

SCENE(system_v_semaphores_and_segments)
{
	int set = semget(IPC_PRIVATE, 3, 0600);

	if (set < 0)
		skip();
	CHECK(0, SYS_semctl, set, 0, SETALL, IN(uint16_t[3], 1, 2, 3));
	CHECK(0, SYS_semctl, set, 0, GETALL, out_at_edge(sizeof(uint16_t[3])));
	CHECK(0, SYS_semctl, set, 0, IPC_STAT, OUT(struct semid_ds));
	CHECK_VARYING(SUCCEEDS, SYS_semctl, 0, 0, SEM_INFO, OUT(struct seminfo));
	CHECK(0, SYS_semctl, set, 0, IPC_RMID);

	int segment = shmget(IPC_PRIVATE, PAGE_BYTES, 0600);

	CHECK(0, SYS_shmctl, segment, IPC_STAT, OUT(struct shmid_ds));
	CHECK_VARYING(SUCCEEDS, SYS_shmctl, 0, IPC_INFO, OUT(struct shminfo));
	CHECK_VARYING(SUCCEEDS, SYS_shmctl, 0, SHM_INFO, OUT(struct shm_info));
	CHECK(0, SYS_shmctl, segment, IPC_RMID, NULL);
}

SCENE(posix_queues)
{
	struct mq_attr limits = { .mq_maxmsg = 2, .mq_msgsize = 32 };
	char name[64];

	snprintf(name, sizeof(name), "/calltrace-test-%d", getpid());

	int fd = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &limits);

	if (fd < 0)
		skip();
	assert_int_equal(mq_unlink(name), 0);
	CHECK(0, SYS_mq_timedsend, owned(fd), "hello", 5, 3, NULL);
	CHECK(0, SYS_mq_timedsend, fd, "", 0, 2, NULL);
	CHECK(0, SYS_mq_getsetattr, fd, NULL, OUT(struct mq_attr));
	CHECK(5, SYS_mq_timedreceive, fd, out(32), 32, OUT(unsigned), NULL);
	CHECK(0, SYS_mq_timedreceive, fd, out(32), 32, OUT(unsigned), NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(polls),
		cmocka_unit_test(selects),
		cmocka_unit_test(epolls),
		cmocka_unit_test(interrupted_waits),
		cmocka_unit_test(children),
		cmocka_unit_test(signals),
		cmocka_unit_test(clocks_and_timers),
		cmocka_unit_test(identity_and_limits),
		cmocka_unit_test(scheduling_and_memory),
		cmocka_unit_test(process_controls),
		cmocka_unit_test(futex_operations),
		cmocka_unit_test(system_v_queues),
		cmocka_unit_test(system_v_semaphores_and_segments),
		cmocka_unit_test(posix_queues),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
