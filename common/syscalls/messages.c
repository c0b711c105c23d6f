/* Reads arrays of iovec, several entries at a time because a checked read costs a system call. */
#include "common/syscalls/messages.h"

#include "common/base/macros.h"

bool syscall_read_directly(uint64_t address, void *to, size_t size)
{
	__builtin_memcpy(to, (const void *)address, size);
	return true;
}

void span_reader_init(struct span_reader *reader, syscall_read_fn *read, uint64_t address,
		      uint64_t count)
{
	reader->read = read;
	reader->address = address;
	reader->unread = count;
	reader->next = 0;
	reader->held = 0;
	reader->failed = count > MAX_SPANS;
}

static bool refill(struct span_reader *reader)
{
	size_t count = MIN(reader->unread, (size_t)SPANS_AT_ONCE);

	if (count == 0 || reader->failed)
		return false;
	if (!reader->read(reader->address, reader->spans, count * sizeof(struct span))) {
		reader->failed = true;
		return false;
	}
	reader->address += count * sizeof(struct span);
	reader->unread -= count;
	reader->next = 0;
	reader->held = count;
	return true;
}

bool span_reader_next(struct span_reader *reader, struct span *span)
{
	if (reader->next == reader->held && !refill(reader))
		return false;
	*span = reader->spans[reader->next++];
	return true;
}
