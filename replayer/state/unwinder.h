/* Steps from a frame of a stopped replay to its caller, with libunwind-ptrace. */
#pragma once

#include "common/tracee/tracee.h"
#include "common/translate/space.h"

enum {
	/* Registers are in DWARF's order. */
	UNWINDER_SP = 7,
	UNWINDER_PC = 16,
	UNWINDER_REGISTERS,
};

struct unwinder;

/* The caller must be tracing `tracee`, a thread of the space, which must stay stopped until the
 * unwinder is closed. Never NULL. */
struct unwinder *unwinder_open(const struct tracee *tracee, const struct code_space *space);
void unwinder_close(struct unwinder *unwinder);

/* Goes to the frame that has these registers, and is about to run the instruction at its pc. */
void unwinder_start(struct unwinder *unwinder, const uint64_t registers[UNWINDER_REGISTERS]);

/* Goes to the caller, and gives its return address and stack pointer. Returns false if there is
 * none, or if it cannot be found. */
bool unwinder_step(struct unwinder *unwinder, uint64_t *pc, uint64_t *sp);
