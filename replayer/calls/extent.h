/* How large a subtree is. Each node is measured once, and its note says where the result is. */
#pragma once

#include "replayer/calls/spool.h"
#include "replayer/calls/store.h"

struct extent {
	uint64_t nodes;	 /* as written out: a repeat is one */
	uint64_t calls;	 /* with repeats and the omitted, and without the inherited */
	uint64_t levels; /* 1 for a leaf */
};

struct extent_level {
	struct child call;
	struct extent below;
};

struct extents {
	struct node_store *store;
	struct spool spool;
	struct store_walk walk;
	VEC(struct extent_level) open;
};

/* No note of the store may be set yet. */
void extents_init(struct extents *extents, struct node_store *store);
void extents_deinit(struct extents *extents);

/* Of a call, itself included. */
struct extent extent_of_call(struct extents *extents, node_id call);

/* Of the members of a list, or the children of a call. */
struct extent extent_below(struct extents *extents, node_id node);
