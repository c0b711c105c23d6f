/* Finds a difference again in the whole tree, where the noise is, as a probe needs it. */
#pragma once

#include "replayer/cause/calls/closeup/probe.h"
#include "replayer/diff/align.h"

enum {
	LOCATION_PATHS_MAX = 64
};

struct location {
	struct probe_position gap; /* the last point at which the two runs agree on their calls */
	VEC(char *) paths;	   /* the first that the differing calls used with success */
};

/* False for the program's exit, and for a thread that only one tree has. */
bool locate_difference(struct location locations[SIDES], struct view views[SIDES],
		       const struct difference *difference);
void location_deinit(struct location *location);
