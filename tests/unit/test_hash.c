/* Hashes must not depend on the CPU, so they are compared with those of the plain library. */
#include "common/base/alloc.h"
#include "common/base/hash.h"
#include "tests/unit/trace_fixture.h"

#include <xxhash.h>

enum {
	LARGEST = 300000,
	ALIGNMENTS = 33
};

static void every_size_and_alignment_agrees_with_the_library(void **state)
{
	(void)state;
	AUTO_FREE uint8_t *bytes = noise(LARGEST + ALIGNMENTS, 1);

	for (size_t size = 0; size <= LARGEST; size += size < 2200 ? 1 : size / 3) {
		const uint8_t *start = bytes + size % ALIGNMENTS;
		uint8_t result[HASH_128_BYTES];
		XXH128_canonical_t expected;

		XXH128_canonicalFromHash(&expected, XXH3_128bits(start, size));
		hash_128(start, size, result);
		assert_memory_equal(result, expected.digest, sizeof result);
		assert_int_equal(hash_64(start, size, 0), XXH3_64bits(start, size));
		assert_int_equal(hash_64(start, size, 7), XXH3_64bits_withSeed(start, size, 7));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_size_and_alignment_agrees_with_the_library),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
