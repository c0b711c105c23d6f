/* XXH3, with AVX2 where the CPU has it. */
#include "common/base/hash.h"

#include "common/base/hash_avx2.h"

#include <stdbool.h>
#include <string.h>
#include <sys/platform/x86.h>
#include <xxhash.h>

enum {
	VECTOR_INPUT_MIN = 241 /* XXH3 uses no vectors below this */
};

/* The C library has asked the CPU already, and asking is slow in a virtual machine. */
static bool avx2_helps(size_t size)
{
	return size >= VECTOR_INPUT_MIN && CPU_FEATURE_ACTIVE(AVX2);
}

uint64_t hash_64(const void *bytes, size_t size, uint64_t seed)
{
	return avx2_helps(size) ? hash_avx2_64(bytes, size, seed)
				: XXH3_64bits_withSeed(bytes, size, seed);
}

uint64_t hash_string(const char *text, uint64_t seed)
{
	return hash_64(text, strlen(text), seed);
}

void hash_128(const void *bytes, size_t size, uint8_t result[HASH_128_BYTES])
{
	XXH128_canonical_t canonical;
	XXH128_hash_t hash;

	if (avx2_helps(size))
		hash_avx2_128(bytes, size, &hash.high64, &hash.low64);
	else
		hash = XXH3_128bits(bytes, size);
	XXH128_canonicalFromHash(&canonical, hash);
	memcpy(result, canonical.digest, HASH_128_BYTES);
}
