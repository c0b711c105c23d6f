/* The images and threads of a trace, and how each ended, from its records alone. */
#pragma once

#include "replayer/replay/replay.h"

/* The moment of a point, given the tick of the one before it and how many that tick has had. */
static inline struct moment moment_of_point(struct moment after_previous,
					    const struct record_point *point)
{
	return (struct moment){ after_previous.image,
				point->ticks == after_previous.ticks ? after_previous.points : 0,
				point->ticks, point->pc };
}

struct census_thread {
	char *id;
	uint32_t serial;     /* by which its records name it */
	bool is_own_process; /* a vfork child, which only borrows the image */
	bool has_run;
	struct moment first, last; /* at or before its first instruction; its last point */
};

struct census_image {
	uint32_t number;
	uint32_t stream;  /* the first that the trace has of it */
	uint32_t parent;  /* the image that forked it or ran its exec; its own number if none did */
	uint32_t becomes; /* the image that its own exec made, or 0 */
	bool is_fork;
	VEC(char *) command;
	VEC(struct census_thread) threads;
	uint64_t first_tick, last_tick; /* a fork goes on with its parent's count */

	struct program_exit exit; /* unknown if it became another program, or the trace is cut */
	bool has_faulted;	  /* the signal that killed it came from... */
	struct moment fault;	  /* ...this instruction */
};

/* By number, which is the order in which they began. */
typedef VEC(struct census_image) census;

/* It reads all of the trace's events, and stops quietly at damage, which a replay reports. */
census census_take(const struct replay *replay);
void census_free(census *images);

/* Each returns NULL if there is none. */
const struct census_image *census_image(const census *images, uint32_t number);
const struct census_thread *census_thread(const census *images, const char *id,
					  const struct census_image **image);

/* The last program that the recorded command itself ran as. */
const struct census_image *census_main(const census *images);
