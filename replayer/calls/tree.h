/* A whole tree: its threads, and what is known of the run. */
#pragma once

#include "common/base/alloc.h"
#include "common/trace/manifest.h"
#include "replayer/calls/store.h"

enum {
	TREE_FORMAT = 1
};

/* How far a thread had got at a tick of its image. A *step* is a call's beginning or its end. */
struct milestone {
	uint64_t ticks;
	uint64_t opened, steps; /* so far, with repeats counted */
};

struct tree_thread {
	char *id;
	char *started; /* "exec", "thread" or "fork" */
	VEC(char *) command;
	node_id calls;	  /* a list */
	uint64_t omitted; /* calls that an option cut off with their roots */

	/* Only if they were asked for: see builder_mark_milestones. */
	uint32_t image;
	VEC(struct milestone) milestones;
};

struct tree_module {
	char *name, *path, *hash, *names;
	bool main; /* it is the executable of a program that ran */
};

/* It owns its strings, and borrows the store and the table, which two trees may share. */
struct tree {
	struct function_table *functions;
	struct node_store *store;
	VEC(char *) command;
	VEC(struct tree_thread) threads;
	char *trace;	 /* the id of the trace that it came from, or NULL */
	char *directory; /* where the program started, or NULL */
	VEC(struct tree_module) modules;
	struct json_object *select; /* the options that cut it; NULL for none */
	VEC(char *) folded;	    /* the modules whose own functions are folded away */
	VEC(char *)
	line_texts; /* by function_id: the source of a line, or NULL; it may end early */
	struct program_exit exit;
	bool complete;
	bool is_for_reading_lines; /* as text, it leaves out the inside of libraries */
};

void tree_thread_deinit(struct tree_thread *thread);
void tree_deinit(struct tree *tree);

/* The id by which a tree names its trace. Moving or copying the trace keeps it. The caller frees
 * it. */
char *tree_trace_id(const struct manifest *manifest);
