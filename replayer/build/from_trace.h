/* Replays a trace into a whole tree or a count for each function, or for a listener. */
#pragma once

#include "replayer/build/builder.h"

#define TREE_STORE_BUDGET MIB(256)

struct tree_source {
	const char *trace;
	struct replay_window window;
	unsigned jobs;	 /* how many processes may replay at once; 0 to suit the machine */
	bool internals;	 /* keep the C functions of a Python interpreter */
	bool values;	 /* give calls their "args" and "ret" */
	bool lines;	 /* add a leaf for each arrival at a line */
	bool inlined;	 /* add the calls that were inlined */
	bool milestones; /* give its threads those; not with values, lines or inlined calls */
	bool line_texts; /* give the tree the source of its lines */

	/* Unless its `includes` is NULL, those three are needed only under these calls. */
	struct function_choice roots;
};

/* Fills a tree that has only its store and its table so far. Ends the program with a message if
 * the trace cannot be opened. */
enum replay_status tree_from_trace(struct tree *tree, const struct tree_source *source);

/* The same with no store, and so with no lines or inlined calls. `*counts`, which the caller frees,
 * is indexed by function_id. */
enum replay_status counts_from_trace(struct function_table *functions,
				     const struct tree_source *source, uint64_t **counts);

/* Tells one listener the calls of the default tree, and replays no further once it has left.
 * `near` may be NULL, or is for builder_listen_near. Returns false if that lost its place. */
bool listen_to_trace(struct listener *listener, const char *trace, const struct near_steps *near);
