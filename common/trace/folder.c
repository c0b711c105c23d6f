/* Making the folder of a new trace without losing what was there. */
#include "common/trace/folder.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/trace/contents.h"
#include "common/trace/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ADVICE "move it away, or choose another folder with -o"

enum {
	LOCK_ATTEMPTS = 50,
	LOCK_PAUSE_MICROSECONDS = 1000,
	CREATE_ATTEMPTS = 8,
};

/* A path for a trace, and the folder there, which is locked against other recorders. */
struct slot {
	const char *path;
	int fd; /* -1 if nothing is there */
	struct trace_contents contents;
};

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_at(int fd, const char *path)
{
	struct stat opened;
	struct stat named;

	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && same_file(&opened, &named);
}

/* The path in a form that can be renamed, and have ".old" added. The caller frees it. */
static char *resolve(const char *given)
{
	char *path = xstrdup(given);
	size_t length = strlen(path);
	struct stat status;

	if (!length)
		diag_fail("the name of the trace folder is empty");
	while (length > 1 && path[length - 1] == '/')
		path[--length] = '\0';

	const char *slash = strrchr(path, '/');
	const char *last = slash ? slash + 1 : path;

	if (strcmp(last, ".") != 0 && strcmp(last, "..") != 0 &&
	    !(lstat(path, &status) == 0 && S_ISLNK(status.st_mode)))
		return path;
	free(path);
	path = realpath(given, NULL);
	if (!path)
		diag_fail("cannot record in %s, which leads to no folder: %s", given,
			  strerror(errno));
	return path;
}

/* It waits a little, as someone who is only looking holds the lock briefly. Where a file
 * system has no locks, recording goes on without. */
static void lock(const struct slot *slot)
{
	for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
		if (flock(slot->fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return;
		usleep(LOCK_PAUSE_MICROSECONDS);
	}
	diag_fail("another calltrace is still recording in %s; wait for it, or choose another "
		  "folder with -o",
		  slot->path);
}

/* Fails unless there is nothing at the path, an empty folder or a trace. `role` ends a message. */
static void slot_init(struct slot *slot, const char *path, const char *role)
{
	*slot = (struct slot){
		.path = path,
		.fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
	};
	if (slot->fd < 0 && errno == ENOENT)
		return;
	if (slot->fd < 0 && errno != ENOTDIR && errno != ELOOP)
		diag_fail("cannot open %s: %s", path, strerror(errno));
	if (slot->fd < 0)
		diag_fail("%s is not a folder, so %s; " ADVICE, path, role);
	lock(slot);

	int error = trace_contents_survey(slot->fd, &slot->contents);

	if (error)
		diag_fail("cannot list %s: %s", path, strerror(-error));
	if (!slot->contents.empty && !slot->contents.is_trace)
		diag_fail("%s is neither a trace nor empty, so %s; " ADVICE, path, role);
}

static void slot_deinit(struct slot *slot)
{
	cleanup_close(&slot->fd);
	free(slot->contents.foreign);
}

static void check_writable(const char *folder, const char *trace)
{
	if (faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) < 0)
		diag_fail("cannot make the trace %s: %s: %s", trace, folder, strerror(errno));
}

static void check_parent_writable(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	check_writable(dirname(copy), path);
}

/* All that could stop a rename is ruled out before the older trace is removed for it. */
static void check_movable(const struct slot *slot)
{
	struct statx status;

	if (is_at(slot->fd, "."))
		diag_fail("%s holds a trace, and is the current folder; record from outside it",
			  slot->path);
	if (statx(slot->fd, "", AT_EMPTY_PATH, 0, &status) == 0 &&
	    (status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		diag_fail(
			"%s holds a trace, and is a mount point, so it cannot be moved; empty it, "
			"or choose another folder with -o",
			slot->path);
	check_parent_writable(slot->path);
}

/* Checks that the trace in `slot` can become PATH.old; and unless this is a trial, moves it. */
static void retire(const struct slot *slot, bool trial)
{
	AUTO_FREE char *old_path = xasprintf("%s.old", slot->path);
	struct slot old;

	check_movable(slot);
	slot_init(&old, old_path, "the earlier trace cannot be moved there");
	if (old.fd >= 0)
		check_movable(&old);
	if (old.contents.foreign)
		diag_fail("%s/%s is no part of a trace, and would be lost when %s is "
			  "replaced; " ADVICE,
			  old_path, old.contents.foreign, old_path);

	int error = trial || old.fd < 0 ? 0 : trace_contents_remove(old.fd);

	if (error)
		diag_fail("cannot remove the trace %s: %s", old_path, strerror(-error));
	/* A rename replaces only an empty folder, so a file that came just now is safe too. */
	if (!trial && rename(slot->path, old_path) < 0)
		diag_fail("cannot move %s to %s: %s", slot->path, old_path, strerror(errno));
	slot_deinit(&old);
}

static void slot_init_for_trace(struct slot *slot, const char *path)
{
	slot_init(slot, path, "it will not be replaced");
}

void trace_folder_check(const char *path)
{
	AUTO_FREE char *resolved = resolve(path);
	struct slot slot;

	slot_init_for_trace(&slot, resolved);
	if (slot.fd < 0)
		check_parent_writable(resolved);
	else if (slot.contents.empty)
		check_writable(resolved, path);
	else
		retire(&slot, true);
	slot_deinit(&slot);
}

static void furnish(const struct slot *slot)
{
	if (fchmod(slot->fd, TRACE_FOLDER_MODE) < 0)
		diag_warn("cannot make %s private, so others may read what the program reads: %s",
			  slot->path, strerror(errno));

	int error = trace_contents_create(slot->fd);

	if (error)
		diag_fail("cannot make the trace %s: %s", slot->path, strerror(-error));
}

int trace_folder_create(const char *path)
{
	AUTO_FREE char *resolved = resolve(path);

	/* One round moves an earlier trace, and the next makes ours. More are needed only if
	 * another recorder moves the folder between its being opened and locked. */
	for (int attempt = 0; attempt < CREATE_ATTEMPTS; attempt++) {
		struct slot slot;

		if (mkdir(resolved, TRACE_FOLDER_MODE) < 0 && errno != EEXIST)
			diag_fail("cannot make the trace %s: %s", resolved, strerror(errno));
		slot_init_for_trace(&slot, resolved);
		if (slot.fd >= 0 && is_at(slot.fd, resolved)) {
			if (slot.contents.empty) {
				furnish(&slot);
				return slot.fd;
			}
			retire(&slot, false);
		}
		slot_deinit(&slot);
	}
	diag_fail("other recorders keep replacing %s; choose another folder with -o", resolved);
}

bool trace_folder_in_use(int trace_fd)
{
	AUTO_CLOSE int fd = openat(trace_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}
