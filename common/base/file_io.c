/* Reading, writing, copying and listing files, through short counts and interruptions. */
#include "common/base/file_io.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
	COPY_BYTES = KIB(128)
};

int file_open_regular(int folder_fd, const char *name, struct stat *status)
{
	/* Look first: merely opening a device can have effects. */
	if (fstatat(folder_fd, name, status, 0) < 0)
		return -errno;
	if (!S_ISREG(status->st_mode))
		return -EBADMSG;

	int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return -errno;
	if (fstat(fd, status) == 0 && S_ISREG(status->st_mode))
		return fd;
	close(fd);
	return -EBADMSG;
}

ssize_t file_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t count =
			pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));

		if (count == 0)
			break;
		if (count > 0)
			done += (size_t)count;
		else if (errno != EINTR)
			return -errno;
	}
	return (ssize_t)done;
}

int file_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t count =
			pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));

		if (count == 0)
			return -ENOSPC;
		if (count > 0)
			done += (size_t)count;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

/* Copies the bytes from `start` to `end`, each to its own offset less `base`. */
static int copy_extent(int to, int from, off_t base, off_t start, off_t end)
{
	off_t target = start - base;

	/* The kernel declines between file systems, and for other reasons. The plain way either
	 * works or gives the true error. */
	while (start < end)
		if (copy_file_range(from, &start, to, &target, (size_t)(end - start), 0) <= 0)
			break;

	AUTO_FREE char *buffer = start < end ? xmalloc(COPY_BYTES) : NULL;

	while (start < end) {
		ssize_t count = file_read_at(from, buffer, (size_t)MIN(end - start, COPY_BYTES),
					     (uint64_t)start);

		if (count <= 0)
			return (int)count;

		int error = file_write_at(to, buffer, (size_t)count, (uint64_t)(start - base));

		if (error)
			return error;
		start += count;
	}
	return 0;
}

/* A descriptor with a position of its own, if the file has holes to seek past; else -1. */
static int reopen_if_sparse(int fd)
{
	struct stat status;

	if (fstat(fd, &status) < 0 || status.st_blocks * S_BLKSIZE >= status.st_size)
		return -1;

	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	return open(path, O_RDONLY | O_CLOEXEC);
}

int file_copy_range(int to, int from, uint64_t offset, uint64_t size)
{
	AUTO_CLOSE int sparse = reopen_if_sparse(from);
	off_t end = (off_t)(offset + size);

	for (off_t at = (off_t)offset; at < end;) {
		off_t data = sparse < 0 ? at : lseek(sparse, at, SEEK_DATA);

		if (data < 0 && errno == ENXIO)
			break;
		at = MAX(at, data);

		off_t hole = sparse < 0 ? end : lseek(sparse, at, SEEK_HOLE);
		off_t stop = hole > at ? MIN(hole, end) : end;
		int error = copy_extent(to, from, (off_t)offset, at, stop);

		if (error)
			return error;
		at = stop;
	}
	return ftruncate(to, (off_t)size) < 0 ? -errno : 0;
}

DIR *listing_open(int folder_fd, const char *name)
{
	int fd = openat(folder_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (fd >= 0 && !listing)
		close(fd);
	return listing;
}

const struct dirent *listing_next(DIR *listing)
{
	const struct dirent *entry;

	do {
		errno = 0;
		entry = readdir(listing);
	} while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
	return entry;
}

void cleanup_listing(DIR *const *listing)
{
	if (*listing)
		closedir(*listing);
}
