/* What one thread's events are to those of its twin in the other run. */
#pragma once

#include "replayer/cause/course/course.h"

struct event_pair {
	uint32_t in[SIDES];
};

/* The tracks of a thread and its twin, and as much of their alignment as has been asked for. */
struct tracks {
	const struct track *of[SIDES];
	struct map levels;
	VEC(struct event_pair) path; /* the calls around the latest event that was looked up */
	VEC(uint32_t) climb;
};

/* What the runs did differently within one call, up to where they were together again. */
struct detour {
	struct event_pair call;
	struct event_pair before; /* the last that both had; 0 if there was none in this call */
	struct event_pair from, to;

	/* As `before`, for the first of several detours with little between them. An interpreter
	 * that has taken one branch otherwise goes on to part at each of its instructions. */
	struct event_pair earliest;
};

enum kinship {
	KIN_UNKNOWN, /* the other course does not reach so far */
	KIN_TWIN,
	KIN_ALONE, /* it is in a detour */
};

struct kin {
	enum kinship kinship;
	struct tracks *tracks;	  /* NULL if not even the event is known */
	struct event_pair events; /* the other run's is set only for KIN_TWIN */
	struct detour detour;
};

void tracks_deinit(struct tracks *tracks);

struct kin tracks_kin(struct tracks *tracks, enum side side, uint32_t event);

/* The detour within a pair of calls that lasts to their end. False if their last events are a
 * pair. */
bool tracks_last_detour(struct tracks *tracks, struct event_pair call, struct detour *detour);

/* Visits every detour. With `own_only`, those of Python's libraries are left out. */
void tracks_each_detour(struct tracks *tracks, bool own_only,
			void (*visit)(void *context, struct tracks *tracks,
				      const struct detour *detour),
			void *context);

/* The machine's branch that led into a detour. False if none did, as when a signal came. */
bool detour_find_branch(struct tracks *tracks, struct detour detour, struct event_pair *branch);

/* Whether a pair could as well have been another turn of a loop in which the courses began. */
bool tracks_may_have_slipped(const struct tracks *tracks, struct event_pair events);

static inline bool tracks_agree(const struct tracks *tracks, struct event_pair events)
{
	const struct course_event *a = &tracks->of[SIDE_A]->events.items[events.in[SIDE_A]];
	const struct course_event *b = &tracks->of[SIDE_B]->events.items[events.in[SIDE_B]];

	return a->hash == b->hash && a->end - events.in[SIDE_A] == b->end - events.in[SIDE_B];
}
