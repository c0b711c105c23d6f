/* The streams of a recording and which leads to which, so that the oldest can be dropped. */
#pragma once

#include "common/base/alloc.h"

#include <stdbool.h>
#include <stdint.h>

struct recorder;
struct stream_writer;

#define NO_STREAM UINT32_MAX

struct stream_note {
	uint32_t parent; /* the stream whose replay leads here, or NO_STREAM */
	uint32_t state;	 /* the stream at which replay can start instead, or NO_STREAM */
	uint32_t pages;	 /* that state's new pages, or NO_STREAM */
	bool is_stretch; /* and not a state or its pages */
	bool finished, dropped;
	uint64_t size;
};

struct history {
	VEC(struct stream_note) streams; /* by id */
	uint64_t size;			 /* of those that are kept, and of the stored files */
};

/* Creates the next stream. Returns NULL, having given up the trace, if that fails. */
struct stream_writer *history_create_stream(struct recorder *recorder, uint32_t *id);

/* Says what a new stream of events follows, and where replay can start in its place. */
void history_note_stretch(struct recorder *recorder, uint32_t id, uint32_t parent, uint32_t state,
			  uint32_t pages);

/* Appends a chunk, or ends the stream. On failure each gives up the trace and returns false. */
bool history_write(struct recorder *recorder, uint32_t id, struct stream_writer *writer,
		   const void *bytes, size_t size);
bool history_finish(struct recorder *recorder, uint32_t id, struct stream_writer *writer);

/* Drops the oldest stretches until the trace is within --max-size, as far as that is possible. */
void history_trim(struct recorder *recorder);
