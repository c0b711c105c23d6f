/* Passes descriptors to a tracee and back: shared memory for it to map, and its files in /proc. */
#include "common/base/descriptors.h"
#include "common/process/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* A connection that lasts for one exchange, so that the program never sees it. */
struct channel {
	int ours;
	int64_t theirs; /* or a negative errno */
};

static struct msghdr message_of(struct iovec *part, union rights *rights)
{
	return (struct msghdr){ .msg_iov = part,
				.msg_iovlen = 1,
				.msg_control = rights,
				.msg_controllen = sizeof *rights };
}

static void send_descriptor(int socket, int fd, const char *text)
{
	union rights rights = { .header = { CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec part = { (char *)text, strlen(text) + 1 };
	const struct msghdr message = message_of(&part, &rights);

	memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
	sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static int receive_descriptor(int socket)
{
	union rights rights;
	char byte;
	struct iovec part = { &byte, sizeof byte };
	struct msghdr message = message_of(&part, &rights);
	int fd = -1;

	if (recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) > 0 &&
	    message.msg_controllen)
		memcpy(&fd, CMSG_DATA(&rights.header), sizeof fd);
	return fd;
}

void process_send_descriptor(int socket, int fd)
{
	send_descriptor(socket, fd, "");
}

void process_change_socket(struct process *process, struct tracee *tracee, const int ends[2])
{
	process_send_descriptor(process->socket, ends[1]);

	int64_t result =
		inject_call(process, tracee, process->symbols->change_socket, (uint64_t[6]){ 0 });

	if (result < 0)
		failure_set(process->failure, "cannot give process %d a socket: %s", tracee->tid,
			    strerror((int)-result));
	process->socket = ends[0];
}

static void close_theirs(const struct process *process, struct tracee *tracee, int64_t fd)
{
	if (fd >= 0)
		process_syscall(process, tracee, SYS_close, (uint64_t[6]){ (uint64_t)fd });
}

/* Anybody can connect to an abstract socket, so this passes over all but the tracee's process. */
static int accept_tracee(int listener, const struct tracee *tracee)
{
	for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(fd)) {
		struct ucred peer = { 0 };

		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer });
		if (tracee_has_sibling(tracee, peer.pid))
			return fd;
	}
	return -1;
}

/* This needs no rights over the tracee, but the two must be in one network namespace. */
static struct channel connect_by_name(const struct process *process, struct tracee *tracee)
{
	AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t length = sizeof address;
	uint64_t name;

	/* Given no name, the kernel chooses one of six bytes. */
	if (bind(listener, (struct sockaddr *)&address, sizeof address.sun_family) ||
	    listen(listener, SOMAXCONN) ||
	    getsockname(listener, (struct sockaddr *)&address, &length))
		return (struct channel){ -1, -errno };
	memcpy(&name, address.sun_path, sizeof name);

	const int64_t theirs = inject_call(process, tracee, process->symbols->connect,
					   (uint64_t[6]){ name, length });

	return (struct channel){ accept_tracee(listener, tracee), theirs };
}

static struct channel connect_by_pair(const struct process *process, struct tracee *tracee)
{
	const guest_addr ends_at = GUEST(SERVICE_STACK_TOP - SERVICE_DATA_SIZE);
	const int64_t error = process_syscall(
		process, tracee, SYS_socketpair,
		(uint64_t[6]){ AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends_at.value });
	int ends[2];

	if (error || !tracee_read(tracee, ends_at, ends, sizeof ends))
		return (struct channel){ -1, error ? error : -EPERM };

	AUTO_CLOSE int handle = (int)syscall(SYS_pidfd_open, tracee->tid, 0);
	const int ours = (int)syscall(SYS_pidfd_getfd, handle, ends[0], 0);

	close_theirs(process, tracee, ends[0]);
	return (struct channel){ ours, ends[1] };
}

static void channel_close(const struct process *process, struct tracee *tracee,
			  struct channel channel)
{
	if (channel.ours >= 0)
		close(channel.ours);
	close_theirs(process, tracee, channel.theirs);
}

