/* The runtime's side of talking to the supervisor. */
#include "common/runtime/runtime.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

int64_t host_call(enum host_request request, uint64_t a, uint64_t b, uint64_t c)
{
	control.request = request;
	control.request_args[0] = a;
	control.request_args[1] = b;
	control.request_args[2] = c;
	own_syscall(HOST_SYSCALL);
	return control.reply;
}

int64_t host_receive_descriptor(int socket)
{
	union {
		struct cmsghdr header;
		int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
	} rights = { 0 };
	char byte;
	struct iovec part = { &byte, sizeof byte };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = sizeof rights };
	int64_t got = own_syscall(__NR_recvmsg, socket, &message, MSG_DONTWAIT);

	if (got < 0)
		return got;
	return message.msg_controllen ? rights.words[sizeof rights.header / sizeof(int)] : -1;
}

int64_t runtime_attach(const char *path, int socket, uint64_t address, uint64_t size,
		       int protection, uint64_t offset)
{
	int64_t fd =
		path ? own_syscall(__NR_open, path, protection & PROT_WRITE ? O_RDWR : O_RDONLY)
		     : host_receive_descriptor(socket);

	if (fd < 0)
		return fd;

	int64_t mapped = own_syscall(__NR_mmap, address, size, protection, MAP_SHARED | MAP_FIXED,
				     fd, offset);

	own_syscall(__NR_close, fd);
	own_syscall(__NR_madvise, address, size, MADV_DONTDUMP);
	return mapped;
}

int64_t runtime_change_socket(int socket)
{
	const int64_t fd = host_receive_descriptor(socket);
	const int64_t result = fd < 0 ? fd : own_syscall(__NR_dup2, fd, socket);

	own_syscall(__NR_close, fd);
	return result;
}
