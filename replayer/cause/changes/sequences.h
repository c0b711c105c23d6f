/* Aligns two lists of texts, as diff(1) does with lines. */
#pragma once

#include "common/base/alloc.h"
#include "replayer/diff/sides.h"

#include <stdbool.h>
#include <stdint.h>

struct snippet {
	const char *bytes;
	size_t size;
};

typedef VEC(struct snippet) snippet_list;

/* Items of A that stand where B has others. One count may be 0. */
struct hunk {
	size_t start[SIDES], count[SIDES];
};

typedef VEC(struct hunk) hunk_list;

/* In order. The cost is linear, so where very much differs they may be larger than they need be. */
hunk_list sequences_align(const snippet_list lists[SIDES]);

/* Splits a hunk into ones with at most an item on each side, and pairs those that are most alike.
 */
hunk_list sequences_split(const snippet_list lists[SIDES], struct hunk hunk);
