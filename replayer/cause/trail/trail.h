/* Follows a symptom back through both runs, to the inputs and the code that differ.
 *
 * Values are sliced in each run. Where a value was made by something that only one run did, the
 * branch that parted the runs is followed too, in both. Each link that is less than a value handed
 * on adds to a count, the *doubt*, and what is reached with the least is the likeliest cause. */
#pragma once

#include "replayer/cause/changes/changes.h"
#include "replayer/cause/changes/code.h"
#include "replayer/cause/step.h"
#include "replayer/cause/symptom/symptom.h"

/* A change that the trail has reached: one of the two. */
struct clue {
	const struct input_change *input;
	const struct code_change *code;
	const struct input_change
		*moved; /* the module of that code, if it came from another path */
	enum side side;
	struct origin origin; /* of the bytes that reached an input, if any did */
	unsigned doubt;	      /* with what the kind of change adds */
	bool is_near[SIDES];  /* that run reached only equal bytes beside it */
	bool is_unmentioned;  /* a variable that nothing was seen to ask for */
	bool is_loose;	      /* it made the runs part, but no link leads on to the symptom */
	uint32_t link;
};

/* How far it goes, from the cheapest on. */
enum effort {
	EFFORT_NEAR,	  /* values, and the branches near the symptom at which the runs parted */
	EFFORT_PARTINGS,  /* such branches anywhere */
	EFFORT_ADDRESSES, /* also addresses, branches that one run alone took, and more signs */
	EFFORT_LOOSE,	  /* from wherever the runs parted, not from the symptom */
};

struct trail;

/* All four must outlive it. With no symptom, it explains where the runs parted. */
struct trail *trail_open(struct pair *pair, struct changes *changes, struct code_changes *code,
			 const struct symptom *symptom);
void trail_close(struct trail *trail);

/* Adds to the clues. It does nothing once the budget is spent, or a run has failed. */
void trail_follow(struct trail *trail, enum effort effort);

/* Whether it is a variable whose name is nowhere in the programs or in what they read. They can
 * hardly have asked for it. */
bool trail_is_unmentioned(struct trail *trail, const struct input_change *change);

/* Whether some search was cut short by the budget. */
bool trail_has_run_out(const struct trail *trail);

/* One for each change, the least doubtful first. They hold until it is followed again. */
const struct clue *trail_clues(struct trail *trail, size_t *count);

/* Whether the way from the symptom to a clue goes through another. */
bool trail_passes(const struct trail *trail, const struct clue *clue, const struct clue *other);

/* From a clue to the symptom; or with NULL, from as far back as the trail is clear. A loose clue's
 * are followed by those. The caller frees them. */
step_list trail_steps(struct trail *trail, const struct clue *clue);
