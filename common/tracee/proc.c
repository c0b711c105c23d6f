/* A tracee's files under /proc. */
#include "common/base/macros.h"
#include "common/tracee/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

static bool needs_proxy(const struct tracee *tracee)
{
	return (errno == EACCES || errno == EPERM) && tracee->proxy && tracee->can_make_calls;
}

static int open_by_proxy(const struct tracee *tracee, const char *name, int flags)
{
	return tracee->proxy->open(tracee->proxy, (struct tracee *)tracee, name, flags | O_CLOEXEC);
}

static char *path_of_descriptor(int fd)
{
	return xasprintf("/proc/self/fd/%d", fd);
}

int tracee_open_proc(const struct tracee *tracee, int flags, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	AUTO_FREE char *name = xvasprintf(format, args);
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", tracee->tid, name);
	int fd = open(path, flags | O_CLOEXEC);

	va_end(args);
	if (fd >= 0 || !needs_proxy(tracee) || (fd = open_by_proxy(tracee, name, flags)) >= 0)
		return fd;

	/* It may hold a file that it can no longer open, and we can. */
	AUTO_CLOSE int handle = open_by_proxy(tracee, name, O_PATH);
	AUTO_FREE char *again = path_of_descriptor(handle);

	return open(again, flags | O_CLOEXEC);
}

static char *read_link(const char *path)
{
	char target[PATH_MAX];
	const ssize_t length = readlink(path, target, sizeof target - 1);

	if (length < 0)
		return NULL;
	target[length] = '\0';
	return xstrdup(target);
}

char *tracee_read_link(const struct tracee *tracee, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	AUTO_FREE char *name = xvasprintf(format, args);
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", tracee->tid, name);
	char *target = read_link(path);

	va_end(args);
	if (target || !needs_proxy(tracee))
		return target;

	AUTO_CLOSE int handle = open_by_proxy(tracee, name, O_PATH);
	AUTO_FREE char *again = path_of_descriptor(handle);

	return read_link(again);
}

char *tracee_read_text(int fd, size_t *size)
{
	VEC(char) text = { 0 };
	ssize_t got;

	do {
		vec_reserve(&text, text.count + 2 * PAGE_BYTES);
		got = read(fd, text.items + text.count, text.capacity - text.count - 1);
		text.count += got > 0 ? (size_t)got : 0;
	} while (got > 0 || (got < 0 && errno == EINTR));
	text.items[text.count] = '\0';
	if (size)
		*size = text.count;
	return text.items;
}
