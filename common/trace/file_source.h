/* A file that a program maps: which part to store, and how to know it again without reading it. */
#pragma once

#include "common/trace/files.h"

enum {
	SMALL_FILE_MAX = 1 << 20 /* a data file up to this size is stored whole */
};

struct file_source {
	int fd;
	uint64_t file_size;
	uint64_t start, size;	/* the least part to store */
	struct file_hash inode; /* of its device and inode */
	struct file_hash state; /* of those, and of its size, times and first bytes */
	bool is_divisible;	/* it is a large data file, so a part will do */
	bool settled;		/* any later change to the content will change the state */
	bool will_settle;	/* if it is left alone, or has already */
};

/* Looks at a file of which `length` bytes at `offset` are being mapped. Returns 0 or a negative
 * errno. */
int file_source_examine(struct file_source *source, int fd, uint64_t offset, uint64_t length);

/* A hash of the state and the part. */
struct file_hash file_source_key(const struct file_source *source);

/* Another such, for what is only likely to be true of the part, since it had not settled. */
struct file_hash file_source_hint_key(const struct file_source *source);
