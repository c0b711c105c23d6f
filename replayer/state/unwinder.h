/* Steps from a frame of a stopped replay to its caller, with libunwind-ptrace. */
#pragma once

#include "common/translate/space.h"
#include "replayer/state/peek.h"

enum {
	/* Registers are in DWARF's order. */
	UNWINDER_FP = 6,
	UNWINDER_SP = 7,
	UNWINDER_PC = 16,
	UNWINDER_REGISTERS,
};

struct unwinder;

/* One serves all the threads of an image. The caller must be tracing the process that `peek` reads,
 * and `peek` must outlive the unwinder. Never NULL. */
struct unwinder *unwinder_open(struct peek *peek, const struct code_space *space);
void unwinder_close(struct unwinder *unwinder);

enum unwind_step {
	STEP_BY_TABLES,
	STEP_BY_FRAME_POINTER, /* a guess, since the code has no tables */
	STEP_OUTERMOST,	       /* the tables say that there is no caller */
	STEP_FAILED,
};

/* Turns a frame's registers into its caller's, with the return address as the pc. In a frame that
 * has called another, the pc must be within the call, and not after it. */
enum unwind_step unwinder_step(struct unwinder *unwinder, uint64_t registers[UNWINDER_REGISTERS]);
