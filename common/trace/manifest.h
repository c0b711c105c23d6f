/* The manifest: the versioned, checksummed JSON document that makes a folder a trace. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/failure.h"
#include "common/x86/xsave.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	TRACE_FORMAT = 2,
	TRACE_STREAMS_MAX = 1 << 22,
};

enum exit_kind {
	EXIT_UNKNOWN,
	EXIT_STATUS,
	EXIT_SIGNAL,
};

struct program_exit {
	enum exit_kind kind;
	int code; /* the status, or the signal's number */
};

/* A state from which replay can start. The state after each exec is one. */
struct manifest_checkpoint {
	uint32_t id;
	uint32_t stream; /* at which replay starts */
	uint32_t image;
	bool is_first; /* nothing that the trace still has leads to it */
	/* Its thread's id is that of the checkpoint `thread_base` places before it, unless that is
	 * 0, and then this text. Ids grow along a chain of execs, and the manifest must not repeat
	 * them. */
	char *thread;
	uint32_t thread_base;
	uint64_t ticks;
	uint64_t nanoseconds; /* since the recording began */
};

struct stream_range {
	uint32_t first, last;
};

/* It owns its strings. */
struct manifest {
	VEC(char *) command;
	char *directory; /* where the program started */
	char *cpu;	 /* the recording machine's features, as cpu_features gives them */
	struct xsave_layout xsave; /* of that machine; all zeros in format 1 */
	int64_t started;	   /* seconds since the epoch */
	uint64_t nanoseconds;	   /* how long the recording took */
	uint64_t region;	   /* the address of calltrace's region in each process */
	uint32_t streams;	   /* how many there are */
	uint32_t files;		   /* how many stored files there are, at least: file_store_count */
	struct program_exit exit;
	bool is_chaotic;   /* it may have pauses */
	uint64_t schedule; /* the seed of those */
	bool complete;
	bool dropped; /* the oldest stretches were removed, to bound its size */
	VEC(struct stream_range) dropped_streams; /* in order; format 1 does not list them */
	uint64_t whole_from;  /* nothing after this many nanoseconds was dropped; 0 in format 1 */
	VEC(char *) warnings; /* what the recorder could not capture */
	VEC(struct manifest_checkpoint) checkpoints;
};

void manifest_deinit(struct manifest *manifest);

/* Whether the stream is among the `dropped_streams`. */
bool manifest_has_dropped(const struct manifest *manifest, uint32_t stream);

/* Whether a process that is kept began its oldest stretch while others' dropped ones still ran. The
 * trace then has gaps after its first checkpoint. */
bool manifest_has_gaps(const struct manifest *manifest);

/* The whole id of the thread of a checkpoint that is in a manifest. The caller frees it. */
char *manifest_thread_of(const struct manifest_checkpoint *checkpoint);

/* Removes the checkpoints whose streams are among the `dropped_streams`. */
void manifest_drop_checkpoints(struct manifest *manifest);

/* Replaces the manifest in one step. Bytes that are not UTF-8 become U+FFFD. Returns 0 or a
 * negative errno. */
int manifest_write(int trace_fd, const struct manifest *manifest);

/* Opens a trace folder and reads its manifest. Returns the folder's descriptor. If it is missing,
 * not a trace, damaged or of a newer format, returns -1 and leaves the manifest empty. */
int manifest_open_trace(const char *path, struct manifest *manifest, struct failure *failure);

struct json_object;

/* {"status":N}, {"signal":"SIGSEGV"}, or NULL for an unknown exit. */
struct json_object *program_exit_to_json(struct program_exit exit);

/* The manifest's members but for its format and checksum, added to a JSON object. Threads' ids
 * are whole. */
void manifest_add_to_json(const struct manifest *manifest, struct json_object *object);
