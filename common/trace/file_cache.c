/* What recordings share about mapped files: their hashes, and one private copy of each.
 *
 * Each entry appears in one system call and never changes, so recorders need no lock, and one
 * that is killed leaves nothing half made. A remembered hash is the text of a symbolic link.
 *
 * A copy can lose its content and keep its size and mtime, as in a power cut, so it is hashed
 * before use. For a large one that would take much of a short recording. So its hash is remembered
 * too, under a *receipt*: a key made of the boot, the inode and the ctime. Each new or removed link
 * changes the ctime, and when that is our own doing we rename the receipt to match. */
#include "common/trace/file_cache.h"

#include "common/base/alloc.h"
#include "common/base/cache_dir.h"
#include "common/base/file_io.h"
#include "common/base/hash.h"
#include "common/base/macros.h"
#include "common/trace/file_part.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HASHES_LIMIT (8192 * PAGE_BYTES)
#define COPIES_LIMIT MIB(2048)
#define COPY_MAX (COPIES_LIMIT / 2)
#define RECEIPT_MIN MIB(1) /* a smaller copy is hashed every time, in 0.1 ms */

enum {
	SEAL_EPOCH = 1000000000 /* September 2001 */
};

void file_cache_init(struct file_cache *cache)
{
	AUTO_CLOSE int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

	*cache = (struct file_cache){ .hashes_fd = cache_dir_open("mapped-hashes"),
				      .copies_fd = cache_dir_open("mapped-copies") };
	cache->knows_boot = file_read_at(fd, cache->boot, sizeof cache->boot, 0) > 0;
}

void file_cache_deinit(struct file_cache *cache)
{
	cleanup_close(&cache->hashes_fd);
	cleanup_close(&cache->copies_fd);
}

/* The hash, and then a checksum that ties it to its key. The caller frees it. */
static char *entry_text(struct file_hash key, struct file_hash content)
{
	const struct file_hash both[] = { key, content };

	return xasprintf("%s-%016" PRIx64, file_hash_text(content).text,
			 hash_64(both, sizeof both, 0));
}

bool file_cache_recall(const struct file_cache *cache, struct file_hash key,
		       struct file_hash *content)
{
	char text[2 * sizeof(struct file_hash_text)] = "";
	struct file_hash_text hash = { "" };

	if (cache->hashes_fd < 0 ||
	    readlinkat(cache->hashes_fd, file_hash_text(key).text, text, sizeof text - 1) < 0)
		return false;
	memcpy(hash.text, text, sizeof hash.text - 1);
	if (!file_hash_parse(hash.text, content))
		return false;

	AUTO_FREE char *expected = entry_text(key, *content);

	return strcmp(text, expected) == 0;
}

void file_cache_remember(const struct file_cache *cache, struct file_hash key,
			 struct file_hash content)
{
	struct file_hash_text name = file_hash_text(key);
	AUTO_FREE char *text = entry_text(key, content);

	if (cache->hashes_fd < 0)
		return;
	unlinkat(cache->hashes_fd, name.text, 0);
	if (symlinkat(text, cache->hashes_fd, name.text) == 0)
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

static bool is_sealed(const struct stat *copy, struct file_hash content)
{
	return S_ISREG(copy->st_mode) && copy->st_uid == geteuid() &&
	       !(copy->st_mode & (S_IWGRP | S_IWOTH)) &&
	       copy->st_mtim.tv_sec == seal_of(content).tv_sec && copy->st_mtim.tv_nsec == 0;
}

static bool takes_receipt(const struct file_cache *cache, const struct stat *copy)
{
	return cache->knows_boot && (uint64_t)copy->st_size >= RECEIPT_MIN;
}

static struct file_hash receipt_of(const struct file_cache *cache, const struct stat *copy,
				   struct file_hash content)
{
	const uint64_t facts[] = {
		hash_64(cache->boot, sizeof cache->boot, 0),
		hash_64(&content, sizeof content, 0),
		copy->st_dev,
		copy->st_ino,
		(uint64_t)copy->st_ctim.tv_sec,
		(uint64_t)copy->st_ctim.tv_nsec,
	};
	struct file_hash receipt;

