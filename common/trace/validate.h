/* Checks the shape of every record before anything acts on it. A trace may be a stranger's. */
#pragma once

#include "common/trace/stream.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether a chunk consists of well-formed records. */
bool chunk_is_valid(const uint8_t *chunk, size_t size);

/* As stream_read, for a stream of records. It checks them, and unpacks their runs of clocks. */
enum stream_status chunk_read(struct stream_reader *reader, uint8_t *chunk, size_t *size);
