/* The node store: finished calls, with equal subtrees shared, in bounded memory.
 *
 * A tree is built from the leaves up. The finished children of all the open calls of one stack
 * wait in a `struct child_stack`; each open call remembers its `base`, the count when it began. */
#pragma once

#include "common/base/alloc.h"
#include "replayer/tree/functions.h"

#include <stdbool.h>
#include <stdint.h>

typedef uint64_t node_id;

enum call_end {
	END_RETURNED,
	END_UNWOUND,
	END_OPEN,
};

/* What few calls have. The store copies the strings, as valid UTF-8. */
struct call_detail {
	const char *path; /* or NULL */
	bool has_ret, has_data;
	int64_t ret; /* of a system call; from -4095 to -1 it gives "error" too */
	uint64_t data;
	uint64_t omitted;
};

struct call {
	function_id function;
	uint8_t end; /* enum call_end */
	bool tail, inherited;
	const struct call_detail *detail; /* or NULL */
};

struct child {
	node_id node;
	uint64_t repeat;
};

struct child_stack {
	struct child *items;
	size_t count, capacity;
};

struct node_store;

/* Past about `memory_budget` bytes, the store spills to a temporary file. It borrows the table. */
struct node_store *store_create(struct function_table *functions, size_t memory_budget);
void store_destroy(struct node_store *store);

/* Adds a node to the children that start at `base`. An equal neighbour becomes a repeat, and a
 * long list is moved into the store piece by piece, so the stack stays short. */
void store_append(struct node_store *store, struct child_stack *stack, size_t base, node_id node,
		  uint64_t repeat);

/* Makes the node of a call whose children start at `base`, and takes them off the stack. */
node_id store_close(struct node_store *store, struct child_stack *stack, size_t base,
		    const struct call *call);

/* The same for a bare list of calls, such as the roots of a thread. */
node_id store_close_list(struct node_store *store, struct child_stack *stack, size_t base);

/* A node that stands for a list which is not finished yet: the calls of a fiber, which may outlive
 * the call that it hangs under. Readers see the list's calls in its place. */
node_id store_promise(struct node_store *store);
void store_fulfil(struct node_store *store, node_id promise, node_id list);
