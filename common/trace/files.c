/* The mapped files of a trace, stored by the hash of their content. */
#include "common/trace/files.h"

#include "common/base/alloc.h"
#include "common/base/file_io.h"
#include "common/base/macros.h"
#include "common/base/map.h"
#include "common/trace/file_cache.h"
#include "common/trace/file_part.h"
#include "common/trace/file_source.h"
#include "common/trace/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	COPY_ATTEMPTS = 3,
	WHOLE_FILE_SHARE = 8,	  /* a file is stored whole once its parts come to one in so many */
	UNMAPPED_MAX = MIB(1024), /* unless that would copy more than this besides */
};

static const char hex_digits[] = "0123456789abcdef";

/* A part of a source that has been stored during this recording. */
struct known_source {
	struct file_hash key;
	struct file_source source; /* as it was when all of the part was last read */
	const struct stored_file *file;
};

/* A large data file, of which mappings may show many parts. */
struct divided_file {
	struct file_hash inode;
	struct known_source widest; /* of those since it last changed; it may have no `file` */
	uint64_t stored_bytes;	    /* of them all */
	bool has_changed;
};

struct file_store {
	int trace_fd;
	struct map files;   /* of struct stored_file, by the hash of the content */
	struct map sources; /* of struct known_source, by key */
	struct map divided; /* of struct divided_file, by inode */
	struct patience patience;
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

/* The maps hold objects that begin with a hash. This is the map key at which the object with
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

static struct file_part whole_of(const struct stored_file *file, int fd)
{
	return (struct file_part){ fd, 0, file->size, file->bytes };
}

static struct file_part part_of(const struct file_source *source)
{
	return (struct file_part){ source->fd, source->start, source->size, NULL };
}

/* The store takes over the mapping. */
static const struct stored_file *enter(struct file_store *store, const struct stored_file *mapped)
{
	struct stored_file *file = xmemdup(mapped, sizeof *mapped);

	map_set_pointer(&store->files, slot_for(&store->files, file->hash), file);
	return file;
}

static bool never(void *context)
{
	(void)context;
	return false;
}

struct file_store *file_store_open(int trace_fd)
{
	struct file_store store = { .trace_fd = trace_fd, .patience = { never, NULL } };

