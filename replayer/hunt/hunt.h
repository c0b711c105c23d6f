/* Records a program until one run has passed and one has failed, and then makes the two alike. */
#pragma once

#include "replayer/hunt/attempt.h"

struct hunt_plan {
	struct quarry quarry;
	uint64_t runs, jobs;
	uint64_t first_seed;
};

enum hunt_result {
	HUNT_FOUND_PAIR,
	HUNT_FOUND_NO_PAIR,
	HUNT_TROUBLE,
	HUNT_INTERRUPTED,
};

/* Keeps its runs in the folder, and says on standard error how it went. With HUNT_INTERRUPTED,
 * `signal` is the one that asked it to end. No process of a run is left in any case. */
enum hunt_result hunt_run(const struct hunt_plan *plan, struct hunt_folder *folder, int *signal);
