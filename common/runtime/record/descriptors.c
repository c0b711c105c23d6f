/* Follows the few descriptors that matter to the recorder, and cleans what /proc shows. */
#include "common/runtime/record/record.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/memfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

struct descriptor_roles *descriptor_roles(struct runtime_thread *thread)
{
	return thread->recording.has_own_roles ? &thread->recording.roles
					       : &control.recording.roles;
}

enum descriptor_role descriptor_role(struct runtime_thread *thread, uint64_t fd)
{
	const struct descriptor_roles *roles = descriptor_roles(thread);

	for (uint32_t i = 0; i < roles->count; i++)
		if (roles->items[i].fd == (int32_t)fd)
			return roles->items[i].role;
	return ROLE_NONE;
}

static void forget_range(struct descriptor_roles *roles, uint32_t first, uint32_t last)
{
	for (uint32_t i = roles->count; i--;)
		if ((uint32_t)roles->items[i].fd >= first && (uint32_t)roles->items[i].fd <= last)
			roles->items[i] = roles->items[--roles->count];
}

static void set_role(struct runtime_thread *thread, uint64_t fd, enum descriptor_role role)
{
	struct descriptor_roles *roles = descriptor_roles(thread);

	forget_range(roles, (uint32_t)fd, (uint32_t)fd);
	if (role && roles->count == DESCRIPTOR_ROLES_MAX) {
		host_call(HOST_NOTICE, NOTICE_TOO_MANY_COPIES, 0, 0);
	} else if (role) {
		roles->items[roles->count].fd = (int32_t)fd;
		roles->items[roles->count++].role = role;
	}
}

/* The role goes first: while the call lasts, another thread may get the same number. */
int64_t call_close(struct runtime_thread *thread, struct syscall_call *call)
{
	enum descriptor_role role = descriptor_role(thread, call->args[0]);

	if (role)
		set_role(thread, call->args[0], ROLE_NONE);
	if (call_by_table(thread, call) == RESTART_ALWAYS)
		set_role(thread, call->args[0], role);
	return call->result;
}

int64_t call_close_range(struct runtime_thread *thread, struct syscall_call *call)
{
	int64_t result = gate(thread, call);

	if (!result && !(call->args[2] & CLOSE_RANGE_CLOEXEC))
		forget_range(descriptor_roles(thread), (uint32_t)call->args[0],
			     (uint32_t)call->args[1]);
	return result;
}

int64_t call_dup(struct runtime_thread *thread, struct syscall_call *call)
{
	int64_t result = gate(thread, call);

	if (result >= 0)
		set_role(thread, (uint64_t)result, descriptor_role(thread, call->args[0]));
	return result;
}

int64_t call_fcntl(struct runtime_thread *thread, struct syscall_call *call)
{
	int command = (int)call->args[1];

	return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? call_dup(thread, call)
								: call_by_table(thread, call);
}

/* For one that has come from another process, and may be standard output or error again, or
 * some /proc/PID/mem. */
static void descriptor_received(struct runtime_thread *thread, int fd)
{
	struct stat file = { 0 };

	own_syscall(__NR_fstat, fd, &file);

	bool is_alike = file.st_mode == (S_IFREG | S_IRUSR | S_IWUSR) && !file.st_size;

	for (unsigned i = 0; i < COUNT_OF(global.outputs); i++)
		is_alike |= global.outputs[i].inode == file.st_ino &&
			    global.outputs[i].device == file.st_dev;
	if (is_alike)
		set_role(thread, (uint64_t)fd,
			 (enum descriptor_role)host_call(HOST_FIND_ROLE, (uint64_t)fd, 0, 0));
}