	hash_128(facts, sizeof facts, receipt.bytes);
	return receipt;
}

static void give_receipt(const struct file_cache *cache, const struct stat *copy,
			 struct file_hash content)
{
	if (takes_receipt(cache, copy))
		file_cache_remember(cache, receipt_of(cache, copy, content), content);
}

/* After we have linked or unlinked a copy. Returns false if it had no receipt. */
static bool renew_receipt(const struct file_cache *cache, const struct stat *before,
			  const struct stat *after, struct file_hash content)
{
	return takes_receipt(cache, after) && before->st_ino == after->st_ino &&
	       renameat(cache->hashes_fd, file_hash_text(receipt_of(cache, before, content)).text,
			cache->hashes_fd,
			file_hash_text(receipt_of(cache, after, content)).text) == 0;
}

/* A copy with holes is read and not mapped, since populating it would fill them. */
static bool has_content(int fd, const struct stat *copy, struct file_hash content)
{
	const uint64_t size = (uint64_t)copy->st_size;

	if (!size || copy->st_blocks * S_BLKSIZE < copy->st_size)
		return file_part_check(&(struct file_part){ fd, 0, size, NULL }, NULL, content) ==
		       0;

	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return false;

	/* A block that cannot be read gives an error here, where a page fault would kill us. */
	const bool is_right =
		(madvise(bytes, size, MADV_POPULATE_READ) == 0 || errno != EFAULT) &&
		file_part_check(&(struct file_part){ fd, 0, size, bytes }, NULL, content) == 0;

	munmap(bytes, size);
	return is_right;
}

/* `unlinked` describes the copy as it was before the link that `fd` was opened through. */
static bool is_intact(const struct file_cache *cache, int fd, const struct stat *unlinked,
		      struct file_hash content, uint64_t size)
{
	struct stat copy;

	if (fstat(fd, &copy) < 0 || (uint64_t)copy.st_size != size || !is_sealed(&copy, content))
		return false;
	if (renew_receipt(cache, unlinked, &copy, content))
		return true;
	if (!has_content(fd, &copy, content))
		return false;
	give_receipt(cache, &copy, content);
	return true;
}

int file_cache_lend(const struct file_cache *cache, struct file_hash content, uint64_t size,
		    int trace_fd)
{
	struct file_hash_text copy = file_hash_text(content);
	AUTO_FREE char *name = file_store_name(content);
	struct stat unlinked;

	if (cache->copies_fd < 0 ||
	    fstatat(cache->copies_fd, copy.text, &unlinked, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (linkat(cache->copies_fd, copy.text, trace_fd, name, 0) < 0) {
		/* This copy can take no more links, or is no longer ours: make way for another. */
		if (errno == EMLINK || errno == EPERM)
			unlinkat(cache->copies_fd, copy.text, 0);
		return -1;
	}

	/* Checking our own link, not the cache's, leaves no time in which to swap it. */
	int fd = openat(trace_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0 && is_intact(cache, fd, &unlinked, content, size))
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
	struct stat copy;

	if (cache->copies_fd < 0 || size > COPY_MAX || utimensat(trace_fd, name, times, 0) < 0 ||
	    linkat(trace_fd, name, cache->copies_fd, file_hash_text(content).text, 0) < 0)
		return;
	if (fstatat(trace_fd, name, &copy, AT_SYMLINK_NOFOLLOW) == 0)
		give_receipt(cache, &copy, content);
	cache_dir_grew(cache->copies_fd, size, COPIES_LIMIT);
}

int file_cache_unlink(const struct file_cache *cache, int folder_fd, const char *name)
{
	struct file_hash content;
	struct stat before, after;
	const bool may_be_copy = file_hash_parse(name, &content) &&
				 fstatat(folder_fd, name, &before, AT_SYMLINK_NOFOLLOW) == 0 &&
				 takes_receipt(cache, &before);

	if (unlinkat(folder_fd, name, 0) < 0)
		return -errno;
	if (may_be_copy && fstatat(cache->copies_fd, name, &after, AT_SYMLINK_NOFOLLOW) == 0)
		renew_receipt(cache, &before, &after, content);
	return 0;
}
