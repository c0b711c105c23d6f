/* Follows one call of a native function through its spots, and tells which lines it arrives at and
 * which inlined calls it begins. It needs nothing but the spots, in the order in which they ran.
 *
 * Control arrives at a line as the first of a call's body, from another line of the same call, or
 * by jumping back. An inlined call is a call of its own: coming back from it is no arrival. */
#pragma once

#include "common/symbols/spots.h"

struct step {
	enum step_kind {
		STEP_ARRIVES, /* at the line `at`, in the latest call of `inlined` */
		STEP_BEGINS,  /* a new call of `inlined`, in the latest call of its parent */
	} kind;
	const struct inlined *inlined; /* NULL for the function itself */
	struct position at;
};

typedef VEC(struct step) step_list;

/* The latest call of the function, or of one of its instances. */
struct followed_call {
	uint64_t number, parent_number; /* the calls of a follower count from 1 */
	bool has_spoken;		/* a statement has run in it */
	struct position line;
	struct span since_arrival; /* from the lowest spot that the line has passed to its latest */
	uint64_t latest_pass;
};

/* All zeros is a call that has not begun to run. */
struct follower {
	/* The innermost inlined call that has the latest spot's instruction, or NULL. The real
	 * calls up to the next spot are made by it. */
	const struct inlined *current;

	/* The rest is for arrivals.c. */
	const struct inlined *running; /* it had the latest instruction, whether begun or not */
	const struct inlined *speaker; /* it had the latest statement */
	uint64_t passes, calls, latest_address;
	struct followed_call own;
	VEC(struct followed_call) inlined;
	struct map index_of; /* from an instance to an index in `inlined`, plus 1 */
	struct map run_by;   /* from a piece to the number of the latest call that ran it */
};

void follower_deinit(struct follower *follower);

/* Passes a spot, just before its instruction runs. `steps` is emptied, and gets what happens. */
void follower_pass(struct follower *follower, const struct spot *spot, step_list *steps);

/* For a call that began unseen, and is in a callee that will return to this address. `steps` gets
 * the inlined calls that are under way. */
void follower_resume(struct follower *follower, struct module *module, uint64_t return_address,
		     step_list *steps);

/* Whether a step arrives at a line that is given as to module_find_line. */
bool step_arrives_at(const struct step *step, const char *file, uint32_t line);
