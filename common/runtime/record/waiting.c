/* Foretells whether a call that may block has to wait. */
#include "common/runtime/record/record.h"

#include <fcntl.h>
#include <poll.h>

static bool receives(uint64_t number)
{
	return number == __NR_read || number == __NR_readv || number == __NR_recvfrom ||
	       number == __NR_recvmsg || number == __NR_recvmmsg || number == __NR_accept ||
	       number == __NR_accept4;
}

static bool has_to_wait_for(uint64_t fd, short event)
{
	struct pollfd wanted = { (int)fd, event, 0 };

	return own_syscall(__NR_poll, &wanted, 1, 0) <= 0 &&
	       !(own_syscall(__NR_fcntl, fd, F_GETFL) & O_NONBLOCK);
}

bool call_will_wait(const struct syscall_call *call)
{
	return receives(call->number) && has_to_wait_for(call->args[0], POLLIN);
}
