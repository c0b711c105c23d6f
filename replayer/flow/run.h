/* What questions about the values of one run share: its timeline, its inputs and its sources. */
#pragma once

#include "replayer/flow/slice.h"
#include "replayer/state/source_text.h"

struct flow_run {
	struct timeline *timeline;
	const struct inputs *inputs;
	struct source_texts *texts; /* or NULL */
	bool internals;		    /* the lines of libraries and of the interpreter count too */
};
