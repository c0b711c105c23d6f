/* What two traces add to a diff: the branch where the runs parted, and the values around it. */
#pragma once

#include "common/base/output.h"
#include "replayer/cause/calls/closeup/locate.h"
#include "replayer/cause/calls/comparison.h"

#include <stdio.h>

/* All zeros is an empty one. */
struct closeup {
	struct location locations[SIDES];
	struct probe probes[SIDES];
	struct probe_parting parting;
	struct probe_mismatch mismatch;
	bool has_probes, has_parting, has_mismatch;
	bool output_differs; /* known only where the calls are the same */

	/* From closeup_aim. */
	bool calls_differ, is_located, is_system_result;
	char *thread;
	uint64_t labels[SIDES]; /* of the calls that differ; 0 for none */
	bool is_taken;
};

/* Notes where the first difference is, while the alignment is at it. Replays nothing. */
void closeup_aim(struct closeup *closeup, struct comparison *comparison,
		 const struct difference *difference);

/* Replays both traces up to there. With no difference in the calls, it looks for one in their
 * results, if the output or the exits differ. Does nothing without traces, or a second time. */
void closeup_take(struct closeup *closeup, const struct comparison *comparison);

void closeup_deinit(struct closeup *closeup);

/* Prints the branch and the calls that differ, in at most `lines` indented lines. */
void closeup_print(FILE *out, const struct closeup *closeup, size_t lines, bool colour);

/* Writes members of a JSON object, each after a comma. */
void closeup_write_json(struct output *out, const struct closeup *closeup);