	return xmemdup(&store, sizeof store);
}

void file_store_set_patience(struct file_store *store, const struct patience *patience)
{
	store->patience = *patience;
}

static void free_values(struct map *map)
{
	for (size_t i = 0; i < map->capacity; i++)
		free((void *)(uintptr_t)map->slots[i].value);
	map_deinit(map);
}

void file_store_close(struct file_store *store)
{
	if (!store)
		return;
	for (size_t i = 0; i < store->files.capacity; i++) {
		struct stored_file *file = (void *)(uintptr_t)store->files.slots[i].value;

		if (file)
			unmap_content(file);
	}
	free_values(&store->files);
	free_values(&store->sources);
	free_values(&store->divided);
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

/* Copies the source to TRACE_NEW_FILE. Returns its descriptor or a negative errno. */
static int copy_source(const struct file_store *store, const struct file_source *source)
{
	unlinkat(store->trace_fd, TRACE_NEW_FILE, 0);

	const int fd = openat(store->trace_fd, TRACE_NEW_FILE,
			      O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, TRACE_FILE_MODE);

	if (fd < 0)
		return -errno;

	const int error =
		file_copy_patiently(fd, source->fd, source->start, source->size, &store->patience);

	if (error)
		close(fd);
	return error ? error : fd;
}

/* Copies until the source is the same after a copy as before it, and leaves `source` describing
 * what was copied. A file that never holds still, such as a log that grows, is taken as it comes:
 * the program sees no single state of it either. Returns as copy_source. */
static int copy_steadily(const struct file_store *store, struct file_source *source,
			 uint64_t offset, uint64_t length)
{
	for (int attempt = 1;; attempt++) {
		struct file_source after;
		const int fd = copy_source(store, source);
		const int error =
			fd < 0 ? fd : file_source_examine(&after, source->fd, offset, length);

		if (!error && same_hash(after.state, source->state))
			return fd;
		if (!error && attempt == COPY_ATTEMPTS) {
			source->settled = source->will_settle = false;
			return fd;
		}
		cleanup_close(&fd);
		if (error)
			return error;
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

/* Of the files that have not settled, only large ones cost much to copy again. */
static bool takes_hint(const struct file_source *source)
{
	return source->will_settle && source->is_divisible && source->size > SMALL_FILE_MAX;
}

static void tell_cache(const struct file_store *store, const struct file_source *source,
		       struct file_hash content)
{
	if (source->settled)
		file_cache_remember(&store->cache, file_source_key(source), content);
	else if (takes_hint(source))
		file_cache_remember(&store->cache, file_source_hint_key(source), content);
}

/* Whether an earlier recording has left the hash of what the source holds now. */
static bool ask_cache(const struct file_store *store, const struct file_source *source,
		      struct file_hash *content)
{
	const struct file_part part = part_of(source);

	if (source->settled && file_cache_recall(&store->cache, file_source_key(source), content))
		return true;
	if (!takes_hint(source) ||
	    !file_cache_recall(&store->cache, file_source_hint_key(source), content) ||
	    file_part_check(&part, &store->patience, *content) != 0)
		return false;
	if (source->settled)
		tell_cache(store, source, *content);
	return true;
}

/* Stores a source that this recording has not met in its present state. */
static const struct stored_file *store_source(struct file_store *store, struct file_source *source,
					      uint64_t offset, uint64_t length)
{
	const struct file_hash state = source->state;
	struct stored_file copy = { 0 };
	bool is_recalled = ask_cache(store, source, &copy.hash);
	const struct stored_file *file = is_recalled ? reuse(store, copy.hash, source->size) : NULL;

	if (file)
		return file;

	AUTO_CLOSE int fd = copy_steadily(store, source, offset, length);

	copy.size = source->size;
	is_recalled = is_recalled && source->settled && same_hash(state, source->state);

	int error = fd < 0 ? fd : map_content(&copy, fd);
	const struct file_part whole = whole_of(&copy, fd);

	/* The copy is hashed, so its name is true even if the source changes. */
	if (!error && !is_recalled)
		error = file_part_name(&whole, &store->patience, &copy.hash);
	if (!error) {
		file = adopt_copy(store, &copy, source->settled || takes_hint(source));
		error = file ? 0 : -errno;
	}
	unmap_content(&copy);
	unlinkat(store->trace_fd, TRACE_NEW_FILE, 0);
	if (file && !is_recalled)
		tell_cache(store, source, file->hash);
	return file ? file : fail_with(error);
}

static bool covers(const struct known_source *known, const struct file_source *source)
{
	return known->file && known->source.file_size == source->file_size &&
	       known->source.start <= source->start &&
	       source->start + source->size <= known->source.start + known->source.size;
}

/* Whether a stored part that covers the source's shows what that holds now. While only a write
 * through a shared mapping can have gone unseen, just the source's own part is compared, or each
 * of many small mappings would cost as much as the whole. */
static bool still_holds(const struct file_store *store, struct known_source *known,
			const struct file_source *source)
{
	const bool is_same_state = same_hash(known->source.state, source->state);

	if (is_same_state && known->source.settled)
		return true;

	const struct file_part part = is_same_state && !source->settled
					      ? part_of(source)
					      : (struct file_part){ source->fd, known->source.start,
								    known->source.size, NULL };
	const uint64_t skipped = part.start - known->source.start;
	AUTO_CLOSE int fd = file_store_descriptor(store, known->file->hash);

	if (part.size && file_part_compare(&part,
					   &(struct file_part){ fd, skipped, part.size,
								known->file->bytes + skipped },
					   &store->patience) != 0)
		return false;
	known->source.state = source->state;
	known->source.settled = source->settled;
	return true;
}

/* Stores just the source's part, which came from this offset and length. Returns NULL and sets
 * errno on failure. */
static const struct known_source *add_part(struct file_store *store, struct file_source source,
					   uint64_t offset, uint64_t length)
{
	struct known_source *known = find(&store->sources, file_source_key(&source));

	if (known && still_holds(store, known, &source))
		return known;

	const struct stored_file *file = store_source(store, &source, offset, length);

	if (!file)
		return NULL;

	const struct file_hash key = file_source_key(&source);

	known = find(&store->sources, key);
	if (!known)
		known = xmalloc(sizeof *known);
	*known = (struct known_source){ key, source, file };
	map_set_pointer(&store->sources, slot_for(&store->sources, key), known);
	return known;
}

static struct divided_file *divided_file_of(struct file_store *store, struct file_hash inode)
{
	struct divided_file *divided = find(&store->divided, inode);

	if (!divided) {
		divided = xmemdup(&(struct divided_file){ .inode = inode }, sizeof *divided);
		map_set_pointer(&store->divided, slot_for(&store->divided, inode), divided);
	}
	return divided;
}

/* A file that has changed may do so again before the rest of it is mapped. */
static bool is_worth_storing_whole(const struct divided_file *divided,
				   const struct file_source *source)
{
	const uint64_t parts = divided->stored_bytes + source->size;

	return source->size < source->file_size && source->file_size <= STORED_FILE_MAX &&
	       source->file_size <= parts * (divided->has_changed ? 1 : WHOLE_FILE_SHARE) &&
	       source->file_size <= parts + UNMAPPED_MAX;
}

/* As add_part, but what it gives may hold more of the file. */
static const struct known_source *add_divisible(struct file_store *store,
						const struct file_source *source, uint64_t offset,
						uint64_t length)
{
	struct divided_file *divided = divided_file_of(store, source->inode);
	struct known_source *widest = &divided->widest;
	const bool is_covered = covers(widest, source);

	if (is_covered && still_holds(store, widest, source))
		return widest;
	if (is_covered || (widest->file && !same_hash(widest->source.state, source->state)))
		*divided = (struct divided_file){ .inode = source->inode, .has_changed = true };
	if (find(&store->sources, file_source_key(source)))
		return add_part(store, *source, offset, length);

	const struct known_source *known = NULL;
	struct file_source whole;

	if (is_worth_storing_whole(divided, source) &&
	    file_source_examine(&whole, source->fd, 0, UINT64_MAX) == 0) {
		known = add_part(store, whole, 0, UINT64_MAX);
		if (!known && errno == EINTR)
			return NULL;
		divided->stored_bytes = 0; /* so that a full disk is not filled again at once */
	}
	if (!known)
		known = add_part(store, *source, offset, length);
	if (!known)
		return NULL;
	divided->stored_bytes += known->source.size;
	if (known->source.size >= widest->source.size)
		*widest = *known;
	return known;
}

/* Its name is the source's key, which no content has. */
static const struct stored_file *stand_in_for(struct file_store *store,
					      const struct file_source *source)
{
	const struct stored_file empty = { .hash = file_source_key(source) };
	const struct stored_file *earlier = find(&store->files, empty.hash);

	return earlier ? earlier : enter(store, &empty);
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

	const struct known_source *known = source.is_divisible && source.size
						   ? add_divisible(store, &source, offset, length)
						   : add_part(store, source, offset, length);

	*stored_offset = known ? offset - known->source.start : 0;
	if (!known)
		return errno == EINTR ? stand_in_for(store, &source) : NULL;
	return known->file;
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

	const struct file_part whole = whole_of(&file, fd);

	if (!error)
		error = file_part_check(&whole, NULL, hash);
	if (!error)
		return enter(store, &file);
	unmap_content(&file);
	return fail_with(error);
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
