/* What the files of this folder offer each other. */
#pragma once

#include "replayer/build/stacks/named_stacks.h"
#include "replayer/state/suspended/suspended.h"

/* frame_keys.c */

/* Where a frame lies. At most one of `native` and `python` is set: a function that has left by a
 * tail call has neither. */
struct frame_source {
	const struct stack_request *request;
	struct stack_reader *reader;
	const struct guest_regs *regs; /* of the stack's innermost frame; NULL if it is suspended */
	uint64_t fs_base;
	const struct native_stack *stack;
	const struct native_frame *native; /* one of the stack's */
	const struct python_stack_frame *python;
	struct replay_view *view;
	const char *thread; /* its name, unless it is suspended */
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
				  const char *thread, const struct guest_regs *regs,
				  uint64_t fs_base);

/* The same for frames that lie on no native stack. */
named_frames stack_namer_describe_python(struct stack_namer *namer,
					 const struct python_stack *stack);
void named_frames_free(named_frames *frames);

/* seen.c */

/* The native frames of a thread that has these registers, from the calls that the builder has
 * followed. `view` is one that it observes, and is stopped. Returns false if it cannot tell; else
 * the caller frees the frames. */
bool builder_seen_stack(struct replay_view *view, const char *thread, const struct guest_regs *regs,
			struct native_stack *seen);

/* Likewise adds the image's suspended fibers. `is_from_start` says that the builder has seen the
 * whole run. */
void builder_seen_fibers(struct replay_view *view, struct stack_reader *reader, bool is_from_start,
			 suspended_stacks *fibers);

/* image_notes.c: what the records say of an image and its threads. */

struct image_notes {
	char *process;
	struct json_object *command;
	struct map threads; /* by serial */
	struct thread_note *running;
};

/* The arguments are as for an observer's `begin`. */
void image_notes_init(struct image_notes *notes, const struct image_notes *parent,
		      const struct record_spawn *spawn);
void image_notes_deinit(struct image_notes *notes);
void image_notes_add(struct image_notes *notes, const struct record *record);

/* The name of the system call that a thread is blocked in, or NULL. */
const char *image_notes_syscall(const struct image_notes *notes, const char *thread);

/* image_reading.c: the stacks of one stopped image. */

struct image_reading {
	const struct stack_request *request;
	struct replay_view *view;
	struct stack_reader *reader; /* NULL until it is needed */
	struct stack_namer *namer;
	struct in_use in_use;
	bool is_from_start; /* no later replay could know more of a stack */
};

/* To be called before the image goes on. The reading can then be used for another. */
void image_reading_finish(struct image_reading *reading);

/* Adds a thread that has these registers. */
void image_reading_add_thread(struct image_reading *reading, const struct image_notes *notes,
			      struct stack_report *report, const char *name,
			      const struct guest_regs *regs, uint64_t fs_base);

/* Comes after the last of the image's threads. It leaves out fibers, but sets that thread's
 * `lacks_fibers` if there may be any. */
void image_reading_add_suspended(struct image_reading *reading, struct stack_report *report);

/* The next two are for an image that a builder has followed. */

void image_reading_correct(struct image_reading *reading, struct named_stack *thread,
			   const struct guest_regs *regs, uint64_t fs_base);
void image_reading_add_fibers(struct image_reading *reading, struct named_stack *thread,
			      named_stacks *suspended);

/* report.c */

void stack_report_sort(struct stack_report *report);

/* Does nothing if `thread` is NULL, or is not in the report. */
void stack_report_put_first(struct stack_report *report, const char *thread);

/* forks.c */

/* Lists the forked processes that have no checkpoint, and neither ran another program nor exited
 * with 0: returns the checkpoint from which the next is reached, or NULL. `seen` has the images to
 * pass over. `*position` starts as 0. */
const struct manifest_checkpoint *forks_next(int trace_fd, const struct manifest *manifest,
					     const struct map *seen, uint32_t *position);
