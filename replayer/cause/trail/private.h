/* The trail's state, and what its parts offer each other. */
#pragma once

#include "replayer/cause/course/courses.h"
#include "replayer/cause/trail/trail.h"
#include "replayer/flow/scene.h"
#include "replayer/flow/slice.h"

#define NO_LINK UINT32_MAX

/* What each kind of link adds. */
enum doubt {
	DOUBT_PARTING = 1,
	DOUBT_POINTER = 1,	/* it is loaded from the heap or a global */
	DOUBT_OPERAND = 2,	/* a line of Python names it, and it differs */
	DOUBT_PATH = 2,		/* from a file to what chose its path */
	DOUBT_ALONE = 3,	/* a value that was made in a detour; the parting says more */
	DOUBT_INNER_BRANCH = 3, /* one within a detour, or within the C library */
	DOUBT_EARLIER_PARTING = 3,
	DOUBT_FURTHER_SIGN = 3,
	DOUBT_ANY_VARIABLE = 4, /* of a line's frame */
	DOUBT_FIRST_EVENTS = 6, /* changed code at the start of a detour, that gave no value */
	DOUBT_ADDRESS = 6,
	DOUBT_LOOSE = 8,
	DOUBT_SPREAD = 16, /* among what is followed together */
	DOUBT_MAX = 60,
};

enum link_kind {
	LINK_START, /* it has no step */
	LINK_SIGN,
	LINK_SLICE, /* a path of a slice, from its seed to a node */
	LINK_LINE,  /* of Python, which both runs came to */
	LINK_PATH,  /* the call that was given a path */
};

/* One piece of the way back. It owns its strings. */
struct trail_link {
	enum link_kind kind;
	uint32_t from; /* the link that is nearer to the symptom, or NO_LINK */
	unsigned doubt;
	bool is_loose;
	bool is_of_further_sign;
	bool is_parting;
	enum side side;
	struct moment moment;
	uint32_t pass, node;
	char *name, *values[SIDES];
};

/* A value that is yet to be sliced. */
struct lead {
	struct seed seed;
	uint32_t link;
};

typedef VEC(struct lead) lead_list;

/* A moment of Python whose line, or whose parting, is yet to be explained. */
struct question {
	enum side side;
	struct moment moment;
	uint32_t link;
	unsigned doubt;
	bool is_of_own_line; /* the user's line that it is under is meant */
};

/* One slice of one run. */
struct pass {
	enum side side;
	struct slice slice;
};

struct trail {
	struct pair *pair;
	struct changes *changes;
	struct code_changes *code;
	const struct symptom *symptom;
	struct courses *courses;
	enum effort effort;

	VEC(struct trail_link) links;
	VEC(struct pass) passes;
	VEC(struct clue) clues;
	unsigned least_doubt;	 /* of those */
	struct map clue_numbers; /* by change: an index, plus 1 */
	struct map mentions;	 /* by change */
	uint32_t furthest;	 /* the link to show if there is no clue */
	unsigned furthest_merit; /* 0 if there is none */

	/* Of the present effort. */
	lead_list leads[SIDES];
	VEC(struct question) questions;
	struct map seen; /* by a hash of what was followed: with how much doubt, plus 1 */

	uint64_t budget; /* what is left, in instructions as a slice counts them */
	size_t nodes;
	bool has_run_out;
};

/* trail.c: whether it has reached the one change of weight, so that no clue could be better. */
bool trail_has_only_suspect(struct trail *trail);

/* links.c */

/* The doubt that it is given is added to that of the link that it comes from. */
uint32_t trail_link(struct trail *trail, struct trail_link link);

void trail_lead(struct trail *trail, enum side side, struct seed seed, uint32_t link,
		unsigned doubt);

/* Whether something that these numbers name has not yet been followed with so little doubt. From
 * now on it has. */
bool trail_is_new(struct trail *trail, char topic, enum side side, struct moment moment,
		  unsigned doubt);

/* A replay at the moment, which the caller closes. NULL if it has failed or the budget is spent. */
struct replay *trail_visit(struct trail *trail, enum side side, struct moment moment);

/* The runs are known to differ at this link. One such is shown if the trail reaches no change. */
void trail_note_difference(struct trail *trail, uint32_t link, bool is_own);

