/* Where the replaying runtime keeps threads that are not running, so that it can change between
 * them with no stop. The supervisor takes a thread back from there when it needs its state. */
#pragma once

#include "common/runtime/control.h"

enum {
	BERTHS = 256
};

struct berth {
	uint32_t serial;     /* 0 while it is free */
	uint32_t stopped_at; /* enum point_kind */
	struct guest_regs regs;
	uint64_t fs_base, gs_base;
	struct event_look call_point;
	struct python_thread python;
	_Alignas(64) uint8_t xstate[PARKED_XSTATE_SIZE];
};

_Static_assert(BERTHS_AT + BERTHS * sizeof(struct berth) <= CONTROL_AT + REPLAY_CONTROL_SIZE,
	       "layout.h");

/* The only one that the thread may use, as an offset in the region. */
static inline uint64_t berth_at(uint64_t serial)
{
	return BERTHS_AT + serial % BERTHS * sizeof(struct berth);
}
