/* Starts gdb, with the settings and hooks that suit a replay. */
#include "replayer/gdb/launch.h"

#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/symbols/debug_folders.h"
#include "replayer/gdb/wire/packet.h"
#include "replayer/gdb/wire/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CONNECT "target remote /proc/self/fd/%d"

/* gdb looks for the trace's files on this machine when it connects again, and says that they are
 * gone. */
#define QUIETLY "grep -v -e '^Reading ' -e 'has disappeared'"

enum {
	EXIT_CHECK_MS = 50,
	NOT_RUN_STATUS = 127,
};

/* Going to a moment can take any time. The stack is not cached, as it changes when a copy is
 * dropped. */
static const char settings[] = "set auto-load gdb-scripts off\n"
			       "set auto-load libthread-db off\n"
			       "set sysroot target:\n"
			       "set remotetimeout 100000\n"
			       "set stack-cache off\n"
			       "set non-stop off\n"
			       "define hook-quit\nset confirm off\nend\n";

static const char *const followed_commands[] = { "monitor", "print", "call", "output", "printf" };

/* A step backwards names no thread. These first ask whether the current one is alive. */
static const char *const backward_commands[] = { "reverse-step", "reverse-stepi", "reverse-next",
						 "reverse-nexti", "reverse-finish" };

char *launch_find_gdb(void)
{
	const char *chosen = getenv("PATH"), *folders = chosen ? chosen : "/usr/bin:/bin";

	for (size_t length;; folders += length + 1) {
		length = strcspn(folders, ":");

		char *path = xasprintf("%.*s%sgdb", (int)length, folders, length ? "/" : "./");
		struct stat status;

		if (!stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK))
			return path;
		free(path);
		if (!folders[length])
			diag_fail(
				"there is no gdb in PATH: install it, or use --listen for another "
				"debugger");
	}
}

static void fill_file(int fd, packet_text *text)
{
	const int error = fd < 0 || ftruncate(fd, 0)
				  ? errno
				  : -file_write_at(fd, text->items, text->count, 0);

	if (error)
		diag_fail("cannot write gdb's commands: %s", strerror(error));
	vec_free(text);
}

static void add_debug_folders(packet_text *text)
{
	const char *folder;

	packet_printf(text, "set debug-file-directory ");
	for (size_t i = 0; (folder = debug_folders_get(i)); i++)
		if (!strchr(folder, '\n'))
			packet_printf(text, "%s%s", i ? ":" : "", folder);
	packet_printf(text, "\n");
}

static int make_script(const struct launched_gdb *gdb)
{
	const int fd = memfd_create("calltrace-gdb", MFD_CLOEXEC);
	packet_text text = { 0 };

	packet_printf(&text, "%s", settings);
	if (debug_folders_get(1))
		add_debug_folders(&text);
	for (size_t i = 0; i < COUNT_OF(followed_commands); i++)
		packet_printf(&text, "define hookpost-%s\nsource /proc/self/fd/%d\nend\n",
			      followed_commands[i], gdb->follow_up);
	for (size_t i = 0; i < COUNT_OF(backward_commands); i++)
		packet_printf(&text,
			      "define hook-%s\neval \"thread apply %%d -q echo\", $_thread\nend\n",
			      backward_commands[i]);
	packet_printf(&text, CONNECT "\n", gdb->handle);
	fill_file(fd, &text);
	return fd;
}

void launch_set_follow_up(const struct launched_gdb *gdb, enum follow_up follow_up)
{
	packet_text text = { 0 };

	if (follow_up == FOLLOW_UP_DROP)
		packet_printf(&text, "monitor drop\n");
	else if (follow_up == FOLLOW_UP_RECONNECT)
		packet_printf(&text,
			      "disconnect\npipe with confirm off -- " CONNECT " | " QUIETLY "\n",
			      gdb->handle);
	fill_file(gdb->follow_up, &text);
}

static _Noreturn void become_gdb(const struct launched_gdb *gdb, const char *program, int script,
				 char *const *args)
{
	const int kept[] = { script, gdb->handle, gdb->follow_up };
	VEC(char *) words = { 0 };

	for (size_t i = 0; i < COUNT_OF(kept); i++)
		fcntl(kept[i], F_SETFD, 0);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	vec_push(&words, "gdb");
	vec_push(&words, "-q");
	vec_push(&words, "-x");
	vec_push(&words, xasprintf("/proc/self/fd/%d", script));
	do
		vec_push(&words, *args);
	while (*args++);
	execv(program, words.items);
	diag_warn("cannot run %s: %s", program, strerror(errno));
	_exit(NOT_RUN_STATUS);
}

void launch_start(struct launched_gdb *gdb, const char *program, char *const *args)
{
	const pid_t self = getpid();

	*gdb = (struct launched_gdb){ .follow_up = memfd_create("calltrace-gdb", MFD_CLOEXEC) };
	launch_set_follow_up(gdb, FOLLOW_UP_NONE);
	gdb->listener = sockets_listen_unnamed(&gdb->handle);

	AUTO_CLOSE int script = make_script(gdb);

	gdb->pid = fork();
	if (gdb->pid < 0)
		diag_fail("cannot start gdb: %s", strerror(errno));
	if (!gdb->pid && (prctl(PR_SET_PDEATHSIG, SIGTERM) || getppid() != self))
		_exit(NOT_RUN_STATUS);
	if (!gdb->pid)
		become_gdb(gdb, program, script, args);
	/* The terminal's keys are for gdb, which passes Ctrl-C on. */
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
}

static void reap(struct launched_gdb *gdb, int options)
{
	if (gdb->pid && waitpid(gdb->pid, &gdb->status, options))
		gdb->pid = 0;
}

int launch_await(struct launched_gdb *gdb)
{
	int fd = -1;

	while (gdb->pid && (fd = sockets_accept(gdb->listener, EXIT_CHECK_MS)) < 0)
		reap(gdb, WNOHANG);
	return fd;
}

void launch_finish(struct launched_gdb *gdb)
{
	close(gdb->listener);
	reap(gdb, 0);
	close(gdb->handle);
	close(gdb->follow_up);
}
