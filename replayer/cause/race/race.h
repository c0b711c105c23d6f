/* The order of threads or processes as a cause: what they did, in the order that failed. */
#pragma once

#include "replayer/cause/step.h"
#include "replayer/cause/symptom/symptom.h"

struct race {
	VEC(char *) threads; /* the ids of those that take part */
	char *title;	     /* "the order of threads 1.1 and 1.2 on counter" */
	char *orders[SIDES]; /* "1.1 reads, 1.2 writes, 1.1 writes"; A's may be NULL */
	step_list steps;     /* up to the symptom's own line */
	bool is_traced;	     /* the symptom's data leads to it; else it is only likely */
};

/* Whether B has threads or processes whose order could matter. It replays nothing. */
bool race_is_possible(const struct pair *pair);

/* False if it finds none. It is to be freed either way. */
bool race_find(struct pair *pair, const struct symptom *symptom, struct race *race);
void race_deinit(struct race *race);
