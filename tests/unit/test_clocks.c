/* Runs of readings of clocks: what they unpack to, and that damage is refused. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/trace/clocks.h"
#include "common/trace/validate.h"

static _Alignas(RECORD_ALIGNMENT) uint8_t chunk[STREAM_CHUNK_MAX];

static const struct clock_reading readings[] = {
	{ { 70, 999999999, 1700000000, 1, 0x7ffffffde000, SYS_clock_gettime, 0x7ffff7e00000 } },
	{ { 70, 3, 1700000001, 1, 0x7ffffffde000, SYS_clock_gettime, 0x7ffff7e00000 } },
	{ { 200, 64, 12, 0x404000, 0, SYS_gettimeofday, 0x401000 } },
	{ { UINT64_MAX, 0, 13, 0, UINT64_MAX / 2, SYS_time, 0x401000 } },
};

static size_t pack(const struct clock_reading *items, size_t count)
{
	struct clock_reading last = { 0 };
	struct record *run = (void *)chunk;
	uint8_t *end = chunk + sizeof *run;

	for (size_t i = 0; i < count; i++)
		end = clock_pack(end, &last, &items[i]);
	*run = (struct record){ (uint32_t)(end - chunk), RECORD_CLOCKS, (uint16_t)count };
	return record_span(run);
}

static const void *next(size_t *at, enum record_kind kind)
{
	const struct record *record = (const void *)(chunk + *at);

	assert_int_equal(record->kind, kind);
	*at += record_span(record);
	return record;
}

static void each_reading_becomes_its_call(void **state)
{
	size_t size = pack(readings, COUNT_OF(readings)), at = 0;

	(void)state;
	assert_true(chunk_is_valid(chunk, size) && clocks_unpack(chunk, &size));
	assert_true(chunk_is_valid(chunk, size));
	for (size_t i = 0; i < COUNT_OF(readings); i++) {
		const uint64_t *words = readings[i].words;
		const struct record_syscall *call = next(&at, RECORD_SYSCALL);
		const bool is_time = words[CLOCK_CALL] == SYS_time;

		assert_int_equal(call->point.ticks, words[CLOCK_TICKS]);
		assert_int_equal(call->point.pc, words[CLOCK_PC]);
		assert_int_equal(call->number, words[CLOCK_CALL]);
		assert_memory_equal(call->args, &words[CLOCK_FIRST_ARG], 2 * sizeof *words);
		if (!is_time) {
			const struct record_write *write = next(&at, RECORD_WRITE);
			const uint64_t time[] = { words[CLOCK_SECONDS], words[CLOCK_FRACTION] };

			assert_int_equal(write->address, i < 2 ? 0x7ffffffde000 : 0x404000);
			assert_memory_equal(write->bytes, time, sizeof time);
		}

		const struct record_value *result = next(&at, RECORD_RESULT);

		assert_int_equal(result->value, is_time ? 13 : 0);
	}
	assert_int_equal(at, size);
}

static void a_wrong_count_or_call_is_refused(void **state)
{
	const uint16_t counts[] = { 3, 5, UINT16_MAX };
	struct clock_reading other = readings[0];
	size_t size;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		size = pack(readings, COUNT_OF(readings));
		((struct record *)chunk)->detail = counts[i];
		assert_false(clocks_unpack(chunk, &size));
	}
	other.words[CLOCK_CALL] = SYS_read;
	size = pack(&other, 1);
	assert_false(clocks_unpack(chunk, &size));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(each_reading_becomes_its_call),
					    cmocka_unit_test(a_wrong_count_or_call_is_refused) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
