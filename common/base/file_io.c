/* Reading, writing, copying and listing files, through short counts and interruptions. */
#include "common/base/file_io.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
	COPY_BYTES = KIB(128),
	PIECE_MAX = MIB(16), /* of data, and so between two questions about patience */
	SEEK_MIN = MIB(1),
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

/* Blocks that were reserved and never written read as holes too. But the search for a hole may go
 * through all of a file, which a short range is not worth. */
static bool is_worth_seeking(int fd, uint64_t size)
{
	struct stat status;

	return size >= SEEK_MIN ||
	       (fstat(fd, &status) == 0 && status.st_blocks * S_BLKSIZE < status.st_size);
}

/* The hole or the data at the start of a range. A file system that cannot tell has only data. */
static struct file_piece find_extent(int fd, uint64_t start, uint64_t size)
{
	const off_t position = lseek(fd, 0, SEEK_CUR), data = lseek(fd, (off_t)start, SEEK_DATA);
	struct file_piece extent = { start, size, data < 0 && errno == ENXIO };

	if (data >= (off_t)(start + PAGE_BYTES)) {
		extent.size = MIN(size, ALIGN_DOWN((uint64_t)data - start, PAGE_BYTES));
		extent.is_hole = true;
	} else if (data >= 0) {
		const off_t hole = lseek(fd, data, SEEK_HOLE);

		if (hole > (off_t)start)
			extent.size = MIN(size, ALIGN_UP((uint64_t)hole - start, PAGE_BYTES));
	}
	lseek(fd, position, SEEK_SET);
	return extent;
}

int file_visit_pieces(int fd, uint64_t offset, uint64_t size, const struct patience *patience,
		      int (*visit)(void *context, struct file_piece piece), void *context)
{
	const uint64_t end = offset + size;
	struct file_piece rest = { offset, is_worth_seeking(fd, size) ? 0 : size, false };
	uint64_t unasked = 0;
	int error = 0;

	while (rest.start < end && !error) {
		if (unasked >= PIECE_MAX && patience && patience->has_run_out(patience->context))
			return -EINTR;
		if (!rest.size)
			rest = find_extent(fd, rest.start, end - rest.start);

		const uint64_t step = rest.is_hole ? rest.size : MIN(rest.size, PIECE_MAX);

		error = visit(context, (struct file_piece){ rest.start, step, rest.is_hole });
		unasked = unasked % PIECE_MAX + (rest.is_hole ? 0 : step);
		rest.start += step;
		rest.size -= step;
	}
	return error;
}

struct copying {
	int to, from;
	off_t base;
};

static int copy_piece(void *context, struct file_piece piece)
{
	const struct copying *copying = context;

	return piece.is_hole ? 0
			     : copy_extent(copying->to, copying->from, copying->base,
					   (off_t)piece.start, (off_t)(piece.start + piece.size));
}

int file_copy_patiently(int to, int from, uint64_t offset, uint64_t size,
			const struct patience *patience)
{
	const int error = file_visit_pieces(from, offset, size, patience, copy_piece,
					    &(struct copying){ to, from, (off_t)offset });

	return error ? error : ftruncate(to, (off_t)size) < 0 ? -errno : 0;
}

int file_copy_range(int to, int from, uint64_t offset, uint64_t size)
{
	return file_copy_patiently(to, from, offset, size, NULL);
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
