/* A signal that the program ignores still interrupts a traced thread. The kernel restarts most
 * calls by itself. Those that fail with EINTR are made again here, for the time left, and those
 * that stop short are finished. */
#include "common/runtime/record/record.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>

enum {
	SECOND = 1000 * 1000 * 1000,
	MILLISECOND = 1000 * 1000,
	SECONDS_MAX = INT32_MAX,
};

static const struct timeout {
	uint16_t number;
	uint8_t arg;
	bool in_milliseconds; /* else it points to a timespec */
} timeouts[] = {
	{ __NR_epoll_wait, 3, true },	 { __NR_epoll_pwait, 3, true },
	{ __NR_epoll_pwait2, 3, false }, { __NR_rt_sigtimedwait, 2, false },
	{ __NR_semtimedop, 3, false },
};

static const struct timeout *timeout_of(uint64_t number, const uint64_t *args)
{
	for (const struct timeout *row = timeouts; row < timeouts + COUNT_OF(timeouts); row++)
		if (row->number == number)
			return (row->in_milliseconds ? (int)args[row->arg] > 0
						     : args[row->arg] != 0)
				       ? row
				       : NULL;
	return NULL;
}

static int64_t nanoseconds_of(struct timespec time)
{
	return MIN(time.tv_sec, SECONDS_MAX) * SECOND + time.tv_nsec;
}

int64_t clock_now(void)
{
	struct timespec time = { 0 };

	own_syscall(__NR_clock_gettime, CLOCK_MONOTONIC, &time);
	return nanoseconds_of(time);
}

/* The argument that stands for what is left of `original`. It may point to `room`. */
static uint64_t shorten(const struct timeout *timeout, uint64_t original, int64_t elapsed,
			struct timespec *room)
{
	if (timeout->in_milliseconds)
		return (uint64_t)MAX((int)original - elapsed / MILLISECOND, 0);
	if (!access_read(original, room, sizeof *room))
		return original;

	int64_t left = MAX(nanoseconds_of(*room) - elapsed, 0);

	*room = (struct timespec){ left / SECOND, left % SECOND };
	return (uint64_t)room;
}

/* Reading the clock would cost a system call, so any call's start is known in cycles alone. */
static int64_t nanoseconds_since(uint64_t start)
{
	const uint64_t cycles = __builtin_ia32_rdtsc(), all = cycles - global.first_cycles;
	uint64_t low = cycles - start, high;

	if (low >= all) /* the thread has moved to a processor whose counter differs */
		return 0;
	__asm__("mulq %2; divq %3"
		: "+&a"(low), "=&d"(high)
		: "r"((uint64_t)clock_now() - global.first_nanoseconds), "r"(all)
		: "cc");
	return (int64_t)low;
}

static bool sends(uint64_t number)
{
	return number == __NR_write || number == __NR_writev || number == __NR_sendto ||
	       number == __NR_sendmsg || number == __NR_sendmmsg || number == __NR_connect ||
	       number == __NR_sendfile || number == __NR_pwritev2;
}

/* If the call is on a socket with a timeout, waits for what is left of that. Returns 0 if the call
 * is to be made again, or else its result. */
static int64_t await_socket(struct runtime_thread *thread, uint64_t number, int fd, int64_t elapsed)
{
	struct pollfd wanted = { fd, sends(number) ? POLLOUT : POLLIN, 0 };
	struct timeval limit = { 0 };
	socklen_t size = sizeof limit;

	if (syscall_row(number)->fd_arg != 1 && syscall_row(number)->written_fd_arg != 1)
		return 0;
	own_syscall(__NR_getsockopt, fd, SOL_SOCKET, sends(number) ? SO_SNDTIMEO : SO_RCVTIMEO,
		    &limit, &size);
	if (!limit.tv_sec && !limit.tv_usec)
		return 0;

	const int64_t whole =
		nanoseconds_of((struct timespec){ limit.tv_sec, limit.tv_usec * 1000 });
	const int64_t left = MAX(whole - elapsed, 0);
	struct timespec time = { left / SECOND, left % SECOND };
	const uint64_t args[SYSCALL_ARGS] = { (uint64_t)&wanted, 1, (uint64_t)&time };
	const int64_t ready = gate_pass(thread, __NR_ppoll, args, NULL);

	if (ready < 0)
		return -EINTR;
	if (ready && (left || number != __NR_connect))
		return 0;

	int domain = 0;

	size = sizeof domain;
	own_syscall(__NR_getsockopt, fd, SOL_SOCKET, SO_DOMAIN, &domain, &size);
	return number == __NR_connect && domain != AF_UNIX ? -EINPROGRESS : -EAGAIN;
}

/* The kernel stores the time left at each interruption, even if it then goes on sleeping. */
static int64_t sleep_through(struct runtime_thread *thread, uint64_t number, const uint64_t *args,
			     unsigned left_arg)
{
	uint64_t changed[SYSCALL_ARGS];
	struct timespec left = { .tv_nsec = -1 };

	memcpy(changed, args, sizeof changed);
	changed[left_arg] = (uint64_t)&left;

	const int64_t result = gate_pass(thread, number, changed, NULL);

	if (!result || left.tv_nsec < 0)
		return result;
	return access_write(args[left_arg], &left, sizeof left) ? result : -EFAULT;
}

/* recvmsg overwrites it, and going on with the call needs it again. */
static uint64_t control_size_of(uint64_t number, const uint64_t *args)
{
	struct msghdr header;

	return number == __NR_recvmsg && args[2] & MSG_WAITALL &&
			       access_read(args[1], &header, sizeof header)
		       ? header.msg_controllen
		       : 0;
}

int64_t retry_past_ignored_signals(struct runtime_thread *thread, uint64_t number,
				   const uint64_t *args)
{
	const unsigned left_arg = number == __NR_nanosleep	   ? 1
				  : number == __NR_clock_nanosleep ? 3
								   : 0;

	if (left_arg && args[left_arg])
		return sleep_through(thread, number, args, left_arg);

	const uint64_t start = __builtin_ia32_rdtsc(), control_size = control_size_of(number, args);
	const uint64_t *current = args;
	uint64_t changed[SYSCALL_ARGS];
	struct timespec room;

	for (;;) {
		thread->recording.ignored_signal = false;

		int64_t result = gate_pass(thread, number, current, NULL);

		/* A handled signal that comes between two tries has interrupted the call. */
		if (result == RESTART_ALWAYS && current != args)
			return -EINTR;
		if (LIKELY(!thread->recording.ignored_signal))
			return result;
		if (result > 0)
			return transfer_finish(thread, number, args, result, control_size);
		if (result != -EINTR || number == __NR_close)
			return result;

		const struct timeout *timeout = timeout_of(number, args);
		const int64_t elapsed = nanoseconds_since(start);

		current = memcpy(changed, args, sizeof changed);
		if (timeout)
			changed[timeout->arg] =
				shorten(timeout, args[timeout->arg], elapsed, &room);
		else if ((result = await_socket(thread, number, (int)args[0], elapsed)))
			return result;
	}
}
