/* What recordings share about mapped files: their hashes, and one private copy of each. */
#pragma once

#include "common/trace/files.h"

#include <sys/stat.h>

enum {
	BOOT_ID_BYTES = 36
};

/* Either descriptor is -1 if there is no cache. Then nothing is found and nothing is kept. */
struct file_cache {
	int hashes_fd;
	int copies_fd;
	bool knows_boot;
	char boot[BOOT_ID_BYTES];
};

void file_cache_init(struct file_cache *cache);
void file_cache_deinit(struct file_cache *cache);

/* The hash of the content that a file had while it matched `key`, a hash of its identity. */
bool file_cache_recall(const struct file_cache *cache, struct file_hash key,
		       struct file_hash *content);
void file_cache_remember(const struct file_cache *cache, struct file_hash key,
			 struct file_hash content);

/* Puts a hard link to the private copy in a trace. Returns a read-only descriptor for it, or -1 if
 * there is no copy, it is on another file system, or it is damaged. */
int file_cache_lend(const struct file_cache *cache, struct file_hash content, uint64_t size,
		    int trace_fd);

/* Makes a trace's own file, which nothing will write to again, the private copy. */
void file_cache_keep(const struct file_cache *cache, struct file_hash content, uint64_t size,
		     int trace_fd);

/* Removes a file of a trace. If that is a link to a private copy, the copy need not be hashed again
 * on that account. Returns 0 or a negative errno. */
int file_cache_unlink(const struct file_cache *cache, int folder_fd, const char *name);
