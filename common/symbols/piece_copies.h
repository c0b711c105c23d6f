/* Finds the pieces of an inlined instance that are copies of each other, as unrolling or rotating a
 * loop makes them. They go through the same positions in the source, and more than one. */
#pragma once

#include "common/symbols/inlined.h"

/* Start as zeros, add the position of each instruction by address, and then finish. */
struct piece_copies {
	struct map by_piece; /* to an index in `courses`, plus 1 */
	VEC(struct piece_course) courses;
};

/* `innermost` is the instance that has the instruction, or NULL. */
void piece_copies_add(struct piece_copies *copies, const struct inlined *innermost,
		      uint64_t address, struct position at);

/* Sets `original` in the pieces, and frees the rest. */
void piece_copies_finish(struct piece_copies *copies);
