/* A tracee's memory. */
#include "common/base/macros.h"
#include "common/tracee/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

enum direction {
	FROM_TRACEE,
	TO_TRACEE,
};

/* Slow, but allowed to any tracer just after exec. */
static size_t copy_by_words(const struct tracee *tracee, enum direction direction, uint64_t address,
			    uint8_t *bytes, size_t size)
{
	size_t done = 0;

	for (size_t piece; done < size; done += piece) {
		const uint64_t at = ALIGN_DOWN(address + done, sizeof(long));
		const size_t skipped = address + done - at;

		piece = MIN(size - done, sizeof(long) - skipped);
		errno = 0;

		long word = ptrace(PTRACE_PEEKDATA, tracee->tid, at, 0);

		if (errno)
			break;
		if (direction == FROM_TRACEE) {
			memcpy(bytes + done, (uint8_t *)&word + skipped, piece);
			continue;
		}
		memcpy((uint8_t *)&word + skipped, bytes + done, piece);
		if (ptrace(PTRACE_POKEDATA, tracee->tid, at, word))
			break;
	}
	return done;
}

static size_t copy_forced(struct tracee *tracee, enum direction direction, guest_addr address,
			  void *bytes, size_t size)
{
	const int kept = tracee->proxy ? tracee->proxy->memory : -1;
	AUTO_CLOSE int opened = kept < 0 ? tracee_open_proc(tracee, O_RDWR, "mem") : -1;
	const int fd = MAX(kept, opened);

	if (fd < 0)
		return copy_by_words(tracee, direction, address.value, bytes, size);

	const ssize_t done = direction == TO_TRACEE ? pwrite(fd, bytes, size, (off_t)address.value)
						    : pread(fd, bytes, size, (off_t)address.value);

	return done < 0 ? 0 : (size_t)done;
}

static size_t copy(struct tracee *tracee, enum direction direction, guest_addr address, void *bytes,
		   size_t size)
{
	const struct iovec local = { bytes, size }, remote = { (void *)address.value, size };
	const ssize_t done = (direction == TO_TRACEE ? process_vm_writev : process_vm_readv)(
		tracee->tid, &local, 1, &remote, 1, 0);

	if (done < 0 && errno == EPERM)
		return copy_forced(tracee, direction, address, bytes, size);
	return done < 0 ? 0 : (size_t)done;
}

size_t tracee_peek_forced(struct tracee *tracee, guest_addr from, void *to, size_t size)
{
	return copy_forced(tracee, FROM_TRACEE, from, to, size);
}

/* Code may be mapped for execution only. */
size_t tracee_peek(struct tracee *tracee, guest_addr from, void *to, size_t size)
{
	const size_t got = copy(tracee, FROM_TRACEE, from, to, size);

	return got ? got : tracee_peek_forced(tracee, from, to, size);
}

bool tracee_read(struct tracee *tracee, guest_addr from, void *to, size_t size)
{
	const size_t got = copy(tracee, FROM_TRACEE, from, to, size);

	memset((char *)to + got, 0, size - got);
	return got == size;
}

bool tracee_write(struct tracee *tracee, guest_addr to, const void *from, size_t size)
{
	return copy(tracee, TO_TRACEE, to, (void *)from, size) == size;
}

bool tracee_write_forced(struct tracee *tracee, guest_addr to, const void *from, size_t size)
{
	return copy_forced(tracee, TO_TRACEE, to, (void *)from, size) == size;
}
