/* Memory that the supervisor shares with traced processes. */
#include "common/base/shared_memory.h"

#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/base/macros.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	ADVICE_COLLAPSE = 25 /* MADV_COLLAPSE, of Linux 6.1 */
};

bool shared_memory_init(struct shared_memory *memory, size_t size, struct failure *failure)
{
	const int fd = memfd_create("calltrace", MFD_CLOEXEC);
	void *view = fd < 0 || ftruncate(fd, (off_t)size)
			     ? MAP_FAILED
			     : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	*memory = (struct shared_memory){ .fd = fd };
	if (view == MAP_FAILED) {
		failure_set(failure, "cannot make %zu bytes of shared memory: %s", size,
			    diag_write_reason(errno).text);
		shared_memory_seal(memory);
		return false;
	}
	memory->view = view;
	memory->size = size;
	return true;
}

void shared_memory_deinit(struct shared_memory *memory)
{
	if (!memory->view)
		return;
	munmap(memory->view, memory->size);
	shared_memory_seal(memory);
}

void shared_memory_seal(struct shared_memory *memory)
{
	if (memory->fd >= 0)
		close(memory->fd);
	memory->fd = -1;
}

void shared_memory_discard(const struct shared_memory *memory, size_t offset, size_t size)
{
	if (madvise(memory->view + offset, size, MADV_REMOVE))
		memset(memory->view + offset, 0, size);
}

void shared_memory_write(const struct shared_memory *memory, size_t offset, const void *bytes,
			 size_t size)
{
	if (file_write_at(memory->fd, bytes, size, offset))
		memcpy(memory->view + offset, bytes, size);
}

/* The request has to come through an aligned mapping, and skips a huge page that is all hole. */
void shared_memory_use_huge_pages(const struct shared_memory *memory, size_t offset, size_t size)
{
	const size_t span = size + HUGE_PAGE_BYTES;
	void *room =
		size ? mmap(NULL, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;

	if (room == MAP_FAILED)
		return;

	void *aligned =
		mmap((void *)ALIGN_UP((uintptr_t)room, HUGE_PAGE_BYTES), size,
		     PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memory->fd, (off_t)offset);

	for (size_t at = offset; at < offset + size; at += HUGE_PAGE_BYTES)
		shared_memory_write(memory, at, "", 1);
	if (aligned != MAP_FAILED)
		madvise(aligned, size, ADVICE_COLLAPSE);
	munmap(room, span);
}
