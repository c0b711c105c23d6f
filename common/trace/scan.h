/* Goes through a stream's records without replaying them. */
#pragma once

#include "common/trace/records.h"
#include "common/trace/stream.h"

struct scan {
	struct stream_reader *reader; /* NULL if the stream cannot be opened */
	enum stream_status status;    /* once scan_next has returned NULL, why */
	uint8_t *chunk;
	size_t at, size;
	uint64_t records; /* how many have been given */
};

void scan_init(struct scan *scan, int trace_fd, uint32_t stream);
void scan_deinit(struct scan *scan);

/* The next record, which is valid and holds until the next call; NULL at the end or at damage. */
const struct record *scan_next(struct scan *scan);

/* The record that leads to a stream: a fork, or the end of the stream before a checkpoint. */
struct lead {
	uint32_t stream;
	uint64_t records; /* up to and with it; 0 if there is none */
	bool is_fork;
};

/* This may read every stream that has a lower number. */
struct lead scan_for_lead(int trace_fd, uint32_t stream);
