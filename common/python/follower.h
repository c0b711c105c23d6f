/* What the replaying runtime needs in order to follow CPython's frames. */
#pragma once

#include "common/python/layouts.h"

enum {
	PYTHON_NESTING_MAX = 16
};

/* For each thread. The supervisor swaps it when threads change. */
struct python_thread {
	uint64_t state;		/* the thread state in use, or 0 outside the interpreter */
	uint64_t frame_negated; /* the last frame seen, ready for a comparison that keeps flags */
	uint64_t switched;	/* greenlet has changed the frame behind our back */
	uint64_t nesting;
	struct {
		uint64_t sp, state;
	} outer[PYTHON_NESTING_MAX]; /* thread states to go back to, and when */
};

/* What translated code needs in order to follow the running frame's instructions. A *position* is
 * the frame's record of its instruction, plus `bias`, and differs between code objects. */
struct python_gate {
	uint64_t field;	   /* where that record is; 0 if the frame is not followed */
	uint64_t bias;	   /* 0 from 3.11, where the record is a pointer */
	uint64_t from, to; /* the positions of its latest move */
};

/* The table at PYTHON_MOVES_AT holds the moves that need no look: `-to`, in the slot that the low
 * 16 bits of this give. */
static inline uint64_t python_move_hash(uint64_t from, uint64_t to)
{
	return from + to * 8;
}

struct python_follower {
	struct python_layout layout;
	struct python_thread thread;
	struct python_gate gate;
};
