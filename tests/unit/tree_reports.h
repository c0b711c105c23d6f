/* For the tests and the fuzzer of the tree reader. */
#pragma once

#include "replayer/cause/calls/report.h"

/* Writes the reports on two trees, as JSON and as text, and aborts unless they agree. Returns
 * whether the trees differ. */
bool report_both_ways(struct tree trees[SIDES]);