/* The moment of the branch or call that ends an event's block. */
struct moment branch_moment(const struct track *track, uint32_t event);

/* Follows, in both runs, what led into a detour. */
void trail_follow_detour(struct trail *trail, struct tracks *tracks, const struct detour *detour,
			 uint32_t link);

/* signs.c */

void signs_start(struct trail *trail);

/* Follows the statuses of those of an image's descendants that ended otherwise than their twins. */
void signs_follow_children(struct trail *trail, enum side side, uint32_t image, uint32_t link);

/* For an image that has no twin, the moment at which one that has began to make it. */
bool signs_find_birth(const struct trail *trail, enum side side, uint32_t image,
		      struct moment *birth);

/* partings.c: starts from wherever the runs parted, or from where B's extra work began. */
void partings_start(struct trail *trail, struct trail_link start, bool by_work);

/* work.c: starts from the line or call in which B spent most of its extra ticks, unless they are
 * fewer than `least`. */
bool work_start(struct trail *trail, struct moment moment, int64_t least, struct trail_link start);

/* pass.c: slices the leads of one run, and takes them off their list. */
void pass_take(struct trail *trail, enum side side);

/* clues.c: each notes a clue if what it is given has changed, and returns whether so. `link_of`
 * makes the link only then. */
struct reach {
	struct trail *trail;
	enum side side;
	unsigned doubt;
	struct trail_link
		link; /* to be added, unless its kind is LINK_START: then `from` is meant */
};

uint32_t reach_link(struct reach *reach);
bool clues_meet_origin(struct reach reach, const struct origin *origin);
bool clues_meet_code(struct reach reach, const struct code_change *change);
bool clues_meet_variable(struct reach reach, const char *name);
bool clues_meet_place(struct reach reach, const struct place *place);

/* What is more doubtful than this is not worth following beside something with the doubt `best`,
 * or cannot lead to a clue that is worth listing. */
unsigned trail_doubt_limit(const struct trail *trail, unsigned best);

/* python.c */

/* Explains the least doubtful of the questions, and drops the others. */
void python_answer_questions(struct trail *trail);

/* The first event of the line that an event is on, or else the first within its call. */
uint32_t python_line_start(const struct track *track, uint32_t event);

/* The event that is on a line of the user's, and is or has this one; or 0. */
uint32_t python_own_event(const struct track *track, uint32_t event);

/* objects.c */

/* An object in each run. Either may be 0. */
struct object_pair {
	uint64_t objects[SIDES], slots[SIDES];
	unsigned doubt;
};

typedef VEC(struct object_pair) object_pair_list;

/* Adds the first few of the innermost parts in which two objects differ. */
void objects_compare(const struct python_process *const pythons[SIDES], struct object_pair whole,
		     object_pair_list *parts);

/* The rest add the steps of a moment, with both runs' values and with B's site where B has one. */

/* step_native.c */

/* Takes over a step that has one run's site and value, from the node whose label that is. */
void steps_add_value(struct trail *trail, struct step step, const struct flow_node *node,
		     step_list *steps);

/* Adds none unless the moment is in a call of the C library that was given another text. */
void steps_add_library_call(struct trail *trail, enum side side, struct moment inside,
			    step_list *steps);

/* NULL if there is no module. */
const char *steps_function_at(struct module *module, uint64_t address);

/* With no source, the function that has the instruction tells more than the program's own. */
void steps_name_innermost(struct flow_site *site, const struct place *place);

/* Keeps the two texts only if they tell the runs apart. */
bool steps_keep_if_apart(char *texts[SIDES]);

/* step_branch.c: adds none unless the runs parted at the branch. */
void steps_add_branch(struct trail *trail, enum side side, struct moment moment, step_list *steps);

/* The text that a call's first argument points to, or NULL. The caller frees it. */
char *steps_first_text(struct trail *trail, enum side side, struct moment call);

/* step_python.c: false if the moment is not of Python. `name` may be NULL. A line of a library is
 * shown by the user's line that it is under, and by itself only if the runs parted there. */
bool steps_add_python(struct trail *trail, enum side side, struct moment moment, const char *name,
		      step_list *steps);

/* steps.c: takes over the step. It joins the last one if that is of the same line. */
void steps_add(step_list *steps, struct step step);
