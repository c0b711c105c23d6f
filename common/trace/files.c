/* The mapped files of a trace, stored by the hash of their content. */
#include "common/trace/files.h"

#include "common/base/alloc.h"
#include "common/base/file_io.h"
#include "common/base/hash.h"
#include "common/base/map.h"
#include "common/trace/file_cache.h"
#include "common/trace/file_source.h"
#include "common/trace/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	COPY_ATTEMPTS = 3
};

static const char hex_digits[] = "0123456789abcdef";

/* A source that has been stored during this recording. */
struct known_source {
	struct file_hash key;
	const struct stored_file *file;
	bool settled; /* at the time when its content was last seen */
};

struct file_store {
	int trace_fd;
	struct map files;   /* of struct stored_file, by the hash of the content */
	struct map sources; /* of struct known_source, by key */
	struct file_cache cache;
	bool cache_is_open; /* only recording touches it */
};

struct file_hash_text file_hash_text(struct file_hash hash)
{
	struct file_hash_text result = { "" };

	for (size_t i = 0; i < sizeof hash.bytes; i++) {
		result.text[2 * i] = hex_digits[hash.bytes[i] >> 4];
		result.text[2 * i + 1] = hex_digits[hash.bytes[i] & 0xf];
	}
	return result;
}

bool file_hash_parse(const char *text, struct file_hash *hash)
{
	const size_t length = 2 * sizeof hash->bytes;

	if (strspn(text, hex_digits) != length || text[length])
		return false;
	for (size_t i = 0; i < sizeof hash->bytes; i++)
		hash->bytes[i] = (uint8_t)((strchr(hex_digits, text[2 * i]) - hex_digits) << 4 |
					   (strchr(hex_digits, text[2 * i + 1]) - hex_digits));
	return true;
}

char *file_store_name(struct file_hash hash)
{
	return xasprintf(TRACE_FILES "/%s", file_hash_text(hash).text);
}

