/* XXH3, with AVX2 where the CPU has it. */
#include "common/base/hash.h"

#include "common/base/diag.h"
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

static void spell(XXH128_hash_t hash, uint8_t result[HASH_128_BYTES])
{
	XXH128_canonical_t canonical;

	XXH128_canonicalFromHash(&canonical, hash);
	memcpy(result, canonical.digest, HASH_128_BYTES);
}

void hash_128(const void *bytes, size_t size, uint8_t result[HASH_128_BYTES])
{
	XXH128_hash_t hash;

	if (avx2_helps(size))
		hash_avx2_128(bytes, size, &hash.high64, &hash.low64);
	else
		hash = XXH3_128bits(bytes, size);
	spell(hash, result);
}

struct hash_stream *hash_stream_open(void)
{
	XXH3_state_t *state = XXH3_createState();

	if (!state)
		diag_fail("out of memory");
	XXH3_128bits_reset(state);
	return (struct hash_stream *)state;
}

void hash_stream_add(struct hash_stream *stream, const void *bytes, size_t size)
{
	if (avx2_helps(size))
		hash_avx2_update(stream, bytes, size);
	else
		XXH3_128bits_update((XXH3_state_t *)stream, bytes, size);
}

void hash_stream_close(struct hash_stream *stream, uint8_t result[HASH_128_BYTES])
{
	spell(XXH3_128bits_digest((XXH3_state_t *)stream), result);
	XXH3_freeState((XXH3_state_t *)stream);
}
