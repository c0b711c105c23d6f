/* What went wrong in run B, and why: the findings of a whole diff. docs/diff.md has the method. */
#pragma once

#include "replayer/cause/race/race.h"
#include "replayer/cause/trail/trail.h"

enum evidence {
	EVIDENCE_TRACED,
	EVIDENCE_MATCHED,
	EVIDENCE_GUESSED,
};

/* What a cause is to the first. */
enum standing {
	STANDING_WEAKER,
	STANDING_RIVAL,	 /* it is about as likely */
	STANDING_ON_WAY, /* the first led to it */
};

/* Exactly one of the first three is set. */
struct cause {
	const struct input_change *input;
	const struct code_change *code;
	const struct race *race;
	enum evidence evidence;
	const char *reason; /* why it is suspected, unless it is traced */
	enum standing standing;
};

typedef VEC(struct cause) cause_list;

/* It points into itself, so it must not move. */
struct verdict {
	struct pair pair;
	struct symptom symptom;
	struct changes *changes;
	struct code_changes *code;
	struct race race;

	cause_list causes; /* the likeliest first */
	step_list steps;
	bool leads_to_cause; /* the steps begin at the first cause */
	bool has_run_out;    /* of its budget */
	VEC(const char *) unrelated;
};

/* It borrows the traces' names. With no symptom it explains why the calls differ, if they do.
 * Returns false if a run has failed: see pair_failure. It is to be freed either way. */
bool verdict_reach(struct verdict *verdict, const char *const traces[SIDES], bool calls_differ);
void verdict_deinit(struct verdict *verdict);

/* Whether the runs wrote other bytes to standard output or error, even if only as a clock would. */
bool verdict_output_differs(const struct verdict *verdict);

/* guess.c: adds the changes that are likeliest by what is known without a trail. */
void verdict_guess(struct verdict *verdict, struct trail *trail);
