/* A file that a program maps: which part to store, and how to know it again without reading it. */
#pragma once

#include "common/trace/files.h"

enum {
	SMALL_FILE_MAX = 1 << 20 /* a data file up to this size is stored whole */
};

struct file_source {
	int fd;
	uint64_t start, size; /* the part to store */
	struct file_hash
		key;  /* of its device, inode, size, times and first bytes, and of the part */
	bool settled; /* any later change to the content will change the key */
};

/* Looks at a file of which `length` bytes at `offset` are being mapped. Returns 0 or a negative
 * errno. */
int file_source_examine(struct file_source *source, int fd, uint64_t offset, uint64_t length);

/* Whether the part to store holds exactly these bytes now. */
bool file_source_equals(const struct file_source *source, const struct stored_file *file);
