/* What two traces add to a diff: the branch where the runs parted, and the values around it. */
#pragma once

#include "common/base/output.h"
#include "replayer/cause/calls/locate.h"

#include <stdio.h>

/* All zeros is an empty one. */
struct closeup {
	struct location locations[SIDES];
	struct probe probes[SIDES];
	struct probe_parting parting;
	struct probe_mismatch mismatch;
	bool has_probes, has_parting, has_mismatch;
	bool output_differs; /* known only where the calls are the same */
};

/* Replays both traces up to the first difference, which is NULL if there is none. Does nothing
 * unless both views were made from traces. */
void closeup_take(struct closeup *closeup, struct view views[SIDES],
		  const struct difference *difference);
void closeup_deinit(struct closeup *closeup);

/* Prints paragraphs, each after an empty line, with as many calls as fit in `lines`. */
void closeup_print(FILE *out, const struct closeup *closeup, size_t lines, bool colour);

/* Writes members of a JSON object, each after a comma. */
void closeup_write_json(struct output *out, const struct closeup *closeup);
