/* A signal that the program ignores still interrupts a traced thread. The kernel restarts most
 * calls by itself; those that fail with EINTR instead are made again here, for the time left. */
#include "common/runtime/record/record.h"

#include <errno.h>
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

static int64_t now(void)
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

int64_t retry_past_ignored_signals(struct runtime_thread *thread, uint64_t number,
				   const uint64_t *args)
{
	const struct timeout *timeout = timeout_of(number, args);
	const int64_t start = timeout ? now() : 0;
	const uint64_t *current = args;
	uint64_t changed[SYSCALL_ARGS];
	struct timespec room;

	for (;;) {
		thread->recording.ignored_signal = false;

		int64_t result = runtime_gate(thread, number, current, NULL);

		/* A handled signal that comes between two tries has interrupted the call. */
		if (result == RESTART_ALWAYS && current != args)
			return -EINTR;
		if (result != -EINTR || !thread->recording.ignored_signal || number == __NR_close)
			return result;
		current = memcpy(changed, args, sizeof changed);
		if (timeout)
			changed[timeout->arg] =
				shorten(timeout, args[timeout->arg], now() - start, &room);
	}
}
