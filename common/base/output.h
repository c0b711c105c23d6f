/* Buffered text for a descriptor, which can repeat what it wrote lately. */
#pragma once

#include "common/base/macros.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define OUTPUT_BATCH KIB(64) /* written at a time */
#define OUTPUT_RING KIB(512) /* kept for output_again */

struct output {
	char *ring;
	uint64_t position;   /* how many bytes there have been */
	const char *warning; /* or NULL; printed once, when `warn_at` bytes have gone out */
	uint64_t warn_at;
	bool to_file;
	int fd;
	int error; /* the first failure, as a negative errno; nothing is written after it */
};

void output_init(struct output *out, int fd);

/* Writes what is left and frees the buffer. Returns 0 or a negative errno. */
int output_finish(struct output *out);

void output_across_batches(struct output *out, const char *bytes, size_t size);

static inline void output_bytes(struct output *out, const char *bytes, size_t size)
{
	if (UNLIKELY(out->position % OUTPUT_BATCH + size >= OUTPUT_BATCH)) {
		output_across_batches(out, bytes, size);
		return;
	}
	memcpy(out->ring + out->position % OUTPUT_RING, bytes, size);
	out->position += size;
}

static inline void output_text(struct output *out, const char *text)
{
	output_bytes(out, text, strlen(text));
}

void output_number(struct output *out, uint64_t number);

/* Writes `before`, and then a user's text made safe for a terminal. Neither, if that is NULL. */
void output_escaped(struct output *out, const char *before, const char *text);

/* Writes again the bytes that began at an earlier position. False if they are no longer held. */
bool output_again(struct output *out, uint64_t start, uint64_t size);
