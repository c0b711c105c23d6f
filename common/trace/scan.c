/* Goes through a stream's records without replaying them. */
#include "common/trace/scan.h"

#include "common/base/alloc.h"
#include "common/trace/validate.h"

#include <stdlib.h>

void scan_init(struct scan *scan, int trace_fd, uint32_t stream)
{
	struct stream_reader *reader = stream_open(trace_fd, stream);

	*scan = (struct scan){ .reader = reader,
			       .status = reader ? STREAM_CHUNK : STREAM_DAMAGED,
			       .chunk = xmalloc(STREAM_CHUNK_MAX) };
}

void scan_deinit(struct scan *scan)
{
	stream_close(scan->reader);
	free(scan->chunk);
}

const struct record *scan_next(struct scan *scan)
{
	while (scan->status == STREAM_CHUNK && scan->at >= scan->size) {
		scan->at = 0;
		scan->status = chunk_read(scan->reader, scan->chunk, &scan->size);
	}
	if (scan->status != STREAM_CHUNK)
		return NULL;

	const struct record *record = (const void *)(scan->chunk + scan->at);

	scan->at += record_span(record);
	scan->records++;
	return record;
}

static bool begins_with(int trace_fd, uint32_t stream, enum record_kind kind)
{
	struct scan scan;

	scan_init(&scan, trace_fd, stream);

	const struct record *first = scan_next(&scan);
	const bool found = first && first->kind == kind;

	scan_deinit(&scan);
	return found;
}

static bool leads_to(const struct record *record, uint32_t stream)
{
	if (record->kind == RECORD_SPAWN)
		return record->detail == SPAWN_FORK &&
		       ((const struct record_spawn *)record)->image == stream;
	return record->kind == RECORD_CONTINUE &&
	       ((const struct record_continue *)record)->next == stream;
}

/* A stream does not name the one before it, but that one has a lower number. */
struct lead scan_for_lead(int trace_fd, uint32_t stream)
{
	struct lead lead = { 0 };

	if (begins_with(trace_fd, stream, RECORD_IMAGE))
		return lead;
	for (uint32_t earlier = stream; !lead.records && earlier--;) {
		struct scan scan;

		scan_init(&scan, trace_fd, earlier);
		for (const struct record *record;
		     !lead.records && (record = scan_next(&scan)) && record->kind != RECORD_STATE;)
			if (leads_to(record, stream))
				lead = (struct lead){ earlier, scan.records,
						      record->kind == RECORD_SPAWN };
		scan_deinit(&scan);
	}
	return lead;
}
