/* A file's text as UTF-8, a buffer at a time, whether it was saved as UTF-8 or as UTF-16. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum source_encoding {
	ENCODING_UNKNOWN,
	ENCODING_UTF8,
	ENCODING_UTF16_LITTLE,
	ENCODING_UTF16_BIG,
};

struct source {
	const char *at, *end; /* the text that is not consumed yet */
	const char *start;    /* of the buffer's text */
	uint64_t offset;      /* in the file, of `start` */
	int fd;
	int error; /* the errno of a read that failed */
	bool ended;
	enum source_encoding encoding;
	const char *compressor; /* the program whose output the file begins like, or NULL */
	unsigned char *raw;
	size_t raw_count; /* bytes of `raw` that wait for the rest of their character */
	char *decoded;
};

/* It borrows the descriptor, which need not be seekable. */
void source_init(struct source *source, int fd);
void source_deinit(struct source *source);

/* Replaces the buffer's text with the next. False at the end of the file, or after an error. */
bool source_refill(struct source *source);

/* The offset of `at` in the file. */
uint64_t source_offset(const struct source *source);

static inline bool utf16_is_high(uint32_t unit)
{
	return unit >= 0xd800 && unit < 0xdc00;
}

static inline bool utf16_is_low(uint32_t unit)
{
	return unit >= 0xdc00 && unit < 0xe000;
}

static inline uint32_t utf16_join(uint32_t high, uint32_t low)
{
	return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}
