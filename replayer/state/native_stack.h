/* A thread's native frames, from its registers and the unwind tables. */
#pragma once

#include "common/translate/space.h"
#include "replayer/state/peek.h"

struct native_frame {
	uint64_t pc;	/* within the instruction that it is at: for a caller, the call */
	uint64_t sp;	/* it has the stack from here to its slot */
	uint64_t slot;	/* where its return address lies; 0 in the outermost frame */
	uint64_t after; /* that address */
	bool is_signal; /* no call, but the context that the kernel saved for a handler */
};

typedef VEC(struct native_frame) native_stack;

/* Innermost first, and never empty. It ends early at code that cannot be unwound. The caller frees
 * the list. */
native_stack native_unwind(struct peek *peek, const struct code_space *space,
			   const struct guest_regs *regs);
