/* Hashing and comparing the bytes of files, in a time that depends on their data and not on their
 * holes. */
#pragma once

#include "common/base/file_io.h"
#include "common/trace/files.h"

/* Bytes of an open file. */
struct file_part {
	int fd;
	uint64_t start, size;
	const uint8_t *bytes; /* the same bytes, if they are mapped; else NULL */
};

/* Returns 0 or a negative errno, which is -EINTR if patience ran out. That may be NULL. */
int file_part_name(const struct file_part *part, const struct patience *patience,
		   struct file_hash *name);

/* As above, and -EBADMSG if the name is not that of these bytes. Where the holes lie now makes no
 * difference. */
int file_part_check(const struct file_part *part, const struct patience *patience,
		    struct file_hash name);

/* Whether a name bears the mark of a file that is mostly holes. */
bool file_name_is_sparse(struct file_hash name);

/* Returns 0 if two parts of one size hold the same bytes, and otherwise as file_part_check.
 * `mapped` must have its `bytes`. */
int file_part_compare(const struct file_part *part, const struct file_part *mapped,
		      const struct patience *patience);
