/* The irregular calls on files, apart from ioctl: fcntl, quotactl and getxattrat. */
#include <asm/unistd.h>
#include <linux/fcntl.h>
#include <linux/quota.h>

#include "common/syscalls/families.h"
#include "common/syscalls/rules.h"

/* Newer than the oldest headers that we build with. */
enum {
	FCNTL_DUPFD_QUERY = 1027,
	FCNTL_CREATED_QUERY = 1028,
	FCNTL_GET_DELEGATION = 1039,
	FCNTL_SET_DELEGATION = 1040,
	DELEGATION_BYTES = 8,
};

static const struct command_row fcntl_commands[] = {
	COMMAND(F_GETFD),
	COMMAND(F_SETFD),
	COMMAND(F_GETFL),
	COMMAND(F_SETFL),
	COMMAND_WITH(F_DUPFD, SYSCALL_OPENS),
	COMMAND_WITH(F_DUPFD_CLOEXEC, SYSCALL_OPENS),
	COMMAND_OUT(F_GETLK, OBJECT(3, struct flock)),
	COMMAND(F_SETLK),
	COMMAND_WITH(F_SETLKW, SYSCALL_MAY_BLOCK),
	COMMAND_OUT(F_OFD_GETLK, OBJECT(3, struct flock)),
	COMMAND(F_OFD_SETLK),
	COMMAND_WITH(F_OFD_SETLKW, SYSCALL_MAY_BLOCK),
	COMMAND(F_GETOWN),
	COMMAND(F_SETOWN),
	COMMAND_OUT(F_GETOWN_EX, OBJECT(3, struct f_owner_ex)),
	COMMAND(F_SETOWN_EX),
	COMMAND_OUT(F_GETOWNER_UIDS, OBJECT(3, uint32_t[2])),
	COMMAND(F_GETSIG),
	COMMAND(F_SETSIG),
	COMMAND(F_GETLEASE),
	COMMAND(F_SETLEASE),
	COMMAND(F_NOTIFY),
	COMMAND(F_GETPIPE_SZ),
	COMMAND(F_SETPIPE_SZ),
	COMMAND(F_GET_SEALS),
	COMMAND(F_ADD_SEALS),
	COMMAND_OUT(F_GET_RW_HINT, OBJECT(3, uint64_t)),
	COMMAND(F_SET_RW_HINT),
	COMMAND_OUT(F_GET_FILE_RW_HINT, OBJECT(3, uint64_t)),
	COMMAND(F_SET_FILE_RW_HINT),
	COMMAND(FCNTL_DUPFD_QUERY),
	COMMAND(FCNTL_CREATED_QUERY),
	COMMAND_OUT(FCNTL_GET_DELEGATION, BYTES(3, DELEGATION_BYTES)),
	COMMAND(FCNTL_SET_DELEGATION),
};

void syscall_prepare_fcntl(struct syscall_call *call, const struct syscall_memory *memory)
{
	if (!syscall_apply_command(call, memory, fcntl_commands, COUNT_OF(fcntl_commands),
				   (uint32_t)syscall_arg(call, 2)))
		call->flags |= SYSCALL_UNKNOWN;
}

static const struct command_row quota_commands[] = {
	COMMAND(Q_SYNC),
	COMMAND(Q_QUOTAON),
	COMMAND(Q_QUOTAOFF),
	COMMAND_OUT(Q_GETFMT, OBJECT(4, uint32_t)),
	COMMAND_OUT(Q_GETINFO, OBJECT(4, struct if_dqinfo)),
	COMMAND(Q_SETINFO),
	COMMAND_OUT(Q_GETQUOTA, OBJECT(4, struct if_dqblk)),
	COMMAND(Q_SETQUOTA),
	COMMAND_OUT(Q_GETNEXTQUOTA, OBJECT(4, struct if_nextdqblk)),
};

void syscall_prepare_quotactl(struct syscall_call *call, const struct syscall_memory *memory)
{
	uint32_t command = (uint32_t)syscall_arg(call, call->number == __NR_quotactl ? 1 : 2);

	if (!syscall_apply_command(call, memory, quota_commands, COUNT_OF(quota_commands),
				   command >> SUBCMDSHIFT))
		call->flags |= SYSCALL_UNKNOWN;
}

void syscall_prepare_getxattrat(struct syscall_call *call, const struct syscall_memory *memory)
{
	struct {
		uint64_t value;
		uint32_t size, flags;
	} request;

	if (memory->read(syscall_arg(call, 5), &request, sizeof(request)))
		syscall_add_buffer(call, request.value, request.size, WHEN_POSITIVE);
}
