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

/* The same hash, of bytes that come in pieces. Closing frees the stream. */
struct hash_stream *hash_stream_open(void);
void hash_stream_add(struct hash_stream *stream, const void *bytes, size_t size);
void hash_stream_close(struct hash_stream *stream, uint8_t result[HASH_128_BYTES]);
