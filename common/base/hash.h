/* XXH3, with AVX2 where the CPU has it. It finds accidents, not forgeries. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	HASH_128_BYTES = 16
};

uint64_t hash_64(const void *bytes, size_t size, uint64_t seed);
uint64_t hash_string(const char *text, uint64_t seed);

/* The bytes come in the order in which `xxhsum -H2` prints them. */
void hash_128(const void *bytes, size_t size, uint8_t result[HASH_128_BYTES]);
