/* What the files of this folder offer each other. */
#pragma once

#include "replayer/build/stacks/named_stacks.h"

/* frame_keys.c */

/* Where a frame lies. At most one of `native` and `python` is set: a function that has left by a
 * tail call has neither. */
struct frame_source {
	const struct stack_request *request;
	struct stack_reader *reader;
	const struct guest_regs *regs; /* of the stack's innermost frame */
	uint64_t fs_base;
	const struct native_stack *stack;
	const struct native_frame *native; /* one of the stack's */
	const struct python_stack_frame *python;
};

/* What `keys` of a named_frame holds. The caller owns it. */
struct json_object *frame_keys(const struct frame_source *frame);

/* namer.c */

/* Names and folds the stacks of one stopped image as in a tree. It must not outlast `reader`. */
struct stack_namer *stack_namer_create(const struct stack_request *request,
				       struct replay_view *view, struct stack_reader *reader);
void stack_namer_destroy(struct stack_namer *namer);

/* Names a stack that was read from these registers. One that folding would leave empty keeps its
 * internals. The caller frees the list. */
named_frames stack_namer_describe(struct stack_namer *namer, const struct thread_stack *stack,
				  const struct guest_regs *regs, uint64_t fs_base);
void named_frames_free(named_frames *frames);

/* seen.c */

/* The native frames of a thread that has these registers, from the calls that the builder has
 * followed. `view` is one that it observes, and is stopped. Returns false if it cannot tell; else
 * the caller frees the frames. */
bool builder_seen_stack(struct replay_view *view, const char *thread, const struct guest_regs *regs,
			struct native_stack *seen);
