/* One cache file for each file of DWARF, named by a hash of its bytes: a build id stays the same
 * when a tool rewrites paths. Runs append records, each with one write, and so need no lock. */
#include "common/symbols/source_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/cache_dir.h"
#include "common/base/file_io.h"
#include "common/base/hash.h"

enum {
	RULES_VERSION = 2, /* to be raised when the records or the choice of a source change */
	DWARF_FILE_MIN = 128 << 10, /* a smaller one is read in about a millisecond */
	CACHE_FILE_MAX = 16 << 20,
	FOLDER_LIMIT = 64 << 20,
};

/* The source follows, with its null byte. */
struct record {
	uint64_t checksum; /* of all that follows it */
	uint64_t address;
	uint64_t source_size;
};

static uint64_t checksum_of(const struct source_cache *cache, const uint8_t *record,
			    size_t source_size)
{
	const size_t skipped = offsetof(struct record, address);

	return hash_64(record + skipped, sizeof(struct record) - skipped + source_size,
		       cache->seed);
}

static bool index_record(struct source_cache *cache, struct cursor *bytes)
{
	const uint8_t *start = bytes->at;
	struct record record;

	if (!cursor_copy(bytes, &record, sizeof record) || !record.source_size)
		return false;

	const uint8_t *source = cursor_take(bytes, record.source_size);

	if (!source || source[record.source_size - 1] ||
	    record.checksum != checksum_of(cache, start, record.source_size))
		return false;
	map_set_pointer(&cache->source_at, record.address, source);
	return true;
}

/* False if the file is damaged or overgrown. The records before the damage are still used. */
static bool read_records(struct source_cache *cache, size_t size)
{
	if (size > CACHE_FILE_MAX)
		return false;
	cache->records = xmalloc(size + 1);
	if (file_read_at(cache->fd, cache->records, size, 0) != (ssize_t)size)
		return false;
	for (struct cursor bytes = { .at = cache->records, .left = size }; bytes.left;)
		if (!index_record(cache, &bytes))
			return false;
	return true;
}

/* A write past such a limit would end the process. */
static bool file_size_is_limited(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

static void open_cache(struct source_cache *cache, const struct elf_file *elf)
{
	struct stat status;

	cache->opened = true;
	if (elf->size < DWARF_FILE_MIN || file_size_is_limited())
		return;
	cache->folder_fd = cache_dir_open("sources");
	if (cache->folder_fd < 0)
		return;
	cache->seed = hash_64(elf->bytes, elf->size, RULES_VERSION);

	AUTO_FREE char *name = xasprintf("%016" PRIx64 "-%zu", cache->seed, elf->size);

	cache->fd = openat(cache->folder_fd, name,
			   O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
			   S_IRUSR | S_IWUSR);
	cache->writable = cache->fd >= 0 && fstat(cache->fd, &status) == 0 &&
			  S_ISREG(status.st_mode) && read_records(cache, (size_t)status.st_size);
	if (cache->writable)
		return;
	/* The next run starts it afresh. */
	unlinkat(cache->folder_fd, name, 0);
	cleanup_close(&cache->fd);
	cleanup_close(&cache->folder_fd);
}

static void stop_writing(struct source_cache *cache)
{
	if (cache->writable) {
		close(cache->fd);
		close(cache->folder_fd);
	}
	cache->writable = false;
}

void source_cache_deinit(struct source_cache *cache)
{
	stop_writing(cache);
	map_deinit(&cache->source_at);
	free(cache->records);
}

const char *source_cache_recall(struct source_cache *cache, const struct elf_file *elf,
				uint64_t address)
{
	if (!cache->opened)
		open_cache(cache, elf);
	return map_get_pointer(&cache->source_at, address);
}

void source_cache_remember(struct source_cache *cache, uint64_t address, const char *source)
{
	if (!cache->writable)
		return;

	const size_t source_size = strlen(source) + 1;
	const size_t size = sizeof(struct record) + source_size;
	AUTO_FREE struct record *record = xmalloc(size);

	*record = (struct record){ .address = address, .source_size = source_size };
	memcpy(record + 1, source, source_size);
	record->checksum = checksum_of(cache, (const uint8_t *)record, source_size);
	if (write(cache->fd, record, size) == (ssize_t)size)
		cache_dir_grew(cache->folder_fd, size, FOLDER_LIMIT);
	else
		stop_writing(cache);
}