static struct channel channel_open(const struct process *process, struct tracee *tracee)
{
	const struct channel named = connect_by_name(process, tracee);

	if (named.ours >= 0 && named.theirs >= 0)
		return named;
	channel_close(process, tracee, named);
	return connect_by_pair(process, tracee);
}

/* In these three, `args` are those of runtime_attach. */
static int64_t attach_by_path(const struct process *process, struct tracee *tracee, int fd,
			      uint64_t args[6])
{
	char path[SERVICE_DATA_SIZE] = { 0 };

	snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), fd);
	args[0] = SERVICE_STACK_TOP - SERVICE_DATA_SIZE;
	if (!tracee_write(tracee, GUEST(args[0]), path, sizeof path))
		return -EPERM;
	return inject_call(process, tracee, process->symbols->attach, args);
}

static int64_t attach_by_socket(const struct process *process, struct tracee *tracee, int fd,
				int ours, uint64_t args[6])
{
	process_send_descriptor(ours, fd);
	args[0] = 0;
	return inject_call(process, tracee, process->symbols->attach, args);
}

/* For a process that has changed its user or its root, and so cannot open our files. */
static int64_t attach_by_channel(const struct process *process, struct tracee *tracee, int fd,
				 uint64_t args[6])
{
	const struct channel channel = channel_open(process, tracee);

	args[1] = (uint64_t)channel.theirs;

	const int64_t result = channel.theirs < 0 ? channel.theirs
			       : channel.ours < 0
				       ? -EPERM
				       : attach_by_socket(process, tracee, fd, channel.ours, args);

	channel_close(process, tracee, channel);
	return result;
}

void process_map_shared(const struct process *process, struct tracee *tracee, int fd,
			const struct mapping *where)
{
	uint64_t args[6] = { [2] = where->start,
			     where->end - where->start,
			     (uint64_t)where->protection,
			     where->offset | (where->shared ? 0 : ATTACH_PRIVATELY) };
	int64_t result = process->socket >= 0
				 ? attach_by_socket(process, tracee, fd, process->socket, args)
				 : attach_by_path(process, tracee, fd, args);

	if (result < 0 && process->socket < 0)
		result = attach_by_channel(process, tracee, fd, args);
	inject_expect_mapped(process, tracee, result, where->start);
}

void process_attach(struct process *process, struct tracee *tracee,
		    const struct shared_memory *memory, uint64_t at, int protection)
{
	const struct mapping where = { .start = REGION_BASE + at,
				       .end = REGION_BASE + at + memory->size,
				       .protection = protection,
				       .shared = true };
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", memory->fd);

	/* So that mprotect cannot make it writable. */
	AUTO_CLOSE int read_only = protection & PROT_WRITE ? -1 : open(path, O_RDONLY | O_CLOEXEC);

	process_map_shared(process, tracee, read_only < 0 ? memory->fd : read_only, &where);
}

/* It is sent its folder, since it may have no /proc, or one with other numbers. */
static int open_for_us(struct tracee_proxy *proxy, struct tracee *tracee, const char *name,
		       int flags)
{
	const struct process *process =
		(const struct process *)((char *)proxy - offsetof(struct process, proxy));

	tracee->can_make_calls = false; /* or opening the channel could lead back here */

	AUTO_CLOSE int folder = tracee_open_proc(tracee, O_PATH, ".");
	const struct channel channel = channel_open(process, tracee);

	send_descriptor(channel.ours, folder, name);
	inject_call(process, tracee, process->symbols->lend_file,
		    (uint64_t[6]){ (uint64_t)channel.theirs, (uint64_t)flags });

	const int fd = receive_descriptor(channel.ours);

	channel_close(process, tracee, channel);
	tracee->can_make_calls = true;
	return fd;
}

void channel_start_proxy(struct process *process, struct tracee *tracee)
{
	if (process->socket >= 0)
		return;
	process->proxy = (struct tracee_proxy){ -1, open_for_us };
	tracee->proxy = &process->proxy;
	tracee->can_make_calls = true;
	if (descriptors_can_keep(1))
		process->proxy.memory = tracee_open_proc(tracee, O_RDWR, "mem");
}
