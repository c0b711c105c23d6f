/* Streams give back what was written, or say where they stop being trustworthy. */
#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/trace/folder.h"
#include "common/trace/stream.h"
#include "tests/unit/trace_fixture.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#define PATH "trace/streams/0"

enum {
	HEADER_BYTES = 24,
	SAMPLE_CHUNKS = 3,
	MANY_WRITERS = 3000,
	TOO_MUCH = STREAM_CHUNK_MAX + 1
};

enum {
	PLAIN = 1,
	ZSTD,
	END
};

static uint8_t buffer[STREAM_CHUNK_MAX];

static const char *const sample[SAMPLE_CHUNKS] = {
	"first",
	"again again again again again again again again again again again again",
	"third",
};

/* Writes the sample chunks, and notes where each begins, and where the end mark does. */
static void write_sample(int trace, uint64_t starts[SAMPLE_CHUNKS + 1])
{
	struct stream_writer *writer = stream_create(trace, 0);

	for (size_t i = 0; i < SAMPLE_CHUNKS; i++) {
		starts[i] = stream_position(writer);
		assert_int_equal(stream_write(writer, sample[i], strlen(sample[i]) + 1), 0);
	}
	starts[SAMPLE_CHUNKS] = stream_position(writer);
	assert_int_equal(stream_finish(writer), 0);
}

/* The stream must give so many of the sample's chunks, and then keep giving this answer. */
static void assert_reads(int trace, uint32_t image, size_t chunks, enum stream_status last)
{
	struct stream_reader *reader = stream_open(trace, image);
	size_t size;

	for (size_t i = 0; i < chunks; i++) {
		assert_int_equal(stream_read(reader, buffer, &size), STREAM_CHUNK);
		assert_int_equal(size, strlen(sample[i]) + 1);
		assert_string_equal(buffer, sample[i]);
	}
	assert_int_equal(stream_read(reader, buffer, &size), last);
	assert_int_equal(stream_read(reader, buffer, &size), last);
	assert_int_equal(size, 0);
	stream_close(reader);
}

static size_t chunks_before(const uint64_t starts[SAMPLE_CHUNKS + 1], size_t offset)
{
	size_t chunks = 0;

	while (chunks < SAMPLE_CHUNKS && starts[chunks + 1] <= offset)
		chunks++;
	return chunks;
}

static void chunks_of_all_sizes_come_back(void **state)
{
	(void)state;
	static const size_t sizes[] = { 0, 1, 17, KIB(128) - 1, KIB(128), STREAM_CHUNK_MAX };
	AUTO_CLOSE int trace = trace_folder_create("trace");
	AUTO_FREE uint8_t *random = noise(STREAM_CHUNK_MAX, 1);
	AUTO_FREE uint8_t *zeros = xcalloc(STREAM_CHUNK_MAX, 1);
	struct stream_writer *writer = stream_create(trace, 0);
	size_t random_total = 0;
	size_t size;

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		assert_int_equal(stream_write(writer, random, sizes[i]), 0);
		assert_int_equal(stream_write(writer, zeros, sizes[i]), 0);
		random_total += sizes[i];
	}
	assert_int_equal(stream_finish(writer), 0);
	assert_in_range(status_of(PATH).st_size, random_total, random_total + KIB(1));

	struct stream_reader *reader = stream_open(trace, 0);

	for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
		assert_int_equal(stream_read(reader, buffer, &size), STREAM_CHUNK);
		assert_int_equal(size, sizes[i / 2]);
		assert_memory_equal(buffer, i % 2 ? zeros : random, size);
	}
	assert_int_equal(stream_read(reader, buffer, &size), STREAM_END);
	stream_close(reader);
}

static void any_changed_byte_is_damage_and_any_cut_is_a_cut(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	uint64_t starts[SAMPLE_CHUNKS + 1];
	size_t size;

	write_sample(trace, starts);
	assert_reads(trace, 0, SAMPLE_CHUNKS, STREAM_END);

	AUTO_FREE char *good = get_bytes(PATH, &size);

	for (size_t at = 0; at < size; at++) {
		put_bytes(PATH, good, size);
		flip_bit(PATH, at);
		assert_reads(trace, 0, chunks_before(starts, at), STREAM_DAMAGED);
		put_bytes(PATH, good, at);
		assert_reads(trace, 0, chunks_before(starts, at), STREAM_CUT);
	}
	put_bytes(PATH, good, size + 1);
	assert_reads(trace, 0, SAMPLE_CHUNKS, STREAM_DAMAGED);
}

static void a_chunk_is_bound_to_its_stream_and_place(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	uint64_t starts[SAMPLE_CHUNKS + 1];
	size_t size;

	write_sample(trace, starts);

	AUTO_FREE char *bytes = get_bytes(PATH, &size);

	put_bytes("trace/streams/1", bytes, size);
	assert_reads(trace, 1, 0, STREAM_DAMAGED);
	memmove(bytes + starts[1], bytes + starts[2], size - starts[2]);
	put_bytes(PATH, bytes, size - (starts[2] - starts[1]));
	assert_reads(trace, 0, 1, STREAM_DAMAGED);
}

