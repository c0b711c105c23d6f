/* A table of descriptors, holding the path that each was opened with. Threads may share one. */
#pragma once

#include <stdint.h>

struct descriptors;

struct descriptors *descriptors_create(void);
struct descriptors *descriptors_copy(const struct descriptors *table);
struct descriptors *descriptors_share(struct descriptors *table);
void descriptors_release(struct descriptors *table);

/* NULL if it is not known. The string holds until the descriptor is next set. */
const char *descriptors_get(const struct descriptors *table, uint64_t fd);

/* Copies the path. NULL closes the descriptor. */
void descriptors_set(struct descriptors *table, uint64_t fd, const char *path);
void descriptors_close_range(struct descriptors *table, uint32_t first, uint32_t last);
