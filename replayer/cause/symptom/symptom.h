/* What went wrong in run B: the thing that a cause has to explain. */
#pragma once

#include <json-c/json.h>

#include "replayer/cause/pair.h"
#include "replayer/moments/where.h"

enum symptom_kind {
	SYMPTOM_NONE,
	SYMPTOM_SIGNAL,
	SYMPTOM_EXCEPTION,
	SYMPTOM_HANG,
	SYMPTOM_STATUS,
	SYMPTOM_OUTPUT,
	SYMPTOM_WORK,
};

enum sign_kind {
	SIGN_FAILURE, /* a fatal signal, an uncaught exception or a panic: as `why` takes it */
	SIGN_WAIT,    /* where a thread was when a run that hung was ended */
	SIGN_EXIT,    /* the end of a process, as `why` takes it, with its status in rdi */
	SIGN_BYTES,   /* a write, whose `address` and `size` are the first word that differs */
	SIGN_WORK,    /* the end of the image that did the most extra work */
};

/* A place where the symptom shows, from which to go back. One run may lack it. */
struct sign {
	enum sign_kind kind;
	bool is_in[SIDES];
	struct destination at[SIDES];
	bool is_noise;	 /* bytes that differ only as a clock, a pid or a temporary name would */
	bool has_moved;	 /* bytes of a channel that has the same lines in another order */
	bool is_passing; /* bytes in a pipe or a temporary file, which are no symptom themselves */
	uint64_t line;	 /* of bytes, from 1: in B, unless only A has them */
	char *channel;	 /* of bytes: "standard output", a file's path, "a pipe" */
	char *texts[SIDES]; /* of bytes: the whole line, without its end; NULL where it has none */
};

typedef VEC(struct sign) sign_list;

struct symptom {
	enum symptom_kind kind;
	/* How each run ended: "exit status 0", "AssertionError at app.py:8", "SIGSEGV in cc1". */
	char *endings[SIDES];
	/* For what the endings do not show: "standard output differs at line 3". With no
	 * symptom, it may say that some output could not be compared. Else NULL. */
	char *summary;
	/* The most telling first, in the process where it began. Then come the other differing
	 * output, and what processes wrote differently to each other's pipes and files. Noise comes
	 * last. */
	sign_list signs;
	uint64_t ticks[SIDES];
};

/* False if a run has failed. It is to be freed either way. */
bool symptom_find(struct pair *pair, struct symptom *symptom);
void symptom_deinit(struct symptom *symptom);

/* NULL for SYMPTOM_NONE. The caller owns it. */
struct json_object *symptom_json(const struct symptom *symptom);
