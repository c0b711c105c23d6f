/* Pairs the items of two lists in order: lines with lines, or functions with functions. */
#pragma once

#include "replayer/diff/sides.h"

#include <stddef.h>
#include <stdint.h>

enum {
	TRAIT_WORDS = 4,
	LIKENESS_MAX = 100,
};

#define NO_PARTNER UINT32_MAX

/* What is known of an item's contents. All zeros is an empty one. */
struct sketch {
	uint64_t hash;		      /* of all its traits, in any order */
	uint64_t traits[TRAIT_WORDS]; /* a bit for each */
	uint32_t size;		      /* how many there are */
};

void sketch_add(struct sketch *sketch, uint64_t trait);

/* From 0 to LIKENESS_MAX. */
unsigned sketch_likeness(const struct sketch *a, const struct sketch *b);

struct match_item {
	const struct sketch *sketch;
	int64_t number;	  /* such as a line's: neighbours tend to move by the same amount */
	uint32_t partner; /* the result: an index in the other list, or NO_PARTNER */
};

struct match_list {
	struct match_item *items;
	size_t count;
};

/* `shift` is how much higher B's numbers are expected to be at the start. The time that it takes is
 * in proportion to the lists' lengths. */
void match_lists(const struct match_list lists[SIDES], int64_t shift);
