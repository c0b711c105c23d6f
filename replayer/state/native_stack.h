/* A thread's native frames, from its registers and the unwind tables. */
#pragma once

#include "replayer/state/unwinder.h"

struct native_frame {
	uint64_t pc;	/* within the instruction that it is at: for a caller, the call */
	uint64_t sp;	/* it has the stack from here to its slot */
	uint64_t slot;	/* where its return address lies; 0 in the outermost frame */
	uint64_t after; /* that address */
	bool is_signal; /* no call, but the context that the kernel saved for a handler */
};

/* From the least to the most. */
enum stack_trust {
	STACK_SHORT,   /* its outermost frame has callers that are not known */
	STACK_GUESSED, /* it reaches the thread's start, but through code that has no tables */
	STACK_SURE,
};

struct native_stack {
	VEC(struct native_frame) frames; /* innermost first, and never empty */
	enum stack_trust trust;
};

/* `unwinder` is open on the same `peek` and `space`. The caller frees the frames. */
struct native_stack native_unwind(struct unwinder *unwinder, struct peek *peek,
				  const struct code_space *space, const struct guest_regs *regs);

/* Corrects an unwound stack with the calls that a replay saw the thread make. Those are short if
 * the replay began after the outer ones. */
void native_correct(struct native_stack *stack, const struct native_stack *seen);