static void reading_can_start_after_a_damaged_chunk(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	uint64_t starts[SAMPLE_CHUNKS + 1];
	size_t size;

	write_sample(trace, starts);
	flip_bit(PATH, HEADER_BYTES);

	struct stream_reader *reader = stream_open(trace, 0);

	assert_int_equal(stream_skip(reader, &size), STREAM_DAMAGED);
	stream_seek(reader, starts[1]);
	assert_int_equal(stream_read(reader, buffer, &size), STREAM_CHUNK);
	assert_string_equal(buffer, sample[1]);
	assert_int_equal(stream_tell(reader), starts[2]);
	stream_seek(reader, starts[1] + 1);
	assert_int_equal(stream_read(reader, buffer, &size), STREAM_DAMAGED);
	stream_seek(reader, UINT64_MAX);
	assert_int_equal(stream_read(reader, buffer, &size), STREAM_DAMAGED);
	stream_close(reader);
}

/* Writes a first chunk with right checksums, from the description in docs/trace-format.md. */
static void put_chunk(uint32_t kind, uint32_t size, const void *body, size_t body_size)
{
	AUTO_FREE uint32_t *chunk = xmalloc(HEADER_BYTES + body_size);
	const uint64_t place[] = { 0, 0 };
	uint64_t checksum = XXH3_64bits(body, body_size);

	memcpy(chunk, &checksum, sizeof checksum);
	chunk[2] = kind;
	chunk[3] = size;
	chunk[4] = (uint32_t)body_size;
	chunk[5] = (uint32_t)XXH3_64bits_withSeed(chunk, 20, XXH3_64bits(place, sizeof place));
	memcpy(chunk + 6, body, body_size);
	put_bytes(PATH, chunk, HEADER_BYTES + body_size);
}

static void false_lengths_are_refused_despite_right_checksums(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	AUTO_FREE uint8_t *zeros = xcalloc(TOO_MUCH, 1);
	uint8_t large[512];
	uint8_t small[512];
	size_t large_size = ZSTD_compress(large, sizeof large, zeros, TOO_MUCH, 1);
	size_t small_size = ZSTD_compress(small, sizeof small, zeros, 100, 1);
	const struct {
		uint32_t kind, size;
		const void *body;
		size_t body_size;
	} cases[] = {
		{ PLAIN, TOO_MUCH, zeros, TOO_MUCH },
		{ PLAIN, 10, zeros, 5 },
		{ ZSTD, 10, zeros, TOO_MUCH },
		{ ZSTD, TOO_MUCH, large, large_size },
		{ ZSTD, STREAM_CHUNK_MAX, large, large_size },
		{ ZSTD, 101, small, small_size },
		{ ZSTD, 100, zeros, 20 },
		{ END, 1, zeros, 0 },
		{ END + 1, 0, zeros, 0 },
	};

	put_chunk(PLAIN, sizeof "first", "first", sizeof "first");
	assert_reads(trace, 0, 1, STREAM_CUT);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		put_chunk(cases[i].kind, cases[i].size, cases[i].body, cases[i].body_size);
		assert_reads(trace, 0, 0, STREAM_DAMAGED);
	}
}

static void writers_hold_no_descriptors(void **state)
{
	(void)state;
	static struct stream_writer *writers[MANY_WRITERS];
	AUTO_CLOSE int trace = trace_folder_create("trace");
	size_t descriptors = count_entries("/proc/self/fd");

	for (uint32_t i = 0; i < MANY_WRITERS; i++)
		writers[i] = stream_create(trace, i);
	for (size_t chunk = 0; chunk < SAMPLE_CHUNKS; chunk++)
		for (size_t i = 0; i < MANY_WRITERS; i++)
			assert_int_equal(
				stream_write(writers[i], sample[chunk], strlen(sample[chunk]) + 1),
				0);
	assert_int_equal(count_entries("/proc/self/fd"), descriptors);
	for (uint32_t i = 0; i < MANY_WRITERS; i++) {
		stream_abandon(writers[i]);
		assert_reads(trace, i, SAMPLE_CHUNKS, STREAM_CUT);
	}
}

static void no_chunk_follows_one_that_failed(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	AUTO_FREE uint8_t *random = noise(KIB(8), 1);
	struct stream_writer *writer = stream_create(trace, 0);
	struct rlimit before;

	assert_int_equal(stream_write(writer, "first", sizeof "first"), 0);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ KIB(4), before.rlim_max });

	int error = stream_write(writer, random, KIB(8));

	setrlimit(RLIMIT_FSIZE, &before);
	assert_int_equal(error, -EFBIG);
	assert_int_equal(stream_write(writer, "later", sizeof "later"), -EFBIG);
	assert_int_equal(stream_finish(writer), -EFBIG);
	assert_reads(trace, 0, 1, STREAM_CUT);
}

static void only_a_regular_file_is_a_stream(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");

	assert_null(stream_open(trace, 0));
	assert_int_equal(errno, ENOENT);
	mkfifo(PATH, 0600);
	assert_null(stream_open(trace, 0));
	assert_int_equal(errno, EBADMSG);
	assert_null(stream_create(trace, 0));
	assert_int_equal(errno, EEXIST);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(chunks_of_all_sizes_come_back),
		scratch_test(any_changed_byte_is_damage_and_any_cut_is_a_cut),
		scratch_test(a_chunk_is_bound_to_its_stream_and_place),
		scratch_test(reading_can_start_after_a_damaged_chunk),
		scratch_test(false_lengths_are_refused_despite_right_checksums),
		scratch_test(writers_hold_no_descriptors),
		scratch_test(no_chunk_follows_one_that_failed),
		scratch_test(only_a_regular_file_is_a_stream),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
