/* What recordings share about mapped files: their hashes, and one private copy of each.
 *
 * Each entry appears in one system call and never changes, so recorders need no lock, and one
 * that is killed leaves nothing half made. A remembered hash is the text of a symbolic link. */
#include "common/trace/file_cache.h"

#include "common/base/alloc.h"
#include "common/base/cache_dir.h"
#include "common/base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define HASHES_LIMIT (8192 * PAGE_BYTES)
#define COPIES_LIMIT MIB(2048)
#define COPY_MAX (COPIES_LIMIT / 2)

enum {
	SEAL_EPOCH = 1000000000 /* September 2001 */
};

void file_cache_init(struct file_cache *cache)
{
	cache->hashes_fd = cache_dir_open("mapped-hashes");
	cache->copies_fd = cache_dir_open("mapped-copies");
}

void file_cache_deinit(struct file_cache *cache)
{
	cleanup_close(&cache->hashes_fd);
	cleanup_close(&cache->copies_fd);
}

bool file_cache_recall(const struct file_cache *cache, struct file_hash key,
		       struct file_hash *content)
{
	char text[sizeof(struct file_hash_text) + 1] = "";

	return cache->hashes_fd >= 0 &&
	       readlinkat(cache->hashes_fd, file_hash_text(key).text, text, sizeof text - 1) > 0 &&
	       file_hash_parse(text, content);
}

void file_cache_remember(const struct file_cache *cache, struct file_hash key,
			 struct file_hash content)
{
	struct file_hash_text name = file_hash_text(key);

	if (cache->hashes_fd < 0)
		return;
	unlinkat(cache->hashes_fd, name.text, 0);
	if (symlinkat(file_hash_text(content).text, cache->hashes_fd, name.text) == 0)
		cache_dir_grew(cache->hashes_fd, 0, HASHES_LIMIT);
}

/* A private copy is sealed with a modification time long past, which any write through any of its
 * links replaces. Its ctime cannot serve, since each new link changes that. The time depends on
 * the hash, so that `cp -p` of one copy over another shows too, and is even, as FAT requires. */
static struct timespec seal_of(struct file_hash content)
{
	uint32_t bits;

	memcpy(&bits, content.bytes, sizeof bits);
	return (struct timespec){ .tv_sec = SEAL_EPOCH + (bits >> 8) * 2 };
}

static bool is_intact(int fd, struct file_hash content, uint64_t size)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH)) && (uint64_t)status.st_size == size &&
	       status.st_mtim.tv_sec == seal_of(content).tv_sec && status.st_mtim.tv_nsec == 0;
}

int file_cache_lend(const struct file_cache *cache, struct file_hash content, uint64_t size,
		    int trace_fd)
{
	struct file_hash_text copy = file_hash_text(content);
	AUTO_FREE char *name = file_store_name(content);

	if (cache->copies_fd < 0)
		return -1;
	if (linkat(cache->copies_fd, copy.text, trace_fd, name, 0) < 0) {
		/* This copy can take no more links, or is no longer ours: make way for another. */
		if (errno == EMLINK || errno == EPERM)
			unlinkat(cache->copies_fd, copy.text, 0);
		return -1;
	}

	/* Checking our own link, not the cache's, leaves no time in which to swap it. */
	int fd = openat(trace_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0 && is_intact(fd, content, size))
		return fd;
	cleanup_close(&fd);
	unlinkat(trace_fd, name, 0);
	unlinkat(cache->copies_fd, copy.text, 0);
	return -1;
}

void file_cache_keep(const struct file_cache *cache, struct file_hash content, uint64_t size,
		     int trace_fd)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, seal_of(content) };
	AUTO_FREE char *name = file_store_name(content);

	if (cache->copies_fd >= 0 && size <= COPY_MAX && utimensat(trace_fd, name, times, 0) == 0 &&
	    linkat(trace_fd, name, cache->copies_fd, file_hash_text(content).text, 0) == 0)
		cache_dir_grew(cache->copies_fd, size, COPIES_LIMIT);
}
