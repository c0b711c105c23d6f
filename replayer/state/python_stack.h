/* A thread's Python frames, and which native frame evaluates each. */
#pragma once

#include "replayer/state/native_stack.h"
#include "replayer/state/python_process.h"

struct python_stack_frame {
	uint64_t address;
	uint64_t code; /* 0 if the frame is hidden */
	size_t native; /* the index of the native frame that it lies on */
};

/* The thread has entered an interpreter, or gone from one into another. */
struct python_entry {
	uint64_t state; /* the thread state that it uses there */
	uint64_t slot;	/* of the evaluation that began there */
};

struct python_stack {
	/* Innermost first. From 3.11, each evaluation's last is hidden, and stands for the frame
	 * that was current before. Those beyond the native frames are given to the last. */
	VEC(struct python_stack_frame) frames;
	VEC(struct python_entry) entries; /* innermost first; none outside the interpreter */
	uint64_t current;		  /* the frame of the first one's state */
};

/* The caller frees the lists. */
struct python_stack python_stack_read(const struct python_process *python,
				      const struct native_stack *native,
				      const struct guest_regs *regs, uint64_t fs_base);
