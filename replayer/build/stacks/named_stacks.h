/* Replays a trace into stacks whose frames are named and folded as in a tree. */
#pragma once

#include "replayer/calls/functions.h"
#include "replayer/state/source_text.h"
#include "replayer/state/stacks.h"

struct json_object;

struct stack_request {
	const char *trace;
	struct function_table *functions; /* gains the frames' */
	struct source_texts *texts;	  /* NULL if frames need no `texts` */
	uint64_t checkpoint;
	bool at_checkpoint; /* and not at the end of each process */
	bool internals;
	bool values; /* give frames their variables */
};

struct named_frame {
	function_id function;	  /* its `src` is the line that the call has come to */
	struct json_object *keys; /* an object with the frame's other keys in JSON, or NULL */

	/* NULL, or an array with the source text of its line, and then of each inlined call's
	 * `called_at`. Lines that are not the user's own, or cannot be found, are null. */
	struct json_object *texts;
};

typedef VEC(struct named_frame) named_frames; /* innermost first */

struct named_stack {
	char *thread;
	named_frames frames;
	enum stack_trust trust;
};

typedef VEC(struct named_stack) named_stacks;

/* Fills an empty list, in the order of the threads' ids. Ends the program with a message if the
 * trace cannot be opened or replayed. */
enum replay_status stacks_from_trace(const struct stack_request *request, named_stacks *stacks);
void named_stacks_free(named_stacks *stacks);
