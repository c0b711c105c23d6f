/* The frames of one stack as text for people. */
#pragma once

#include "replayer/formats/stacks/write_stacks.h"

/* Each line comes after a line feed, and the last is left open. */
void write_frames_text(struct output *out, const struct function_table *functions,
		       const named_frames *list);
