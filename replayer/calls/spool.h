/* A growing run of records, of which only a window is in memory.
 *
 * The rest is in an unlinked temporary file, made on first need. It is read and written, never
 * mapped, because mapped pages would count as resident. A failure of that file ends the program
 * with a message. */
#pragma once

#include "common/base/macros.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SPOOL_BLOCK KIB(32) /* no record is larger, and none spans two blocks */

struct spool_slot {
	uint64_t block; /* the number of the block that it holds; 0 for none */
	bool dirty;
};

struct spool {
	char *window; /* a record is at its offset modulo the window's size */
	size_t mask;
	struct spool_slot *slots;
	uint64_t end;
	int fd;
	const char *folder;
};

/* `window_size` is a power of two, and at least SPOOL_BLOCK. */
void spool_init(struct spool *spool, size_t window_size);
void spool_deinit(struct spool *spool);

/* Makes room for a record, and gives its offset, which is never 0. Like spool_at, it returns a
 * pointer that lasts until the next call of any function here. */
void *spool_append(struct spool *spool, size_t size, uint64_t *offset);

/* Like spool_at, for changing the record. */
void *spool_edit(struct spool *spool, uint64_t offset);

/* Use a spool as a stack. All its records must then have one size. */
void spool_push(struct spool *spool, const void *record, size_t size);
void spool_pop(struct spool *spool, void *record, size_t size);

/* Zeroed memory for a window or a table that is reached at random; in huge pages if large. */
void *spool_map(size_t size);
void spool_unmap(void *bytes, size_t size);

void spool_load(struct spool *spool, uint64_t offset);

static inline bool spool_in_memory(const struct spool *spool, uint64_t offset)
{
	return spool->slots[(offset & spool->mask) / SPOOL_BLOCK].block == offset / SPOOL_BLOCK;
}

static inline const void *spool_at(struct spool *spool, uint64_t offset)
{
	if (UNLIKELY(!spool_in_memory(spool, offset)))
		spool_load(spool, offset);
	return spool->window + (offset & spool->mask);
}
