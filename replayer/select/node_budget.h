/* Shares a number of nodes among siblings that need more. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct claim {
	uint64_t position; /* among its siblings */
	uint64_t wanted, granted;
};

/* Grants `room` nodes in all, or what is wanted if that is less. Each claim gets one first, while
 * they last. Half of the rest is shared equally, so that small calls stay whole, and half by size,
 * so that the bulk of the run gets the most detail. */
void share_out(struct claim *claims, size_t count, uint64_t room);

enum {
	SIZE_CLASSES = 64 /* by powers of two */
};

/* Picks the largest of a long list in two passes, with no memory of its members. Among those of
 * like size it takes the first and the last. All zeros is a new one. */
struct shortlist {
	uint64_t counts[SIZE_CLASSES];
	unsigned border;      /* larger classes are taken whole, and smaller ones not at all */
	uint64_t quota, seen; /* of that class */
};

/* The first pass. A size is at least 1. */
void shortlist_count(struct shortlist *list, uint64_t size);
void shortlist_limit(struct shortlist *list, uint64_t most);

/* The second pass: whether the next member is picked. */
bool shortlist_takes(struct shortlist *list, uint64_t size);
