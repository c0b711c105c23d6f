/* The two forms of a diff's report. Each aligns the trees, and returns whether they differ. */
#pragma once

#include "common/base/output.h"
#include "replayer/cause/calls/comparison.h"

/* Lists the first `limit` differences, or all if that is 0. */
bool report_json(struct comparison *comparison, uint64_t limit, struct output *out);

/* Lists `limit` groups of like differences, or if that is 0, as many as fit one screen. */
bool report_text(struct comparison *comparison, uint64_t limit, bool colour, struct output *out);
