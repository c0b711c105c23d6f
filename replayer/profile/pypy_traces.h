/* How often each of PyPy's loops and bridges was entered, and how often it looped. */
#pragma once

#include "common/symbols/jit_map.h"
#include "replayer/profile/blocks.h"
#include "replayer/replay/replay.h"

/* All zeros is an empty list. */
struct pypy_traces {
	VEC(struct jit_code) codes;
};

/* Copies those that an image's log has, and those that it inherited from before the window. */
void pypy_traces_add(struct pypy_traces *traces, struct replay_view *view);
void pypy_traces_deinit(struct pypy_traces *traces);
