/* A file that a program maps: which part to store, and how to know it again without reading it. */
#include "common/trace/file_source.h"

#include "common/base/file_io.h"
#include "common/base/hash.h"
#include "common/base/macros.h"

#include <elf.h>
#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <time.h>

/* How long ago a file must have changed for its timestamps to show the next change. */
enum {
	/* The kernel stamps files from a clock that moves once in 10 ms, at worst. */
	SETTLE_FINE_MS = 50,
	/* Some file systems keep only whole seconds, or pairs of them. */
	SETTLE_COARSE_MS = 3000,
	/* A write through a shared mapping is stamped only if its page was clean, and the kernel
	 * cleans pages after about half a minute. Databases are written so; finished programs are
	 * not. */
	SETTLE_DATA_MS = 60000,
};

enum {
	HEAD_BYTES = 1024,
};

/* The first bytes count because in containers built with fixed timestamps, two files can agree in
 * all the rest. An ELF file's first bytes usually hold its build id. */
struct identity {
	uint64_t device, inode, file_size;
	struct timespec modified, changed;
	uint8_t head[HEAD_BYTES];
};

/* Such a file's pages are never cleaned. */
static bool lives_in_memory(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) < 0 || system.f_type == TMPFS_MAGIC ||
	       system.f_type == RAMFS_MAGIC || system.f_type == HUGETLBFS_MAGIC;
}

/* A memfd, such as a JIT's, is in no folder. */
static bool will_settle(int fd, const struct stat *status, bool is_elf)
{
	return status->st_nlink && (is_elf || !lives_in_memory(fd));
}

static bool is_old_enough(const struct stat *status, bool is_elf, struct timespec now)
{
	double age_ms = difftime(now.tv_sec, status->st_ctim.tv_sec) * 1e3 +
			(double)(now.tv_nsec - status->st_ctim.tv_nsec) / 1e6;

	if (is_elf)
		return age_ms >= (status->st_ctim.tv_nsec ? SETTLE_FINE_MS : SETTLE_COARSE_MS);
	return age_ms >= SETTLE_DATA_MS;
}

int file_source_examine(struct file_source *source, int fd, uint64_t offset, uint64_t length)
{
	struct timespec now;
	struct stat status;

	/* The clock comes first, so that a pause here cannot make the file seem older. */
	if (clock_gettime(CLOCK_REALTIME, &now) < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ENODEV;

	struct identity identity = {
		.device = status.st_dev,
		.inode = status.st_ino,
		.file_size = (uint64_t)status.st_size,
		.modified = status.st_mtim,
		.changed = status.st_ctim,
	};
	ssize_t count = file_read_at(fd, identity.head, sizeof identity.head, 0);
	bool is_elf = memcmp(identity.head, ELFMAG, SELFMAG) == 0;

	if (count < 0)
		return (int)count;
	*source = (struct file_source){
		.fd = fd,
		.file_size = identity.file_size,
		.size = identity.file_size,
		.is_divisible = !is_elf && identity.file_size > SMALL_FILE_MAX,
		.will_settle = will_settle(fd, &status, is_elf),
	};
	source->settled = source->will_settle && is_old_enough(&status, is_elf, now);
	if (source->is_divisible) {
		uint64_t rest = identity.file_size - MIN(offset, identity.file_size);

		/* A mapping shows the file up to the end of its last page, whatever the length. */
		source->start = offset;
		source->size = MIN(rest, ALIGN_UP(MIN(length, rest), PAGE_BYTES));
	}
	hash_128(&identity, offsetof(struct identity, file_size), source->inode.bytes);
	hash_128(&identity, sizeof identity, source->state.bytes);
	return source->size > STORED_FILE_MAX ? -EFBIG : 0;
}

static struct file_hash key_of(const struct file_source *source, bool is_hint)
{
	const struct {
		struct file_hash state;
		uint64_t start, size, is_hint;
	} facts = { source->state, source->start, source->size, is_hint };
	struct file_hash key;

	hash_128(&facts, sizeof facts, key.bytes);
	return key;
}

struct file_hash file_source_key(const struct file_source *source)
{
	return key_of(source, false);
}

struct file_hash file_source_hint_key(const struct file_source *source)
{
	return key_of(source, true);
}
