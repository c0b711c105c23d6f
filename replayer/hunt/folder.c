/* The folder of a hunt: its two traces, and those that are still being recorded. */
#include "replayer/hunt/folder.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/trace/contents.h"
#include "common/trace/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define MARKER ".hunt"	/* an empty file, which tells a hunt from two traces of a user's own */
#define SCRATCH ".run-" /* hidden, so that a test runner which walks the tree passes over it */
#define ADVICE "move it away, or choose another folder with -o"

static const char *const kept_names[OUTCOMES] = { "good", "bad" };

static bool is_scratch(const char *name)
{
	return !strncmp(name, SCRATCH, strlen(SCRATCH));
}

static bool is_kept(const char *name)
{
	return !strcmp(name, kept_names[OUTCOME_GOOD]) || !strcmp(name, kept_names[OUTCOME_BAD]);
}

static int open_trace(int folder_fd, const char *name)
{
	return openat(folder_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void check_entry(const struct hunt_folder *folder, const char *name)
{
	AUTO_CLOSE int fd = is_kept(name) || is_scratch(name) ? open_trace(folder->fd, name) : -1;
	struct trace_contents contents;

	if (fd < 0 || trace_contents_survey(fd, &contents))
		diag_fail("%s/%s is no part of a hunt, so %s will not be replaced; " ADVICE,
			  folder->path, name, folder->path);
	if (contents.foreign)
		diag_fail("%s/%s/%s is no part of a trace, so %s will not be replaced; " ADVICE,
			  folder->path, name, contents.foreign, folder->path);
}

static DIR *list(const struct hunt_folder *folder)
{
	DIR *listing = listing_open(folder->fd, ".");

	if (!listing)
		diag_fail("cannot list %s: %s", folder->path, strerror(errno));
	return listing;
}

static void check_contents(const struct hunt_folder *folder)
{
	AUTO_LISTING DIR *listing = list(folder);

	for (const struct dirent *entry; (entry = listing_next(listing));) {
		if (!folder->has_earlier)
			diag_fail("%s is neither a hunt nor empty, so it will not be "
				  "replaced; " ADVICE,
				  folder->path);
		if (strcmp(entry->d_name, MARKER) != 0)
			check_entry(folder, entry->d_name);
	}
}

/* A hunt that was killed leaves these. */
static void discard_scratch(const struct hunt_folder *folder)
{
	AUTO_LISTING DIR *listing = list(folder);

	for (const struct dirent *entry; (entry = listing_next(listing));) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder->path, entry->d_name);

		if (is_scratch(entry->d_name))
			hunt_folder_discard(path);
	}
}

static void mark(const struct hunt_folder *folder)
{
	AUTO_CLOSE int fd = openat(folder->fd, MARKER, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
				   TRACE_FILE_MODE);

	if (fd < 0)
		diag_fail("cannot write in %s: %s", folder->path, strerror(errno));
}

void hunt_folder_init(struct hunt_folder *folder, const char *path)
{
	*folder = (struct hunt_folder){ .path = xstrdup(path) };
	for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
		folder->path[end - 1] = '\0';
	if (!*path)
		diag_fail("the name of the hunt's folder is empty");
	folder->is_new = !mkdir(path, TRACE_SUBFOLDER_MODE);
	if (!folder->is_new && errno != EEXIST)
		diag_fail("cannot make %s: %s", path, strerror(errno));
	folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->fd < 0)
		diag_fail("cannot use %s: %s; " ADVICE, path, strerror(errno));
	if (flock(folder->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		diag_fail("another calltrace is still using %s; wait for it, or choose another "
			  "folder with -o",
			  path);
	folder->has_earlier = !faccessat(folder->fd, MARKER, F_OK, 0);
	check_contents(folder);
	mark(folder);
	discard_scratch(folder);
	for (enum outcome outcome = 0; outcome < OUTCOMES; outcome++)
		folder->kept[outcome] = xasprintf("%s/%s", folder->path, kept_names[outcome]);
}

void hunt_folder_deinit(struct hunt_folder *folder)
{
	if (access(folder->kept[OUTCOME_GOOD], F_OK) && access(folder->kept[OUTCOME_BAD], F_OK)) {
		unlinkat(folder->fd, MARKER, 0);
		if (folder->is_new)
			rmdir(folder->path);
	}
	close(folder->fd);
	for (enum outcome outcome = 0; outcome < OUTCOMES; outcome++)
		free(folder->kept[outcome]);
	free(folder->path);
}

char *hunt_folder_scratch(const struct hunt_folder *folder, uint64_t number)
{
	return xasprintf("%s/" SCRATCH "%" PRIu64, folder->path, number);
}

void hunt_folder_keep(struct hunt_folder *folder, const char *scratch, enum outcome outcome)
{
	for (enum outcome other = 0; other < OUTCOMES; other++)
		if (other == outcome || folder->has_earlier)
			hunt_folder_discard(folder->kept[other]);
	folder->has_earlier = false;
	if (rename(scratch, folder->kept[outcome]))
		diag_fail("cannot move %s to %s: %s", scratch, folder->kept[outcome],
			  strerror(errno));
}

void hunt_folder_discard(const char *trace)
{
	AUTO_CLOSE int fd = open_trace(AT_FDCWD, trace);
	int error = fd < 0 ? -errno : trace_contents_remove(fd);

	if (!error && rmdir(trace))
		error = -errno;
	if (error && error != -ENOENT)
		diag_fail("cannot remove %s: %s", trace, strerror(-error));
}
