/* Turns runs of readings of clocks into the records of their system calls. */
#include "common/trace/clocks.h"

#include "common/base/alloc.h"
#include "common/base/cursor.h"
#include "common/trace/stream.h"

#include <sys/syscall.h>

static size_t unpacked_span(const struct record *record)
{
	return record_span(record) +
	       (record->kind == RECORD_CLOCKS ? record->detail * (size_t)CLOCK_UNPACKED_MAX : 0);
}

size_t clocks_fitting_size(const uint8_t *records, size_t size, size_t limit)
{
	size_t at = 0;

	for (size_t unpacked = 0; at < size;) {
		const struct record *record = (const void *)(records + at);

		unpacked += unpacked_span(record);
		if (at && unpacked > limit)
			break;
		at += MAX(record_span(record), sizeof *record);
	}
	return MIN(at, size);
}

/* No less than the chunk's size once its runs are unpacked. */
static size_t unpacked_size(const uint8_t *chunk, size_t size)
{
	size_t total = 0;

	for (size_t at = 0; at < size; at += record_span((const void *)(chunk + at)))
		total += unpacked_span((const void *)(chunk + at));
	return total;
}

/* Nearly all numbers have one byte or two, and which of those cannot be predicted. */
static inline uint64_t read_number(struct cursor *cursor)
{
	if (UNLIKELY(cursor->left < 2 || (cursor->at[0] & cursor->at[1]) >> LEB_BITS))
		return cursor_leb(cursor);

	const uint64_t first = cursor->at[0], more = first >> LEB_BITS;
	const uint64_t value = first + ((((uint64_t)cursor->at[1] - 1) << LEB_BITS) & -more);

	cursor->at += 1 + more;
	cursor->left -= 1 + more;
	return value;
}

static inline void read_changes(struct cursor *cursor, struct clock_reading *reading)
{
	const uint64_t changed = read_number(cursor);

	cursor->failed |= changed >> CLOCK_WORDS;
#pragma GCC unroll 8
	for (unsigned i = 0; i < CLOCK_WORDS; i++) {
		const uint64_t folded = changed >> i & 1 ? read_number(cursor) : 0;

		reading->words[i] += folded >> 1 ^ -(folded & 1);
	}
}

static uint8_t *put_time(uint8_t *to, uint64_t address, const uint64_t *words, size_t size)
{
	struct record_write *write = (void *)to;

	*write = (struct record_write){ { (uint32_t)(sizeof *write + size), RECORD_WRITE, 0 },
					address };
	memcpy(write->bytes, &words[CLOCK_SECONDS], sizeof *words);
	memcpy(write->bytes + sizeof *words, &words[CLOCK_FRACTION], sizeof *words);
	return write->bytes + size;
}

/* Returns the end of the records, or NULL if the call reads no clock. */
static uint8_t *put_call(uint8_t *to, const uint64_t *words)
{
	const uint64_t call = words[CLOCK_CALL];
	const uint64_t address =
		call == SYS_clock_gettime ? words[CLOCK_SECOND_ARG] : words[CLOCK_FIRST_ARG];
	struct record_syscall *point = (void *)to;

	if (call != SYS_clock_gettime && call != SYS_gettimeofday && call != SYS_time)
		return NULL;
	/* Filling in the whole at once would start with a `rep stos`, which takes as long as the
	 * rest. */
	point->point = (struct record_point){ { sizeof *point, RECORD_SYSCALL, POINT_SYSCALL },
					      words[CLOCK_TICKS],
					      words[CLOCK_PC],
					      NO_DIGEST };
	point->number = call;
	point->args[0] = words[CLOCK_FIRST_ARG];
	point->args[1] = words[CLOCK_SECOND_ARG];
	point->args[2] = point->args[3] = point->args[4] = point->args[5] = 0;
	to += sizeof *point;
	if (address)
		to = put_time(to, address, words, (call == SYS_time ? 1 : 2) * sizeof *words);

	struct record_value *result = (void *)to;

	*result = (struct record_value){ { sizeof *result, RECORD_RESULT, 0 },
					 call == SYS_time ? words[CLOCK_SECONDS] : 0 };
	return to + sizeof *result;
}

static uint8_t *unpack_run(uint8_t *to, const struct record *run)
{
	struct cursor cursor = { (const uint8_t *)(run + 1), .left = run->size - sizeof *run };
	struct clock_reading reading = { 0 };

	for (unsigned i = 0; to && i < run->detail; i++) {
		read_changes(&cursor, &reading);
		to = put_call(to, reading.words);
	}
	return cursor.failed || cursor.left ? NULL : to;
}

bool clocks_unpack(uint8_t *chunk, size_t *size)
{
	const size_t most = unpacked_size(chunk, *size);

	if (most == *size || most > STREAM_CHUNK_MAX)
		return most == *size;

	AUTO_FREE uint8_t *packed = xmemdup(chunk, *size);
	uint8_t *to = chunk;

	for (size_t at = 0; to && at < *size;) {
		const struct record *record = (const void *)(packed + at);

		to = record->kind == RECORD_CLOCKS ? unpack_run(to, record)
						   : mempcpy(to, record, record_span(record));
		at += record_span(record);
	}
	*size = to ? (size_t)(to - chunk) : 0;
	return to;
}
