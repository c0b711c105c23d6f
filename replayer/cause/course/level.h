/* A *level*: the events directly within a pair of calls, aligned. */
#pragma once

#include "replayer/cause/course/align.h"
#include "replayer/cause/course/kin.h"

/* A test runner or an event loop calls the user's code in an order of its own. So under a library's
 * call, the outermost calls of the user's are a level too. */
enum level_kind {
	LEVEL_DIRECT,
	LEVEL_CALLBACKS,
};

struct level {
	struct event_pair call;
	VEC(uint32_t) events[SIDES];
	stretch_list stretches;
};

/* The caller frees it with level_destroy. */
struct level *level_create(const struct tracks *tracks, struct event_pair call,
			   enum level_kind kind);
void level_destroy(struct level *level);

/* The same, kept with the tracks. */
const struct level *level_of(struct tracks *tracks, struct event_pair call, enum level_kind kind);

/* For one of the level's events: sets its pair, or else returns false. Either way `*stretch` is how
 * many stretches end no later than it. */
bool level_find(const struct level *level, enum side side, uint32_t event, struct event_pair *pair,
		size_t *stretch);

/* The detour before a stretch, or for their count, after the last. False if nothing lies there. */
bool level_detour(const struct tracks *tracks, const struct level *level, size_t stretch,
		  struct detour *detour);

/* Whether the event is a call of the user's Python code. */
static inline bool track_enters_own(const struct track *track, uint32_t event)
{
	const struct routine *callee = track_place(track, event)->callee;

	return callee && callee->is_own;
}
