/* Reading numbers from untrusted bytes. A read past the end gives 0 and marks the cursor failed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	uint64_t address; /* where the byte at `at` is loaded */
	bool failed;
};

/* Steps over `size` bytes and returns them, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor->at;

	if (!bytes || size > cursor->left) {
		cursor->failed = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	cursor->address += size;
	return bytes;
}

/* Copies a structure out, since the file need not have aligned it. */
static inline bool cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);

	if (bytes)
		memcpy(to, bytes, size);
	return bytes != NULL;
}

/* A little-endian number of 1 to 8 bytes. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	cursor_copy(cursor, &value, size);
	return value;
}

/* Likewise, sign-extended. */
static inline uint64_t cursor_signed(struct cursor *cursor, size_t size)
{
	uint64_t sign = 1UL << (size * 8 - 1);

	return (cursor_unsigned(cursor, size) ^ sign) - sign;
}

/* An unsigned LEB128 number. It steps over a signed one just as well. */
static inline uint64_t cursor_leb(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cursor_unsigned(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor->failed = true;
	return 0;
}