static bool same_hash(struct file_hash a, struct file_hash b)
{
	return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

/* Both maps hold objects that begin with a hash. This is the map key at which the object with
 * that hash is, or would go: the hash's first word, or the next that is free. */
static uint64_t slot_for(const struct map *map, struct file_hash hash)
{
	const struct file_hash *found;
	uint64_t slot;

	memcpy(&slot, hash.bytes, sizeof slot);
	while ((found = map_get_pointer(map, slot)) && !same_hash(*found, hash))
		slot++;
	return slot;
}

static void *find(const struct map *map, struct file_hash hash)
{
	return map_get_pointer(map, slot_for(map, hash));
}

static const struct stored_file *fail_with(int negative_errno)
{
	errno = -negative_errno;
	return NULL;
}

static int map_content(struct stored_file *file, int fd)
{
	void *bytes = file->size ? mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;

	if (bytes == MAP_FAILED)
		return -errno;
	file->bytes = bytes;
	return 0;
}

static void unmap_content(const struct stored_file *file)
{
	if (file->bytes)
		munmap((void *)file->bytes, file->size);
}

static struct file_hash hash_content(const struct stored_file *file)
{
	struct file_hash hash;

	hash_128(file->bytes, file->size, hash.bytes);
	return hash;
}

/* The store takes over the mapping. */
static const struct stored_file *enter(struct file_store *store, const struct stored_file *mapped)
{
	struct stored_file *file = xmemdup(mapped, sizeof *mapped);

	map_set_pointer(&store->files, slot_for(&store->files, file->hash), file);
	return file;
}

struct file_store *file_store_open(int trace_fd)
{
	struct file_store store = { .trace_fd = trace_fd };

	return xmemdup(&store, sizeof store);
}

void file_store_close(struct file_store *store)
{
	if (!store)
		return;
	for (size_t i = 0; i < store->files.capacity; i++) {
		struct stored_file *file = (void *)(uintptr_t)store->files.slots[i].value;

		if (file)
			unmap_content(file);
		free(file);
	}
	for (size_t i = 0; i < store->sources.capacity; i++)
		free((void *)(uintptr_t)store->sources.slots[i].value);
	map_deinit(&store->files);
	map_deinit(&store->sources);
	if (store->cache_is_open)
		file_cache_deinit(&store->cache);
	free(store);
}

/* The file with this content, if the trace has it already or can link to the private copy. */
static const struct stored_file *reuse(struct file_store *store, struct file_hash hash,
				       uint64_t size)
{
	const struct stored_file *present = find(&store->files, hash);
	struct stored_file file = { .hash = hash, .size = size };

	if (present)
		return present->size == size ? present : NULL;

	AUTO_CLOSE int fd = file_cache_lend(&store->cache, hash, size, store->trace_fd);

	return fd >= 0 && map_content(&file, fd) == 0 ? enter(store, &file) : NULL;
}

/* Copies the source to TRACE_NEW_FILE, and maps the copy. */
static int copy_source(const struct file_store *store, const struct file_source *source,
		       struct stored_file *copy)
{
	/* Never into an existing file: that of an earlier attempt may still be mapped. */
	unlinkat(store->trace_fd, TRACE_NEW_FILE, 0);

	AUTO_CLOSE int fd = openat(store->trace_fd, TRACE_NEW_FILE,
				   O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, TRACE_FILE_MODE);

	*copy = (struct stored_file){ .size = source->size };
	if (fd < 0)
		return -errno;

	int error = file_copy_range(fd, source->fd, source->start, source->size);

	return error ? error : map_content(copy, fd);
}

/* Copies until the source is the same after a copy as before it, and leaves `source` describing
 * what was copied. A file that never holds still, such as a log that grows, is taken as it comes:
 * the program sees no single state of it either. */
static int copy_steadily(const struct file_store *store, struct file_source *source,
			 uint64_t offset, uint64_t length, struct stored_file *copy)
{
	for (int attempt = 1;; attempt++) {
		struct file_source after;
		int error = copy_source(store, source, copy);

		if (!error)
			error = file_source_examine(&after, source->fd, offset, length);
		if (error || same_hash(after.key, source->key))
			return error;
		if (attempt == COPY_ATTEMPTS) {
			source->settled = false;
			return 0;
		}
		unmap_content(copy);
		*source = after;
	}
}

/* Gives the new copy its name, unless the same content can be had without it. */
static const struct stored_file *adopt_copy(struct file_store *store, struct stored_file *copy,
					    bool worth_keeping)
{
	const struct stored_file *file = reuse(store, copy->hash, copy->size);
	AUTO_FREE char *name = file_store_name(copy->hash);

	if (file || renameat(store->trace_fd, TRACE_NEW_FILE, store->trace_fd, name) < 0)
		return file;
	if (worth_keeping)
		file_cache_keep(&store->cache, copy->hash, copy->size, store->trace_fd);
	file = enter(store, copy);
	copy->bytes = NULL;
	return file;
}

/* Stores a source that this recording has not met in its present state. */
static const struct stored_file *store_source(struct file_store *store, struct file_source *source,
					      uint64_t offset, uint64_t length)
{
	struct file_hash key = source->key;
	struct file_hash recalled;
	bool is_recalled = source->settled && file_cache_recall(&store->cache, key, &recalled);
	const struct stored_file *file = is_recalled ? reuse(store, recalled, source->size) : NULL;
	struct stored_file copy;

	if (file)
		return file;

	int error = copy_steadily(store, source, offset, length, &copy);

	if (!error) {
		/* The copy is hashed, so its name is true even if the source changes. */
		is_recalled = is_recalled && source->settled && same_hash(key, source->key);
		copy.hash = is_recalled ? recalled : hash_content(&copy);
		file = adopt_copy(store, &copy, source->settled);
		error = file ? 0 : -errno;
	}
	unmap_content(&copy);
	unlinkat(store->trace_fd, TRACE_NEW_FILE, 0);
	if (file && source->settled && !is_recalled)
		file_cache_remember(&store->cache, source->key, file->hash);
	return file ? file : fail_with(error);
}

static void note_source(struct file_store *store, const struct file_source *source,
			const struct stored_file *file)
{
	struct known_source *known = find(&store->sources, source->key);

	if (!known)
		known = xmalloc(sizeof *known);
	*known = (struct known_source){ source->key, file, source->settled };
	map_set_pointer(&store->sources, slot_for(&store->sources, source->key), known);
}

const struct stored_file *file_store_add(struct file_store *store, int fd, uint64_t offset,
					 uint64_t length, uint64_t *stored_offset)
{
	struct file_source source;
	int error = file_source_examine(&source, fd, offset, length);

	if (error)
		return fail_with(error);
	if (!store->cache_is_open)
		file_cache_init(&store->cache);
	store->cache_is_open = true;

	const struct known_source *known = find(&store->sources, source.key);
	bool unchanged = known && (known->settled || file_source_equals(&source, known->file));
	const struct stored_file *file =
		unchanged ? known->file : store_source(store, &source, offset, length);

	if (file) {
		note_source(store, &source, file);
		*stored_offset = offset - source.start;
	}
	return file;
}

const struct stored_file *file_store_get(struct file_store *store, struct file_hash hash)
{
	const struct stored_file *present = find(&store->files, hash);

	if (present)
		return present;

	AUTO_FREE char *name = file_store_name(hash);
	struct stat status;
	AUTO_CLOSE int fd = file_open_regular(store->trace_fd, name, &status);

	if (fd < 0)
		return fail_with(fd);

	struct stored_file file = { .hash = hash, .size = (uint64_t)status.st_size };
	int error = file.size > STORED_FILE_MAX ? -EBADMSG : map_content(&file, fd);

	if (error)
		return fail_with(error);
	if (same_hash(hash_content(&file), hash))
		return enter(store, &file);
	unmap_content(&file);
	return fail_with(-EBADMSG);
}

uint32_t file_store_count(const struct file_store *store)
{
	return (uint32_t)store->files.count;
}

int file_store_descriptor(const struct file_store *store, struct file_hash hash)
{
	AUTO_FREE char *name = file_store_name(hash);
	struct stat status;
	int fd = file_open_regular(store->trace_fd, name, &status);

	if (fd < 0)
		errno = -fd;
	return fd < 0 ? -1 : fd;
}
