/* Replays a trace into a whole tree, a count for each function or stacks, or for a listener. */
#pragma once

#include "replayer/build/builder.h"

#define TREE_STORE_BUDGET MIB(256)

struct tree_source {
	const char *trace;
	struct replay_window window;
	unsigned jobs;	/* how many processes may replay at once; 0 to suit the machine */
	bool internals; /* keep the C functions of a Python interpreter */
	bool values;	/* give calls their "args" and "ret" */
};

/* Fills a tree that has only its store and its table so far. Ends the program with a message if
 * the trace cannot be opened. */
enum replay_status tree_from_trace(struct tree *tree, const struct tree_source *source);

/* The same with no store. `*counts`, which the caller frees, is indexed by function_id. */
enum replay_status counts_from_trace(struct function_table *functions,
				     const struct tree_source *source, uint64_t **counts);

/* Tells one listener the calls of the default tree, and replays no further once it has left.
 * Returns what listener_hears_preorder would say at the end. */
bool listen_to_trace(struct listener *listener, const char *trace);

struct stack_request {
	const char *trace;
	struct function_table *functions; /* gains the frames' */
	uint64_t checkpoint;
	bool at_checkpoint; /* and not at the end of each process */
	bool internals;
};

struct named_stack {
	char *thread;
	function_list frames; /* as stack_namer_describe gives them */
	enum stack_trust trust;
};

typedef VEC(struct named_stack) named_stacks;

/* Fills an empty list, in the order of the threads' ids. Ends the program with a message if the
 * trace cannot be opened or replayed. */
enum replay_status stacks_from_trace(const struct stack_request *request, named_stacks *stacks);
void named_stacks_free(named_stacks *stacks);
