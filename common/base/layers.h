/* Ranges that are laid over each other in order: finds which was on top at a place and a time. */
#pragma once

#include "common/base/alloc.h"

#include <stdbool.h>
#include <stdint.h>

#define NO_LAYER SIZE_MAX

struct layer {
	uint64_t start, end;
};

typedef VEC(uint32_t) layer_numbers;

/* All zeros is an empty one. Ranges are numbered from 0, and all are added before any search. */
struct layers {
	VEC(struct layer) ranges;
	VEC(uint64_t) edges;
	layer_numbers *nodes; /* a segment tree over the gaps between the edges */
};

void layers_add(struct layers *layers, uint64_t start, uint64_t size);
void layers_deinit(struct layers *layers);

/* The highest number below `limit` of a range that holds `place`, or NO_LAYER. Lowers `*size`, if
 * need be, so that the answer for any limit is the same for that many bytes. */
size_t layers_find(struct layers *layers, uint64_t place, size_t limit, uint64_t *size);
