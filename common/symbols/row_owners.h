/* Which inlined instance each statement of gcc's belongs to.
 *
 * gcc keeps the statements in the source's order, however it moves their instructions. So one
 * address may end an inlined call, start a line of the caller and begin the next inlined call. The
 * line table does not say whose each row is, but its place in the source does. */
#pragma once

#include "common/symbols/spots.h"

/* It is for the rows of one address, in order. */
struct row_owners {
	const struct inlined_tree *tree;
	struct position definition; /* of the function itself */
	uint64_t address;
	VEC(struct row_owner) candidates;
	const struct inlined *latest; /* the owner of the row before, or of the code above */
	uint32_t entries;	      /* so far */
};

/* `owners` starts as zeros but for `tree` and `definition`, and may be used for many addresses. */
void row_owners_begin(struct row_owners *owners, uint64_t address);
void row_owners_deinit(struct row_owners *owners);

/* `view` counts the rows before it at the address, statements or not. */
struct spot_row row_owners_place(struct row_owners *owners, struct position at, uint32_t view);

/* Lists the instances whose stated entry is the address, at or before a view, and has had no row:
 * returns the next, or NULL. */
const struct inlined *row_owners_next_unentered(struct row_owners *owners, uint32_t view);
