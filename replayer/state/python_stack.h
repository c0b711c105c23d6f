/* A thread's Python frames, and which native frame evaluates each. */
#pragma once

#include "replayer/state/native_stack.h"
#include "replayer/state/python_process.h"

struct python_stack_frame {
	uint64_t address;
	uint64_t code; /* 0 if the frame is hidden */
	size_t native; /* the index of the native frame that it lies on */
};

struct python_stack {
	/* Innermost first. From 3.11, each evaluation's last is hidden, and stands for the frame
	 * that was current before. Those beyond the native frames are given to the last. */
	VEC(struct python_stack_frame) frames;
	uint64_t state, current; /* the thread state and its frame; 0 outside the interpreter */
	uint64_t outermost_slot; /* of the first evaluation */
};

/* The caller frees the frames. */
struct python_stack python_stack_read(const struct python_process *python,
				      const native_stack *native, const struct guest_regs *regs,
				      uint64_t fs_base);
