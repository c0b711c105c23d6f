/* A line on the way from a cause to its symptom, with what each run had there. */
#pragma once

#include "replayer/diff/sides.h"
#include "replayer/flow/scene.h"

/* It owns its strings, which may be NULL. */
struct step {
	struct flow_site site;
	enum side side; /* whose `site` and `moment` they are: B's, unless only A came there */
	struct moment moment;
	char *name;	     /* of the value */
	char *values[SIDES]; /* "'de'", "taken", "AssertionError", "reads 1" */
	char *called_at; /* "file:line" of the user's own call that it is in, where that helps */
	bool is_alone;	 /* only that run came there */
	bool is_in_library;
	bool is_parting; /* the runs went different ways from here */
};

/* Oldest first. */
typedef VEC(struct step) step_list;

void step_deinit(struct step *step);
void step_list_free(step_list *steps);
