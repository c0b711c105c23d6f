/* Checking every checksum in a trace without replaying it. */
#pragma once

#include "common/trace/manifest.h"

/* It owns its strings. */
struct trace_audit {
	uint64_t stream_bytes; /* on disk, up to any damage */
	uint64_t record_bytes; /* the same, uncompressed */
	uint64_t file_bytes;
	VEC(char *) problems; /* the first few reasons why the trace is not whole; else empty */
};

void trace_audit_init(struct trace_audit *audit, int trace_fd, const struct manifest *manifest);
void trace_audit_deinit(struct trace_audit *audit);
