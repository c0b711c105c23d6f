/* Foretells whether a call that may block has to wait. */
#include "common/runtime/record/record.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <poll.h>

static bool receives(uint64_t number)
{
	return number == __NR_read || number == __NR_readv || number == __NR_recvfrom ||
	       number == __NR_recvmsg || number == __NR_recvmmsg || number == __NR_accept ||
	       number == __NR_accept4;
}

static bool is_ready(uint64_t fd, short event)
{
	struct pollfd wanted = { (int)fd, event, 0 };

	return own_syscall(__NR_poll, &wanted, 1, 0) > 0;
}

bool call_will_wait(const struct syscall_call *call)
{
	return receives(call->number) && !is_ready(call->args[0], POLLIN) &&
	       !(own_syscall(__NR_fcntl, call->args[0], F_GETFL) & O_NONBLOCK);
}

bool call_is_brief(uint64_t number, const uint64_t *args)
{
	const struct syscall_row *row = syscall_row(number);

	if (number == __NR_read)
		return is_ready(args[0], POLLIN);
	if (number == __NR_write)
		return args[2] <= PIPE_BUF && is_ready(args[0], POLLOUT);

	/* With these it depends on a command. */
	return !(row->flags & SYSCALL_MAY_BLOCK) && number != __NR_futex && number != __NR_ioctl &&
	       number != __NR_fcntl && number != __NR_setsockopt && number != __NR_getsockopt;
}
