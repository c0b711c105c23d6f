/* The kernel's forms of iovec, msghdr and mmsghdr, and a reader of arrays of iovec. */
#pragma once

#include "common/syscalls/syscalls.h"

enum {
	MESSAGE_TRUNC = 0x20,
	MESSAGE_DONTWAIT = 0x40,
	MAX_SPANS = 1024, /* in a vector; also the most messages in a batch */
	SPANS_AT_ONCE = 16,
};

struct span {
	uint64_t address, size;
};

struct message {
	uint64_t name;
	uint32_t name_size;
	uint64_t spans, span_count;
	uint64_t control, control_size;
	uint32_t flags;
};

struct message_slot {
	struct message message;
	uint32_t size;
};

typedef bool syscall_read_fn(uint64_t address, void *to, size_t size);

/* Reads with no check: for memory that the kernel has just shown to be there. */
syscall_read_fn syscall_read_directly;

struct span_reader {
	syscall_read_fn *read;
	uint64_t address, unread;
	size_t next, held;
	bool failed; /* the array is too long or out of reach, so the kernel rejects it too */
	struct span spans[SPANS_AT_ONCE];
};

void span_reader_init(struct span_reader *reader, syscall_read_fn *read, uint64_t address,
		      uint64_t count);

/* Returns false at the end of the array, or once `failed` is set. */
bool span_reader_next(struct span_reader *reader, struct span *span);
