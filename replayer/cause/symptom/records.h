/* Goes through the records of an image, and keeps track of its threads. It replays nothing. */
#pragma once

#include "common/trace/records.h"
#include "replayer/cause/pair.h"

struct walked_thread {
	uint32_t serial;
	/* Its latest point; or for one at a tick, the tick before, since another thread or a
	 * handler has the moment of the point itself. */
	struct moment point;
	struct record_syscall call;
	struct moment call_moment;
	bool is_waiting; /* its latest call has not returned, or a signal has just interrupted it */
	bool has_ended;
};

struct walk {
	const struct census_image *image;
	VEC(struct walked_thread) threads;
	struct walked_thread *running;
	struct moment after_point; /* just after the image's latest */
	struct map thread_of;	   /* from a serial to an index, plus 1 */
};

/* It is told of a record once the walk has taken that in. */
typedef void record_visitor(void *context, const struct walk *walk, const struct record *record);

/* Leaves the walk as it is at the image's end. */
void walk_image(struct walk *walk, const struct run *run, const struct census_image *image,
		record_visitor *visit, void *context);
void walk_deinit(struct walk *walk);
