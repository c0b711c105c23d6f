/* Nodes that may still change, in lists that also hold finished ones.
 *
 * An inlined call can gain children until its instance is called again, and a line can gain keys
 * until the next. Any number of calls may come in between, so those are kept as the store keeps an
 * open call's children. */
#pragma once

#include "common/base/map.h"
#include "replayer/calls/store.h"

struct draft {
	struct call call; /* with no detail */
	char *keys;	  /* owned; or NULL */
	struct draft *parent, *previous, *next;
	struct draft *first, *last;   /* of its children that are drafts */
	struct child_stack leading;   /* its finished children before those */
	struct child_stack following; /* its finished siblings, up to the next draft */

	/* For the user of these functions. */
	uint64_t key;
	uint64_t calls_before;
	bool has_calls;
};

/* All zeros but for the store is a new one. */
struct drafts {
	struct node_store *store;
	struct map by_key; /* the drafts that have a key which is not 0 */
	VEC(struct draft *) spare;
	struct store_walk walk;
};

void drafts_deinit(struct drafts *drafts);

/* Adds a draft as the last child of `parent`, which may be NULL. No other may have its key. */
struct draft *drafts_open(struct drafts *drafts, struct draft *parent, uint64_t key);

/* Adds a finished node as the last child. */
void drafts_append(struct drafts *drafts, struct draft *parent, struct child child);

/* Makes a draft its parent's last child. */
void drafts_move_to_end(struct drafts *drafts, struct draft *draft);

/* Gives a parent's last draft all the finished children that lead the parent's list. */
void drafts_adopt_leading(struct drafts *drafts, struct draft *draft);

/* Turns a draft that has a parent into a finished node in its place, repeated so many times. */
void drafts_finish(struct drafts *drafts, struct draft *draft, uint64_t repeat);

/* Finishes a draft that has no parent as that call, or as a list if `call` is NULL. */
node_id drafts_finish_root(struct drafts *drafts, struct draft *draft, const struct call *call);
