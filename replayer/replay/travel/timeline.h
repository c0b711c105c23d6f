/* Going back in a trace, by going forward from copies of a replay that are kept along the way.
 *
 * Copies lie densely just before the latest moment that was asked for, and sparsely further back.
 * Their number is bounded by the memory that they could take. Behind them are the checkpoints. */
#pragma once

#include "replayer/replay/replay.h"

struct timeline;

/* `replay` only lends its trace, and may be used or closed meanwhile. What goes wrong is left in
 * `failure`, which the replays that are handed out share. */
struct timeline *timeline_open(struct replay *replay, struct failure *failure);
void timeline_close(struct timeline *timeline);

bool timeline_has_failed(const struct timeline *timeline);

/* `is_due` is asked a few times a second during a long run, which is abandoned if it says so. */
void timeline_set_interrupt(struct timeline *timeline, bool (*is_due)(void *context),
			    void *context);

/* A replay with no observer, at the moment or else at the first after it. The caller closes it.
 * NULL on failure; it is never interrupted. */
struct replay *timeline_visit(struct timeline *timeline, struct moment moment);

enum travel {
	TRAVEL_FOUND,	  /* the observer has what it wanted */
	TRAVEL_EXHAUSTED, /* the moment to stop at has come, or the image's end or its beginning */
	TRAVEL_INTERRUPTED,
	TRAVEL_FAILED,
};

/* As replay_run_to for a replay that is not detached, but keeps copies and can be interrupted.
 * TRAVEL_FOUND means that its observer has called replay_view_halt. */
enum travel timeline_run(struct timeline *timeline, struct replay *replay, struct moment until);

/* Shows an observer what came before a moment in its image, a piece at a time and the latest piece
 * first, until `*is_found` is true at the end of one. Within a piece time runs forward, so the last
 * thing that it notes is the latest. It takes no events, its `begin` asks for looks at the start of
 * each piece, and it is told of no look at the moment itself. */
enum travel timeline_search_back(struct timeline *timeline, struct moment before,
				 const struct replay_observer *observer, const bool *is_found);

/* As replay_forget_spots. */
void timeline_forget_spots(struct timeline *timeline, const struct code_spots *spots);

/* The moment just before another, whichever thread's it is. False at the image's first. */
bool timeline_previous(struct timeline *timeline, struct moment moment, struct moment *previous);

/* The first moment that the trace has of an image. A fork's is just after it was made. */
struct moment timeline_first(struct timeline *timeline, uint32_t image);
