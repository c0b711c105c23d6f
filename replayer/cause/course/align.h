/* Pairs what two runs did directly within one call. */
#pragma once

#include "common/base/alloc.h"
#include "replayer/diff/sides.h"

#include <stdbool.h>
#include <stdint.h>

/* An event, as much of it as aligning needs. */
struct item {
	uint32_t symbol, hash;
};

struct item_list {
	const struct item *items;
	uint32_t count;
	bool is_whole; /* the call came to its end */
};

/* Items that are paired one to one, and have equal symbols. */
struct stretch {
	uint32_t at[SIDES], length;
};

typedef VEC(struct stretch) stretch_list;

/* In order, and never next to each other on both sides. The caller frees the list. */
stretch_list align_items(const struct item_list lists[SIDES]);

/* The rest is what this folder's aligner uses. */

/* anchors.c: pairs of items that begin sequences which each list has once, as many as keep their
 * order. Each has a length of 1. */
stretch_list anchors_find(const struct item_list lists[SIDES]);

/* rejoin.c: where two lists agree again. */
struct rejoiner *rejoiner_create(const struct item_list lists[SIDES]);
void rejoiner_destroy(struct rejoiner *rejoiner);

/* Moves `at`, where the symbols differ, on to where the runs are together again, before `end`.
 * `has_parted` says that the items just before were paired. False if there is no such place. */
bool rejoiner_find(struct rejoiner *rejoiner, uint32_t at[SIDES], const uint32_t end[SIDES],
		   bool has_parted);
