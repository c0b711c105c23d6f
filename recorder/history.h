/* The streams of a recording and which leads to which, so that the oldest can be dropped. */
#pragma once

#include "common/base/alloc.h"

#include <stdbool.h>
#include <stdint.h>

struct recorder;
struct stream_writer;

#define NO_STREAM UINT32_MAX

/* The checkpoint of an exec. The ids of all the threads that descend from it begin with its own. */
struct lineage {
	uint32_t checkpoint;
	uint32_t id_length; /* 0 if there is none */
};

struct stream_note {
	uint32_t parent;	/* the stream whose replay leads here, or NO_STREAM */
	uint32_t state;		/* the stream at which replay can start instead, or NO_STREAM */
	uint32_t pages;		/* that state's new pages, or NO_STREAM */
	struct lineage lineage; /* of a stretch: the last exec that led to it */
	bool is_stretch;	/* and not a state or its pages */
	bool is_continued;	/* its image goes on from a checkpoint */
	bool finished, dropped;
	bool removed; /* from the folder, once it is dropped and finished */
	uint64_t size;
	uint64_t end_time; /* in nanoseconds of the recording, once it is finished */
};

struct history {
	VEC(struct stream_note) streams; /* by id */
	VEC(uint32_t) finished;		 /* in the order in which they ended */
	size_t oldest;	       /* none of `finished` before this position is a kept stretch */
	uint32_t stretches;    /* how many are kept */
	uint64_t stream_bytes; /* of those that are kept */
	uint64_t size;	       /* the same, and of the stored files */
	uint64_t whole_from;   /* no stretch that is dropped went on past this time */
	bool has_news;	       /* the manifest or the folder is behind what is dropped */
};

/* Creates the next stream. Returns NULL, having given up the trace, if that fails. */
struct stream_writer *history_create_stream(struct recorder *recorder, uint32_t *id);

/* Says what a new stream of events follows, and where replay can start in its place. */
void history_note_stretch(struct recorder *recorder, uint32_t id, uint32_t parent, uint32_t state,
			  uint32_t pages);

/* Whether nothing that is kept leads to this stretch. */
bool history_is_first(const struct history *history, uint32_t id);

/* Appends a chunk, or ends the stream. On failure each gives up the trace and returns false. */
bool history_write(struct recorder *recorder, uint32_t id, struct stream_writer *writer,
		   const void *bytes, size_t size);
bool history_finish(struct recorder *recorder, uint32_t id, struct stream_writer *writer);

/* Drops the stretches that ended first until the trace is within --max-size, as far as that is
 * possible. What is kept of each image is its end, and can be replayed. */
void history_trim(struct recorder *recorder);
