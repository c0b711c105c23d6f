/* The node store: finished calls, with equal subtrees shared, in bounded memory.
 *
 * A tree is built from the leaves up. The finished children of all the open calls of one stack
 * wait in a `struct child_stack`; each open call remembers its `base`, the count when it began. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "replayer/calls/functions.h"
#include "replayer/calls/store_ids.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	STORE_PATH_MAX = 16384, /* a longer path is cut to this many bytes */
	STORE_VALUES_MAX = 4096,
	STORE_ERRNO_MAX = 4095,
};

enum call_end {
	END_RETURNED,
	END_UNWOUND,
	END_OPEN,
};

/* What few calls have. The store copies the strings, as valid UTF-8. */
struct call_detail {
	const char *path; /* or NULL */
	bool has_ret, has_data;
	bool is_fresh; /* a system call made its path anew, and for its owner alone */
	int64_t ret;   /* of a system call; from -4095 to -1 it gives "error" too */
	uint64_t data;
	uint64_t omitted;
	const char *values; /* "args" and "ret" as JSON keys, each after a comma; or NULL */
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

/* Past about `memory_budget` bytes, the store spills to a temporary file. */
struct node_store *store_create(size_t memory_budget);
void store_destroy(struct node_store *store);

/* Adds a node to the children that start at `base`. An equal neighbour becomes a repeat, and a
 * long list is moved into the store piece by piece, so the stack stays short. */
static inline void store_append(struct node_store *store, struct child_stack *stack, size_t base,
				node_id node, uint64_t repeat);

/* Makes the node of a call whose children start at `base`, and takes them off the stack. */
static inline node_id store_close(struct node_store *store, struct child_stack *stack, size_t base,
				  const struct call *call);

/* The same for a bare list of calls, such as the roots of a thread. */
node_id store_close_list(struct node_store *store, struct child_stack *stack, size_t base);

/* A node that stands for a list which is not finished yet: the calls of a fiber, which may outlive
 * the call that it hangs under. Readers see the list's calls instead of it. */
node_id store_promise(struct node_store *store);
void store_fulfil(struct node_store *store, node_id promise, node_id list);

/* Reading. Nothing that these functions give depends on the memory budget. */

/* Whether two nodes have the same content, all the way down. A promise equals only itself. */
bool store_equal(struct node_store *store, node_id a, node_id b);

/* The call that a node stands for. Its detail lives until the next store_call. */
struct call store_call(struct node_store *store, node_id node);

/* How many calls a node holds, itself included and repeats counted; at most UINT64_MAX. Calls
 * behind a promise are not counted. */
uint64_t store_weight(struct node_store *store, node_id node);

/* Whether a call has no children. */
bool store_is_leaf(struct node_store *store, node_id node);

/* False for a plain leaf, which takes no room in the store and so cannot have a note. */
static inline bool store_takes_note(node_id node)
{
	return node_has_record(node);
}

/* One word beside each node, for a reader's own use. It starts as 0, and is no part of content. */
uint64_t store_note(struct node_store *store, node_id node);
void store_set_note(struct node_store *store, node_id node, uint64_t note);

struct walk_level {
	node_id node;
	uint64_t rounds; /* how many more times its children are due */
	uint32_t next;
	bool entered; /* by store_walk_enter, not as a piece of a list */
};

/* A position in the children of several nested calls. All zeros is a new one; vec_free frees it. */
struct store_walk {
	struct walk_level *items;
	size_t count, capacity;
};

/* Goes down to the children of a call, or the members of a list. */
void store_walk_enter(struct store_walk *walk, node_id node);

/* The same, to go through them `rounds` times, which is at least 1. */
void store_walk_repeat(struct store_walk *walk, node_id node, uint64_t rounds);

/* The index of the level that entered the innermost call. */
size_t store_walk_parent(const struct store_walk *walk);

/* Gives the next child, which is always a call. After the last, returns false and goes back up. */
bool store_walk_next(struct node_store *store, struct store_walk *walk, struct child *child);

/* The same, but a piece of a long list is given whole, to be entered like a call. */
bool store_walk_next_member(struct node_store *store, struct store_walk *walk, struct child *child);

static inline bool node_is_call(node_id node)
{
	return node_form(node) == FORM_LEAF || node_form(node) == FORM_CALL;
}

/* The errno of a system call that failed, or else 0. */
static inline int call_error(const struct call *call)
{
	const struct call_detail *detail = call->detail;

	if (!detail || !detail->has_ret || detail->ret >= 0 || detail->ret < -STORE_ERRNO_MAX)
		return 0;
	return (int)-detail->ret;
}

/* Arithmetic on numbers of calls, which stops at UINT64_MAX. */
static inline uint64_t count_add(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t count_times(uint64_t a, uint64_t b)
{
	uint64_t product;

	return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* The rest is store_close and store_append, which run for every call, and the parts of them that
 * are not worth having inline. */

node_id store_make_call(struct node_store *store, struct child_stack *stack, size_t base,
			function_id function, unsigned marks);
node_id store_make_detailed(struct node_store *store, struct child_stack *stack, size_t base,
			    function_id function, unsigned marks, const struct call_detail *detail);
void store_append_slowly(struct node_store *store, struct child_stack *stack, size_t base,
			 struct child child);

static inline node_id store_close(struct node_store *store, struct child_stack *stack, size_t base,
				  const struct call *call)
{
	unsigned marks = call->end | call->tail * MARK_TAIL | call->inherited * MARK_INHERITED;

	if (UNLIKELY(call->detail))
		return store_make_detailed(store, stack, base, call->function, marks, call->detail);
	if (stack->count == base)
		return node_of_leaf(call->function, marks);
	return store_make_call(store, stack, base, call->function, marks);
}

/* Whether some of the children that start at `base` have been moved into the store. */
static inline bool store_has_pieces(const struct child_stack *stack, size_t base)
{
	return stack->count > base && node_form(stack->items[base].node) >= FORM_PIECE;
}

/* Pieces are cut like the digits of a counter, so their bounds depend on the list alone, and the
 * larger ones lie deeper in the stack. */
static inline bool store_piece_is_full(const struct child_stack *stack, size_t base, unsigned form)
{
	return stack->count - base >= PIECE_LENGTH &&
	       node_form(stack->items[stack->count - PIECE_LENGTH].node) < form;
}

static inline void store_append(struct node_store *store, struct child_stack *stack, size_t base,
				node_id node, uint64_t repeat)
{
	bool slow = stack->count == stack->capacity;

	if (stack->count > base) {
		struct child *last = vec_last(stack);

		if (last->node == node) {
			last->repeat = count_add(last->repeat, repeat);
			return;
		}
		slow |= node_may_equal(last->node, node) ||
			store_piece_is_full(stack, base, FORM_PIECE);
	}
	if (UNLIKELY(slow))
		store_append_slowly(store, stack, base, (struct child){ node, repeat });
	else
		stack->items[stack->count++] = (struct child){ node, repeat };
}
