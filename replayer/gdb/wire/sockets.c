/* The sockets on which a debugger is awaited. */
#include "replayer/gdb/wire/sockets.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static const char *const loopback_prefixes[] = { "localhost:", "127.0.0.1:", ":", "" };

/* Returns -1 and sets errno on failure. */
static int listen_at(const void *address, socklen_t size)
{
	const int fd = socket(((const struct sockaddr *)address)->sa_family,
			      SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (!bind(fd, address, size) && !listen(fd, 1))
		return fd;

	const int error = errno;

	close(fd);
	errno = error;
	return -1;
}

static int listen_at_path(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (!*path || strlen(path) >= sizeof address.sun_path) {
		errno = *path ? ENAMETOOLONG : ENOENT;
		return -1;
	}
	memcpy(address.sun_path, path, strlen(path));

	const mode_t mask = umask(S_IXUSR | S_IRWXG | S_IRWXO);
	const int fd = listen_at(&address, sizeof address);

	umask(mask);
	return fd;
}

int sockets_accept(int listener, int milliseconds)
{
	if (poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, milliseconds) <= 0)
		return -1;

	const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0 && errno != ECONNABORTED)
		diag_fail("cannot accept the debugger's connection: %s", strerror(errno));
	return fd;
}

/* Returns the signals that it holds back, which would end us before a name is removed. */
static sigset_t hold_signals(sigset_t *before)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action;
	sigset_t held;

	sigemptyset(&held);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (!sigaction(endings[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&held, endings[i]);
	sigprocmask(SIG_BLOCK, &held, before);
	return held;
}

static int await_at_path(const char *path)
{
	sigset_t before;
	const sigset_t held = hold_signals(&before);
	AUTO_CLOSE int signals = signalfd(-1, &held, SFD_CLOEXEC);
	AUTO_CLOSE int listener = signals < 0 ? -1 : listen_at_path(path);
	struct pollfd waits[] = { { listener, POLLIN, 0 }, { signals, POLLIN, 0 } };

	if (listener < 0)
		diag_fail("cannot listen on %s: %s", path,
			  errno == EADDRINUSE ? "it exists already" : strerror(errno));
	diag_warn("listening on %s", path);
	while (poll(waits, COUNT_OF(waits), -1) < 0 && errno == EINTR)
		continue;
	unlink(path);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return sockets_accept(listener, 0);
}

static int await_at_port(const char *digits)
{
	const unsigned long port = strtoul(digits, NULL, 10);
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons((uint16_t)port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	if (port > UINT16_MAX)
		diag_fail("there is no port %s", digits);

	AUTO_CLOSE int listener = listen_at(&address, sizeof address);
	int fd;

	if (listener < 0 ||
	    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof address }))
		diag_fail("cannot listen on port %s: %s", digits, strerror(errno));
	diag_warn("listening on 127.0.0.1:%u", ntohs(address.sin_port));
	while ((fd = sockets_accept(listener, -1)) < 0)
		continue;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return fd;
}

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

int sockets_await(const char *address)
{
	const char *colon = strrchr(address, ':');

	for (size_t i = 0; i < COUNT_OF(loopback_prefixes); i++) {
		const size_t length = strlen(loopback_prefixes[i]);

		if (!strncmp(address, loopback_prefixes[i], length) && is_number(address + length))
			return await_at_port(address + length);
	}
	if (colon && is_number(colon + 1) && !strchr(address, '/'))
		diag_fail("cannot listen on %s: a port must be on localhost", address);

	const int fd = await_at_path(address);

	if (fd < 0)
		diag_fail("the debugger's connection to %s was lost", address);
	return fd;
}

/* The folder is named by a descriptor, since the path of a socket has to be short. */
static int listen_briefly_in(const char *folder, int *handle)
{
	AUTO_CLOSE int folder_fd = open(folder, O_PATH | O_CLOEXEC);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d/socket", folder_fd);
	const int listener = listen_at_path(path);

	*handle = listener < 0 ? -1 : open(path, O_PATH | O_CLOEXEC);

	const int error = errno;

	unlink(path);
	rmdir(folder);
	errno = error;
	return *handle < 0 ? -1 : listener;
}

int sockets_listen_unnamed(int *handle)
{
	const char *chosen = getenv("TMPDIR"), *parent = chosen && *chosen ? chosen : "/tmp";
	AUTO_FREE char *folder = xasprintf("%s/calltrace-XXXXXX", parent);
	sigset_t before;

	hold_signals(&before);

	const int listener = mkdtemp(folder) ? listen_briefly_in(folder, handle) : -1;

	if (listener < 0)
		diag_fail("cannot make a socket in %s: %s", parent, strerror(errno));
	sigprocmask(SIG_SETMASK, &before, NULL);
	return listener;
}
