/* What a run's records say of its symptom: its writes, its files, and the signals that ended it. */
#pragma once

#include "replayer/cause/pair.h"

/* A system call that sent bytes. One to standard output or error has an entry for each buffer. */
struct write_call {
	struct moment moment;
	uint64_t address, size;
	uint64_t sequence, digest; /* of standard output and error */
	uint64_t vector_count;	   /* of any other */
	uint32_t number, fd;	   /* likewise */
};

typedef VEC(struct write_call) write_list;

enum outlet_kind {
	OUTLET_STDOUT,
	OUTLET_STDERR,
	OUTLET_FILE,
	OUTLET_PIPE, /* or a socket or a terminal, as one descriptor of one image */
};

/* Something that a run wrote to, or a name that it made. */
struct outlet {
	enum outlet_kind kind;
	const char *path; /* it lasts as long as the run's inputs */
	write_list writes;
	bool is_exclusive; /* it was made as mkstemp and mkdtemp do */
	bool is_removed, is_renamed;
};

/* Where a thread was as its process was told to end. */
struct waiter {
	struct moment moment;
	bool is_in_call;
};

/* A signal such as SIGTERM that an image did not send to itself; or the end of a cut trace. */
struct interruption {
	int signal;		    /* 0 for the latter */
	VEC(struct waiter) waiters; /* the latest first */
};

struct activity {
	VEC(struct outlet) outlets; /* the first two are standard output and error */
	struct map pids;	    /* those of threads too */
	struct map interruptions;   /* by image */
};

/* It reads the run's records, and replays nothing. */
void activity_init(struct activity *activity, const struct run *run);
void activity_deinit(struct activity *activity);

/* The image's first, or NULL. */
const struct interruption *activity_interruption(const struct activity *activity, uint32_t image);
