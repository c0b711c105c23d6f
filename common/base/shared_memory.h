/* Memory that the supervisor shares with traced processes. */
#pragma once

#include "common/base/failure.h"

#include <stddef.h>
#include <stdint.h>

struct shared_memory {
	int fd;
	uint8_t *view; /* the supervisor's mapping */
	size_t size;
};

/* Makes zeroed memory that costs nothing until it is touched. After a failure it has no view. */
bool shared_memory_init(struct shared_memory *memory, size_t size, struct failure *failure);
void shared_memory_deinit(struct shared_memory *memory);

/* Closes the descriptor, once no further process needs to map the memory. */
void shared_memory_seal(struct shared_memory *memory);

/* Zeroes a range and gives its pages back. */
void shared_memory_discard(const struct shared_memory *memory, size_t offset, size_t size);

/* Quicker than copying to the view, if the pages are untouched. */
void shared_memory_write(const struct shared_memory *memory, size_t offset, const void *bytes,
			 size_t size);

/* Asks for them for a range that is still zero, and aligned to them. */
void shared_memory_use_huge_pages(const struct shared_memory *memory, size_t offset, size_t size);
