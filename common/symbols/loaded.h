/* A file's segments as the loader leaves them with no bias, for searches that read every word. */
#pragma once

#include "common/base/cursor.h"

struct pointers;

enum {
	LOADED_SEGMENTS_MAX = 16 /* linkers write a handful; any more are left out */
};

struct loaded_segment {
	uint64_t start, size;
	const uint8_t *bytes;
	uint8_t *copy; /* the same as `bytes` if a relocation changed them, or else NULL */
	bool writable, code;
};

struct loaded {
	struct loaded_segment segments[LOADED_SEGMENTS_MAX];
	size_t count;
};

/* A pointer into another file becomes 0. */
void loaded_init(struct loaded *loaded, struct pointers *pointers);
void loaded_deinit(struct loaded *loaded);

/* The segment that holds an address, or NULL. No segment holds the null pointer. */
static inline const struct loaded_segment *loaded_segment_at(const struct loaded *loaded,
							     uint64_t address)
{
	for (size_t i = 0; address && i < loaded->count; i++)
		if (address - loaded->segments[i].start < loaded->segments[i].size)
			return &loaded->segments[i];
	return NULL;
}

/* The bytes from an address to the end of its segment; none if no segment holds it. */
static inline struct cursor loaded_at(const struct loaded *loaded, uint64_t address)
{
	const struct loaded_segment *segment = loaded_segment_at(loaded, address);

	if (!segment)
		return (struct cursor){ .address = address };
	return (struct cursor){ .at = segment->bytes + (address - segment->start),
				.left = segment->size - (address - segment->start),
				.address = address };
}

/* The 8 bytes at an address, or 0 unless the file has them all. */
static inline uint64_t loaded_word(const struct loaded *loaded, uint64_t address)
{
	struct cursor bytes = loaded_at(loaded, address);

	return cursor_unsigned(&bytes, sizeof(uint64_t));
}

static inline bool loaded_is_code(const struct loaded *loaded, uint64_t address)
{
	const struct loaded_segment *segment = loaded_segment_at(loaded, address);

	return segment && segment->code;
}
