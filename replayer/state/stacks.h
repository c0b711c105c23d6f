/* The stacks of a stopped image: each thread's native frames, and the Python frames on them. */
#pragma once

#include "replayer/replay/replay.h"
#include "replayer/state/python_stack.h"

/* What the threads of an image share. It must not outlast the stop. */
struct stack_reader {
	const struct code_space *space;
	struct peek peek;
	struct unwinder *unwinder;
	struct python_process python; /* its `interpreter` is NULL if the image has none */
};

/* Never NULL. */
struct stack_reader *stack_reader_open(const struct replay_view *view);

/* Takes NULL too. */
void stack_reader_close(struct stack_reader *reader);

struct thread_stack {
	struct native_stack native;
	struct python_stack python;
};

/* Reads the thread that has these registers, which replay_view_threads gives. `seen` is NULL, or
 * the calls that a replay saw it make, for where unwinding fails: see builder_seen_stack. */
struct thread_stack stack_read(struct stack_reader *reader, const struct guest_regs *regs,
			       uint64_t fs_base, const struct native_stack *seen);
void thread_stack_deinit(struct thread_stack *stack);
