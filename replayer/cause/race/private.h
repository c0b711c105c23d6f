/* What the files of this folder offer each other. */
#pragma once

#include "replayer/cause/race/history.h"
#include "replayer/cause/race/race.h"
#include "replayer/flow/slice.h"

#include <string.h>

/* The part of a line that it may assign to, which the caller frees. */
static inline char *assigned_text(const char *line)
{
	return xasprintf("%.*s", (int)strcspn(line, "="), line);
}

/* ancestry.c: the way back from a sign in B, as far as a small budget goes. */

struct ancestry {
	struct pair *pair;
	struct run *run; /* B */
	const struct sign *sign;
	struct moment start; /* the sign's */
	VEC(struct slice) slices;
	struct map moments; /* of their nodes */

	/* Of the first image on the way that has threads; with none, the lists are empty. */
	const struct census_image *image;
	turn_list turns;
	cell_list cells; /* the nearest to the sign first */
};

void ancestry_init(struct ancestry *ancestry, struct pair *pair, const struct sign *sign);
void ancestry_deinit(struct ancestry *ancestry);

bool ancestry_passes(const struct ancestry *ancestry, struct moment moment);

/* Whether the cell's values may lead on to a moment that the budget did not reach. */
bool ancestry_may_reach(const struct ancestry *ancestry, const struct cell *cell,
			struct moment moment);

/* python.c: adds the shared variables that the lines on the way name. */
void ancestry_add_python_cells(struct ancestry *ancestry);

/* trial.c: whether the read's thread soon goes another way if it gets what the cell holds later. */
bool trial_goes_another_way(struct run *run, const struct cell *cell, struct moment read,
			    struct moment later);

/* interleavings.c: a write that fell between another thread's read of a cell and its next use. */

struct interleaving {
	const struct cell *cell;
	const struct burst *before, *intruder, *after;
};

/* Completes it from `after`. False unless that thread read, and then another wrote. */
bool interleaving_find_gap(struct interleaving *found);

/* Whether the read decided something that the write made untrue. */
bool interleaving_is_stale_check(struct run *run, const struct interleaving *found);

/* Adds the steps of `after`. */
void interleaving_tell_use(struct race *race, struct run *run, const struct interleaving *found);

/* tell.c: makes the report. */

enum deed {
	DEED_READS,
	DEED_WRITES,
};

/* Adds a step with no values, and returns it. It holds until the next is added. */
struct step *tell_place(struct race *race, struct run *run, struct moment moment);

/* The same, and says what the instruction there does to the cell. */
struct step *tell_access(struct race *race, struct run *run, const struct cell *cell,
			 struct moment moment, enum deed deed);

/* The same, and adds it to B's order. */
void tell_deed(struct race *race, struct run *run, const struct cell *cell, struct moment moment,
	       enum deed deed);

/* What the program calls some memory, in the scope of a moment's own line; or NULL. */
char *tell_name(struct run *run, struct moment moment, uint64_t address, uint64_t size);

/* The same, if it is part of a global. */
char *tell_global_name(struct run *run, struct moment moment, uint64_t address, uint64_t size);

/* Adds to the order of one run, as in "1.1 reads". */
void tell_order(struct race *race, enum side side, const char *who, const char *verb);

/* Lists the threads of B's steps, and gives the title. `what` they are; with no `name` it takes
 * that of a step. */
void tell_title(struct race *race, const char *what, const char *name);

/* Each of these looks for one kind of race. If it returns false it has left `race` empty. */

bool find_deadlock(struct pair *pair, const struct symptom *symptom, struct race *race);
bool find_mixed_output(struct pair *pair, const struct sign *sign, struct race *race);
bool find_lost_update(const struct ancestry *ancestry, struct race *race);
bool find_stale_check(const struct ancestry *ancestry, struct race *race);
bool find_wrong_order(const struct ancestry *ancestry, struct race *race);
bool find_shared_race(const struct ancestry *ancestry, struct race *race);
bool find_file_race(const struct ancestry *ancestry, struct race *race);