static void note_rights(struct runtime_thread *thread, const struct msghdr *message)
{
	const uint64_t start = (uint64_t)message->msg_control;
	struct cmsghdr part;

	for (uint64_t at = 0; at + sizeof part <= message->msg_controllen &&
			      access_read(start + at, &part, sizeof part) && part.cmsg_len;
	     at += CMSG_ALIGN(part.cmsg_len)) {
		int fd;

		if (part.cmsg_level != SOL_SOCKET || part.cmsg_type != SCM_RIGHTS)
			continue;
		for (uint64_t next = sizeof part; next + sizeof fd <= part.cmsg_len &&
						  access_read(start + at + next, &fd, sizeof fd);
		     next += sizeof fd)
			descriptor_received(thread, fd);
	}
}

int64_t call_recvmsg(struct runtime_thread *thread, struct syscall_call *call)
{
	if (call_by_table(thread, call) >= 0)
		note_rights(thread, pointer_to(call->args[1]));
	return call->result;
}

int64_t call_recvmmsg(struct runtime_thread *thread, struct syscall_call *call)
{
	const struct mmsghdr *messages = pointer_to(call->args[1]);
	const int64_t count = call_by_table(thread, call);

	for (int64_t i = 0; i < count; i++)
		note_rights(thread, &messages[i].msg_hdr);
	return count;
}

int64_t call_pidfd_getfd(struct runtime_thread *thread, struct syscall_call *call)
{
	if (call_by_table(thread, call) >= 0)
		descriptor_received(thread, (int)call->result);
	return call->result;
}

/* What follows the prefix, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return NULL;
	return text;
}

static bool equals(const char *text, const char *other)
{
	const char *rest = after(text, other);

	return rest && !*rest;
}

static const char *last_part(const char *path)
{
	const char *part = path;

	for (; *path; path++)
		if (*path == '/')
			part = path + 1;
	return part;
}

static enum descriptor_role role_of_path(struct runtime_thread *thread, const char *path)
{
	const char *digits = after(path, "/dev/fd/");
	uint64_t fd = 0;

	if (equals(path, "/dev/stdout") || equals(path, "/dev/stderr"))
		return descriptor_role(thread, equals(path, "/dev/stdout") ? 1 : 2);
	if (equals(path, "/dev/urandom") || equals(path, "/dev/random"))
		return control.recording.has_seed ? ROLE_RANDOM : ROLE_NONE;
	if (!digits && !(digits = after(path, "/proc/self/fd/")))
		return ROLE_NONE;
	for (; *digits >= '0' && *digits <= '9'; digits++)
		fd = fd * 10 + (uint64_t)(*digits - '0');
	return *digits ? ROLE_NONE : descriptor_role(thread, fd);
}

/* The supervisor fills a file with what the program would have read were it not recorded. */
static void replace_with_clean_copy(int fd)
{
	int64_t copy = own_syscall(__NR_memfd_create, "proc", MFD_CLOEXEC);

	if (copy < 0)
		return;
	if (host_call(HOST_FILTER_PROC, (uint64_t)fd, (uint64_t)copy, 0))
		own_syscall(__NR_dup3, copy, fd,
			    own_syscall(__NR_fcntl, fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
	own_syscall(__NR_close, copy);
}

static enum descriptor_role role_of_log(const char *path, const char *name)
{
	const char *rest = after(name, "perf-");

	if (control.recording.pypy_log[0] && after(path, control.recording.pypy_log))
		return ROLE_PYPY_LOG;
	while (rest && *rest >= '0' && *rest <= '9')
		rest++;
	return rest && equals(rest, ".map") ? ROLE_PERF_MAP : ROLE_NONE;
}

void descriptor_opened(struct runtime_thread *thread, int fd, const char *path)
{
	const char *name = last_part(path);
	enum descriptor_role role = path[0] == '/' ? role_of_path(thread, path) : ROLE_NONE;

	if (!role)
		role = role_of_log(path, name);
	if (!role && equals(name, "mem"))
		role = (enum descriptor_role)host_call(HOST_FIND_ROLE, (uint64_t)fd, 0, 0);
	if (role)
		set_role(thread, (uint64_t)fd, role);
	else if (equals(name, "maps") || equals(name, "smaps") || equals(name, "auxv"))
		replace_with_clean_copy(fd);
}
