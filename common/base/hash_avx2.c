/* XXH3 compiled for AVX2, from xxhash's header. The library's archive has only SSE2: its own
 * choice of vectors at run time exists only in some builds of the shared library. */
#include "common/base/hash_avx2.h"

#include <immintrin.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#define XXH_INLINE_ALL
#define XXH_VECTOR 2 /* XXH_AVX2, which the header has yet to define */
#include <xxhash.h>

uint64_t hash_avx2_64(const void *bytes, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes, size, seed);
}

void hash_avx2_128(const void *bytes, size_t size, uint64_t *high, uint64_t *low)
{
	XXH128_hash_t hash = XXH3_128bits(bytes, size);

	*high = hash.high64;
	*low = hash.low64;
}

void hash_avx2_update(void *state, const void *bytes, size_t size)
{
	XXH3_128bits_update(state, bytes, size);
}

#ifdef __clang__
#pragma clang attribute pop
#endif
