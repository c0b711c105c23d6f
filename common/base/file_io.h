/* Reading, writing, copying and listing files, through short counts and interruptions. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Each of these leaves the position of a descriptor where it was. */

/* Opens a regular file to read, and describes it in `status`. Returns the descriptor or a negative
 * errno: -EBADMSG for anything else, such as a pipe that would block or a device. */
int file_open_regular(int folder_fd, const char *name, struct stat *status);

/* Returns the count, which is short only at the end of the file, or a negative errno. */
ssize_t file_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* Writes all the bytes. Returns 0 or a negative errno. */
int file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/* Is asked now and then during a long job whether to give it up. */
struct patience {
	bool (*has_run_out)(void *context);
	void *context;
};

struct file_piece {
	uint64_t start, size;
	bool is_hole;
};

/* Divides a range into holes and pieces of data, in whole pages from its start, and visits each in
 * order. Data may hold zeros too. Stops at the first result that is not 0 and returns it, or
 * -EINTR if patience, which may be NULL, has run out. */
int file_visit_pieces(int fd, uint64_t offset, uint64_t size, const struct patience *patience,
		      int (*visit)(void *context, struct file_piece piece), void *context);

/* Fills the empty file `to` with `size` bytes of `from`, starting at `offset`. It shares blocks
 * where the file system can, and keeps holes. Bytes past the end of `from` are zeros. Returns 0 or
 * a negative errno. */
int file_copy_range(int to, int from, uint64_t offset, uint64_t size);

/* The same, but it returns -EINTR if patience runs out. */
int file_copy_patiently(int to, int from, uint64_t offset, uint64_t size,
			const struct patience *patience);

/* Opens a folder to list, without following a link. Returns NULL and sets errno on failure. */
DIR *listing_open(int folder_fd, const char *name);

/* The next entry other than "." and "..". At the end it is NULL, and errno is 0 or the failure. */
const struct dirent *listing_next(DIR *listing);

void cleanup_listing(DIR *const *listing);
#define AUTO_LISTING __attribute__((cleanup(cleanup_listing)))
