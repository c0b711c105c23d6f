/* Many small reads of a stopped process, whose memory cannot be trusted. */
#pragma once

#include "common/base/map.h"
#include "common/tracee/tracee.h"

/* It keeps the pages that it has read, so it must not outlast the stop. */
struct peek {
	struct tracee *tracee;
	struct map pages;
	struct map holes; /* the pages that cannot be read */
};

void peek_deinit(struct peek *peek);

/* What is out of reach reads as zeros, and makes this return false. */
bool peek_bytes(struct peek *peek, uint64_t address, void *to, size_t size);

/* An unsigned number of up to 8 bytes. */
uint64_t peek_number(struct peek *peek, uint64_t address, size_t size);

static inline uint64_t peek_word(struct peek *peek, uint64_t address)
{
	return peek_number(peek, address, sizeof(uint64_t));
}
