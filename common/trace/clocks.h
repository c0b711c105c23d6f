/* A run of readings of clocks, in the short form of RECORD_CLOCKS. The runtime writes it, and
 * readers of a trace get the ordinary records of each system call in its place. */
#pragma once

#include "common/trace/records.h"

#include <stddef.h>

enum clock_word {
	CLOCK_TICKS,
	CLOCK_FRACTION, /* of a second, as the call gives it */
	CLOCK_SECONDS,
	CLOCK_FIRST_ARG,
	CLOCK_SECOND_ARG,
	CLOCK_CALL,
	CLOCK_PC,
	CLOCK_WORDS
};

struct clock_reading {
	uint64_t words[CLOCK_WORDS];
};

enum {
	LEB_BITS = 7,
	LEB_SIZE_MAX = 10,
	CLOCK_PACKED_MAX = 1 + CLOCK_WORDS * LEB_SIZE_MAX,
	CLOCK_UNPACKED_MAX = sizeof(struct record_syscall) + sizeof(struct record_write) +
			     2 * sizeof(uint64_t) + sizeof(struct record_value),
};

/* Writes what tells `reading` from `last`, and makes `last` the same. Returns the end. */
static inline uint8_t *clock_pack(uint8_t *to, struct clock_reading *last,
				  const struct clock_reading *reading)
{
	uint8_t *first = to++;
	unsigned changed = 0;

#pragma GCC unroll 8
	for (unsigned i = 0; i < CLOCK_WORDS; i++) {
		const uint64_t step = reading->words[i] - last->words[i];
		uint64_t folded = step << 1 ^ -(step >> 63);

		if (!step)
			continue;
		changed |= 1U << i;
		last->words[i] = reading->words[i];
		for (; folded >> LEB_BITS; folded >>= LEB_BITS)
			*to++ = (uint8_t)(folded | 1U << LEB_BITS);
		*to++ = (uint8_t)folded;
	}
	*first = (uint8_t)changed;
	return to;
}

/* The size of as many of these records as take no more than `limit` once their runs are unpacked,
 * and at least of the first. */
size_t clocks_fitting_size(const uint8_t *records, size_t size, size_t limit);

/* Unpacks the runs in a valid chunk, which has room for STREAM_CHUNK_MAX bytes. Returns false if
 * one makes no sense, or they do not fit. */
bool clocks_unpack(uint8_t *chunk, size_t *size);
