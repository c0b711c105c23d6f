/* Replays a trace into stacks whose frames are named and folded as in a tree. */
#pragma once

#include "replayer/calls/functions.h"
#include "replayer/state/source_text.h"
#include "replayer/state/stacks.h"

struct json_object;

enum stack_time {
	STACKS_AT_ENDS, /* of all processes */
	STACKS_AT_CHECKPOINT,
	STACKS_AT_MOMENT,
};

struct stack_request {
	const char *trace;
	struct function_table *functions; /* gains the frames' */
	struct source_texts *texts;	  /* NULL if frames need no `texts` */
	enum stack_time time;
	uint64_t checkpoint;
	struct moment moment;
	uint32_t python_line; /* that the moment is an arrival at, or 0 */
	const char *thread;   /* to come first at a moment, in place of the moment's own; or NULL */
	bool internals;
	bool values; /* give frames their variables */
	bool fibers; /* look for them even where nothing shows that there are any */
};

struct named_frame {
	function_id function;	  /* its `src` is the line that the call has come to */
	struct json_object *keys; /* an object with the frame's other keys in JSON, or NULL */

	/* NULL, or an array with the source text of its line, and then of each inlined call's
	 * `called_at`. Lines that are not the user's own, or cannot be found, are null. */
	struct json_object *texts;
};

typedef VEC(struct named_frame) named_frames; /* innermost first */

enum stack_kind {
	STACK_OF_THREAD,
	STACK_OF_TASK,
	STACK_OF_GREENLET,
	STACK_OF_GOROUTINE,
	STACK_OF_FIBER,
};

struct named_stack {
	enum stack_kind kind;
	char *id;
	char *process; /* the id of its first thread */
	named_frames frames;

	/* Of a thread. */
	struct json_object *command; /* an array of strings */
	const char *syscall;	     /* the one that it is blocked in, or NULL */

	/* Of the others: see struct suspended_stack. */
	char *type, *waits_for;

	/* For the search alone. */
	enum stack_trust trust;
	bool lacks_fibers; /* those of its process are yet to be listed */
};

typedef VEC(struct named_stack) named_stacks;

struct stack_report {
	named_stacks threads;	/* in the order of their ids, but a moment's comes first */
	named_stacks suspended; /* by process, kind and id */
	struct moment moment;	/* the one that was reached, if one was asked for */
};

/* Fills an empty report. Ends the program with a message if the trace cannot be opened or replayed.
 */
enum replay_status stacks_from_trace(const struct stack_request *request,
				     struct stack_report *report);
void stack_report_deinit(struct stack_report *report);

/* "thread", "task" and so on. */
const char *stack_kind_name(enum stack_kind kind);
