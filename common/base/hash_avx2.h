/* XXH3 compiled for AVX2. Only hash.c calls this, on a CPU that has it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t hash_avx2_64(const void *bytes, size_t size, uint64_t seed);
void hash_avx2_128(const void *bytes, size_t size, uint64_t *high, uint64_t *low);

/* `state` is an XXH3_state_t, whose layout does not depend on the vectors. */
void hash_avx2_update(void *state, const void *bytes, size_t size);
