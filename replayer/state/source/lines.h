/* A source file's bytes, cut into lines that can be shown. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/map.h"

/* All zeros has no lines. */
struct source_lines {
	char *bytes;
	VEC(uint32_t) starts; /* of each line, and then the end of the last */
	struct map shown;     /* by number */
};

/* Copies the bytes, of which there must be less than 4 GiB. Go and Rust end a line only at a line
 * feed, but C and Python also at a carriage return alone: a file that has one has no lines. */
void source_lines_init(struct source_lines *lines, const void *bytes, size_t size);
void source_lines_deinit(struct source_lines *lines);

/* A line, counted from 1, in the form that source_text.h describes; or NULL. */
const char *source_lines_get(struct source_lines *lines, uint64_t number);
