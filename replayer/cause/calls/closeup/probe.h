/* A closer look at one point of a run: the branches that led there, and the values around it.
 *
 * Each function replays the trace only as far as it must. The strings are ready to print, but hold
 * users' bytes, so a terminal needs text_print_escaped. */
#pragma once

#include "common/base/alloc.h"
#include "replayer/calls/tree.h"
#include "replayer/diff/noise.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	PROBE_ENCLOSING_MAX = 4,
	PROBE_FINISHED_MAX = 4,
	PROBE_BRANCHES_MAX = 256,
};

/* A call of a thread, with repeats counted. */
struct call_extent {
	uint64_t number; /* in the thread's preorder, from 1 */
	uint64_t weight; /* the calls in it, itself included */
};

/* A gap between the calls of one thread, in the tree that `calltrace tree` writes by default. */
struct probe_position {
	const struct tree_thread *thread; /* with its milestones */
	uint64_t passed, depth;		  /* how many calls have begun, and are open */

	/* As in struct probe. `next` has the number 0 if there is none. */
	struct call_extent enclosing[PROBE_ENCLOSING_MAX], finished[PROBE_FINISHED_MAX], next;
	size_t enclosing_count, finished_count;
};

struct probe_branch {
	char *module;	  /* NULL in generated code */
	char *place;	  /* "settle+6" */
	char *source;	  /* "orders.c:16", or NULL */
	char *way;	  /* "taken", "not taken", or for an indirect jump "to settle+40" */
	VEC(char *) code; /* the instructions up to it and with it, such as "cmp edi, esi" */
};

struct probe_branches {
	struct probe_branch *items; /* oldest first */
	size_t count, capacity;
	bool has_lost_start;
};

struct probe_call {
	char *name;
	char *arguments; /* "order=150000, refunded=999000"; NULL if they are not known */
	char *result;	 /* NULL if it has none, or has not returned */
	struct probe_branches branches; /* of a finished call: the last ones, in its own code */
};

struct probe_calls {
	struct probe_call *items;
	size_t count, capacity;
};

struct probe {
	struct probe_calls enclosing; /* outermost first; the last is the parent */
	struct probe_calls finished;  /* the last children before the gap, oldest first */
	struct probe_call next;	      /* the child after it; no name if the parent ends instead */

	/* Taken in the parent's own code since the previous child ended. None if it is Python. */
	struct probe_branches branches;
};

/* False, with the probe empty, if the run has no such position, or fibers hide where it is. */
bool probe_take(struct probe *probe, const char *trace, const struct probe_position *position);
void probe_deinit(struct probe *probe);

struct listener;
struct open_call;

/* The name and the arguments of a call that a listener is told of, and its result if it has closed.
 */
struct probe_call probe_call_describe(const struct listener *listener,
				      const struct open_call *call);
void probe_call_deinit(struct probe_call *call);

struct probe_parting {
	const struct probe_branch *a, *b; /* the same branch, going two ways */
};

/* Finds the branch at which two probes part: in the parent's code, or else in the finished calls,
 * latest first. False if none went differently. */
bool probes_part(const struct probe *a, const struct probe *b, struct probe_parting *parting);

/* The first call to end with another result in two runs that make the same calls. */
struct probe_mismatch {
	char *thread;
	VEC(char *) path; /* the names of the calls that enclose it, outermost first */
	struct probe_call a, b;
};

/* Compares numbers, strings and the start of what each `write` sent, but not addresses, nor
 * the calls that the options name. It gives up early in a long run.
 * False, with the mismatch empty, if none differs before the calls themselves do. */
bool probe_find_mismatch(struct probe_mismatch *mismatch, const char *const traces[2],
			 const struct noise_options *options);
void probe_mismatch_deinit(struct probe_mismatch *mismatch);
