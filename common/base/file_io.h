/* Reading, writing, copying and listing files, through short counts and interruptions. */
#pragma once

#include <dirent.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* None of these moves the position of a descriptor that it is given. */

/* Opens a regular file to read, and describes it in `status`. Returns the descriptor or a negative
 * errno: -EBADMSG for anything else, such as a pipe that would block or a device. */
int file_open_regular(int folder_fd, const char *name, struct stat *status);

/* Returns the count, which is short only at the end of the file, or a negative errno. */
ssize_t file_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* Writes all the bytes. Returns 0 or a negative errno. */
int file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/* Fills the empty file `to` with `size` bytes of `from`, starting at `offset`. It shares blocks
 * where the file system can, and keeps holes. Bytes past the end of `from` are zeros. Returns 0 or
 * a negative errno. */
int file_copy_range(int to, int from, uint64_t offset, uint64_t size);

/* Opens a folder to list, without following a link. Returns NULL and sets errno on failure. */
DIR *listing_open(int folder_fd, const char *name);

/* The next entry other than "." and "..". At the end it is NULL, and errno is 0 or the failure. */
const struct dirent *listing_next(DIR *listing);

void cleanup_listing(DIR *const *listing);
#define AUTO_LISTING __attribute__((cleanup(cleanup_listing)))
