/* A thread's native frames, from its registers and the unwind tables. */
#pragma once

#include "replayer/state/unwinder.h"

/* The general registers of a frame, in DWARF's order. */
struct frame_registers {
	uint64_t values[GPR_COUNT];
	uint32_t known; /* a bit for each */
};

enum {
	ALL_REGISTERS = (1 << GPR_COUNT) - 1,
	/* Those that a call keeps: rbx, rbp, rsp, and r12 to r15. */
	KEPT_REGISTERS = 1 << 3 | 1 << UNWINDER_FP | 1 << UNWINDER_SP | 0xf << 12,
};

struct frame_registers frame_registers_of(const struct guest_regs *regs);

/* The register that has a number below GPR_COUNT in DWARF. */
enum gpr frame_register_gpr(unsigned number);

struct native_frame {
	uint64_t pc;	/* within the instruction that it is at: for a caller, the call */
	uint64_t sp;	/* it has the stack from here to its slot */
	uint64_t slot;	/* where its return address lies; 0 in the outermost frame */
	uint64_t after; /* that address */
	bool is_signal; /* no call, but the context that the kernel saved for a handler */
	struct frame_registers registers; /* none is known unless unwinding found the frame */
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
