/* Checks the shape of every record before anything acts on it. A trace may be a stranger's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether a chunk consists of well-formed records. */
bool chunk_is_valid(const uint8_t *chunk, size_t size);
