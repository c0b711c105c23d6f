/* What a function's instructions do with its frame, and where they jump.
 *
 * DWARF gives a variable in the frame one location for its whole scope, though the slot holds
 * garbage until the code has filled it. Only the code tells when that is. */
#pragma once

#include "common/symbols/variables/frame_rules.h"

/* A place in the frame. */
struct slot {
	unsigned
		base; /* DWARF_RBP or DWARF_RSP; or DWARF_NO_REGISTER for the CFA, where possible */
	int64_t offset;
};

struct frame_use {
	enum use_kind {
		USE_STORE,
		USE_ADDRESS, /* it takes the slot's address, or stores at an index from there */
		USE_CALL,
		USE_JUMP,
		USE_BRANCH,
		USE_EXIT, /* it returns, or jumps to a place that it does not state */
	} kind;
	uint64_t address, next; /* of the instruction, and of the one after it */
	struct slot slot;
	uint8_t size;	 /* of a store */
	uint8_t source;	 /* the register whose low bytes it stores, or DWARF_NO_REGISTER */
	uint64_t target; /* of a jump or a branch */
};

typedef VEC(struct frame_use) frame_uses;

/* Adds those of a run of code, in order. */
void frame_uses_read(frame_uses *uses, struct catalog *catalog, struct span code);

/* The slot at a register plus an offset, where these rules hold. */
static inline struct slot slot_at(const struct frame_rules *rules, unsigned base, int64_t offset)
{
	if (rules->base != base)
		return (struct slot){ base, offset };
	return (struct slot){ DWARF_NO_REGISTER,
			      (int64_t)((uint64_t)offset - (uint64_t)rules->offset) };
}
