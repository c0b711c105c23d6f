/* The traces of two runs, open for questions. A is the good run, and B the bad one. */
#pragma once

#include "common/base/map.h"
#include "replayer/diff/sides.h"
#include "replayer/flow/run.h"
#include "replayer/moments/census.h"

struct run {
	const char *trace;
	struct failure failure; /* of its replay and its timeline */
	struct replay *replay;	/* anyone may move it, and leaves it with no observer */
	census images;
	struct inputs *inputs;
	struct flow_run flow;
};

/* It must not be moved. */
struct pair {
	struct run runs[SIDES];
	struct map twins[SIDES]; /* an image's number to that of its twin, each plus 1 */
};

/* Borrows the names. False if a run's `failure` is set; it is to be closed either way. */
bool pair_open(struct pair *pair, const char *const traces[SIDES]);
void pair_close(struct pair *pair);

/* The message of a run that has failed, or NULL. */
const char *pair_failure(const struct pair *pair);

/* The other run's image that does the same job, or NULL. */
const struct census_image *pair_twin(const struct pair *pair, enum side side, uint32_t image);

/* The other run's id for a thread of that image, or NULL. */
const char *pair_twin_thread(const struct pair *pair, enum side side, uint32_t image,
			     const char *thread);

/* The last part of the path of an image's program, as in "cc1". */
const char *run_program(const struct run *run, uint32_t image);

static inline enum side other_side(enum side side)
{
	return side == SIDE_A ? SIDE_B : SIDE_A;
}
