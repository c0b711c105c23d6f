/* A growing run of records, of which only a window is in memory. */
#include "replayer/calls/spool.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *spool_map(size_t size)
{
	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (bytes == MAP_FAILED)
		diag_fail("out of memory");
	/* Asks for huge pages, but not at the start, or a small tree would pay to clear one. */
	if (size > HUGE_PAGE_BYTES)
		madvise(bytes + PAGE_BYTES, size - PAGE_BYTES, MADV_HUGEPAGE);
	return bytes;
}

void spool_unmap(void *bytes, size_t size)
{
	munmap(bytes, size);
}

void spool_init(struct spool *spool, size_t window_size)
{
	*spool = (struct spool){
		.window = spool_map(window_size),
		.mask = window_size - 1,
		.slots = xcalloc(window_size / SPOOL_BLOCK, sizeof *spool->slots),
		.end = SPOOL_BLOCK,
		.fd = -1,
	};
}

void spool_deinit(struct spool *spool)
{
	spool_unmap(spool->window, spool->mask + 1);
	free(spool->slots);
	cleanup_close(&spool->fd);
}

static _Noreturn void fail(const struct spool *spool, int error)
{
	diag_fail("cannot keep a temporary file in %s: %s%s", spool->folder,
		  diag_write_reason(error).text,
		  error == EFBIG ? "" : "; set TMPDIR to a folder with free space");
}

static void create_file(struct spool *spool)
{
	spool->folder = getenv("TMPDIR");
	/* /tmp comes last because it is often memory itself. */
	if (!spool->folder || !*spool->folder)
		spool->folder = access("/var/tmp", W_OK | X_OK) == 0 ? "/var/tmp" : "/tmp";

	AUTO_FREE char *path = xasprintf("%s/calltrace-XXXXXX", spool->folder);

	spool->fd = mkostemp(path, O_CLOEXEC);
	if (spool->fd < 0 || unlink(path) != 0)
		fail(spool, errno);
}

static void transfer(struct spool *spool, uint64_t block, bool writing)
{
	char *bytes = spool->window + (block * SPOOL_BLOCK & spool->mask);

	if (spool->fd < 0)
		create_file(spool);
	for (size_t done = 0; done < SPOOL_BLOCK;) {
		off_t at = (off_t)(block * SPOOL_BLOCK + done);
		ssize_t count = writing ? pwrite(spool->fd, bytes + done, SPOOL_BLOCK - done, at)
					: pread(spool->fd, bytes + done, SPOOL_BLOCK - done, at);

		if (count > 0)
			done += (size_t)count;
		else if (count == 0 || errno != EINTR)
			fail(spool, count ? errno : EIO);
	}
}

static struct spool_slot *slot_of(struct spool *spool, uint64_t offset)
{
	return &spool->slots[(offset & spool->mask) / SPOOL_BLOCK];
}

static void claim_slot(struct spool *spool, uint64_t offset)
{
	struct spool_slot *slot = slot_of(spool, offset);

	if (slot->dirty && slot->block != offset / SPOOL_BLOCK &&
	    slot->block * SPOOL_BLOCK < spool->end)
		transfer(spool, slot->block, true);
	*slot = (struct spool_slot){ .block = offset / SPOOL_BLOCK };
}

void spool_load(struct spool *spool, uint64_t offset)
{
	ENSURE(offset < spool->end);
	claim_slot(spool, offset);
	transfer(spool, offset / SPOOL_BLOCK, false);
}

void *spool_edit(struct spool *spool, uint64_t offset)
{
	if (!spool_in_memory(spool, offset))
		spool_load(spool, offset);
	slot_of(spool, offset)->dirty = true;
	return spool->window + (offset & spool->mask);
}

void *spool_append(struct spool *spool, size_t size, uint64_t *offset)
{
	ENSURE(size && size <= SPOOL_BLOCK);
	if (spool->end % SPOOL_BLOCK + size > SPOOL_BLOCK)
		spool->end = ALIGN_UP(spool->end, SPOOL_BLOCK);
	*offset = spool->end;
	spool->end += size;
	if (*offset % SPOOL_BLOCK == 0)
		claim_slot(spool, *offset);
	return spool_edit(spool, *offset);
}

/* The records of a stack lie in a row, but for the gap at the end of each block. */
void spool_push(struct spool *spool, const void *record, size_t size)
{
	uint64_t offset;

	memcpy(spool_append(spool, size, &offset), record, size);
}

void spool_pop(struct spool *spool, void *record, size_t size)
{
	ENSURE(spool->end > SPOOL_BLOCK);
	if (spool->end % SPOOL_BLOCK == 0)
		spool->end -= SPOOL_BLOCK % size;
	memcpy(record, spool_at(spool, spool->end - size), size);
	spool->end -= size;
}
