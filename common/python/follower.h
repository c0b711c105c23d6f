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

struct python_follower {
	struct python_layout layout;
	struct python_thread thread;
};
