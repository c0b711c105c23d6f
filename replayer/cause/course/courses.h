/* What any moment of one run is to the other run. It logs both courses around it as needed. */
#pragma once

#include "replayer/cause/course/kin.h"

struct courses;

/* Both must outlive it. */
struct courses *courses_open(struct pair *pair, struct code_changes *code);
void courses_close(struct courses *all);

/* From now on it begins no course once it has logged so many more events. At first that is 0. */
void courses_allow_more(struct courses *all, uint64_t events);

/* Whether a moment has gone unanswered for that reason. */
bool courses_have_refused(const struct courses *all);

/* What the result points to holds until this is next called. It is KIN_UNKNOWN for an image that
 * has no twin, and once the courses that may be logged have been. */
struct kin courses_find(struct courses *all, enum side side, struct moment moment);

/* Likewise, visits the detours of all threads in the courses that have the moment. */
void courses_each_detour(struct courses *all, enum side side, struct moment moment, bool own_only,
			 void (*visit)(void *context, struct tracks *tracks,
				       const struct detour *detour),
			 void *context);

/* The other run's moment at the same instruction, for a KIN_TWIN of machine code. False if it has
 * none, as when the instruction is within the C library. */
bool kin_same_instruction(const struct kin *kin, enum side side, struct moment moment,
			  struct moment *twin);
