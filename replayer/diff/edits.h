/* Aligns two lists of keys, such as the hashes of lines, as diff(1) does. */
#pragma once

#include "common/base/alloc.h"
#include "replayer/diff/sides.h"

#include <stdint.h>

/* Items that one list has in the place of the other's. Either count may be 0. */
struct edit {
	size_t start[SIDES], count[SIDES];
};

typedef VEC(struct edit) edit_list;

/* The first `most` edits, in order. They change the fewest items possible, unless that is more than
 * about a thousand. The caller frees the list. */
edit_list edits_find(const uint64_t *const keys[SIDES], const size_t counts[SIDES], size_t most);
