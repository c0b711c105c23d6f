/* What a replay executed, by block, by function and by call; and the reports of that. */
#pragma once

#include "common/base/map.h"
#include "replayer/build/from_trace.h"
#include "replayer/profile/blocks.h"
#include "replayer/profile/pypy_traces.h"
#include "replayer/select/select.h"

#include <stdio.h>

/* A block as it was entered: its index in `entered`, plus one. 0 is none. */
typedef uint32_t block_id;

struct function_cost {
	uint64_t calls;
	uint64_t self, inclusive; /* instructions */
	block_id first;		  /* that it ran */
};

/* How often a block ran on a function's account. */
struct block_cost {
	function_id function;
	block_id block;
	uint64_t count;
};

/* The calls of one function from one site in another. */
struct call_cost {
	function_id caller, callee;
	block_id site; /* the last that the caller ran, but for stubs */
	uint64_t calls;
	uint64_t instructions; /* all that those calls ran */
	uint64_t inclusive;    /* the same, but for calls within another call of the callee */
};

struct profile {
	struct replay *replay; /* it stays open, for its modules */
	struct tree tree;      /* for its functions */
	const struct selection *selection;
	uint64_t instructions; /* of the chosen thread and roots */
	VEC(struct counted_block) entered;
	struct block_counts counts; /* by address */

	/* Unless blocks are to be listed, generated code gets no names, bytes or traces. */
	bool lists_blocks;
	VEC(uint8_t *) generated; /* owns the bytes of blocks */
	struct pypy_traces pypy;

	/* These are empty unless calls were followed. */
	VEC(struct function_cost) functions; /* by function_id */
	VEC(struct block_cost) costs;	     /* sorted by function */
	VEC(struct call_cost) calls;	     /* sorted by caller, callee and site */
};

struct profile_request {
	bool callers, blocks, disassemble, json;
	void (*export)(const struct profile *profile, FILE *out); /* or NULL */
};

/* Replays a trace and prints a report on standard output. */
enum replay_status profile_report(const struct tree_source *source,
				  const struct selection *selection,
				  const struct profile_request *request);

/* Fills a profile that is all zeros but for `selection` and `lists_blocks`. A selection that is not
 * empty needs `follows_calls`. Fails with a message if the trace cannot be replayed. */
enum replay_status profile_collect(struct profile *profile, const struct tree_source *source,
				   bool follows_calls);
void profile_deinit(struct profile *profile);

/* Whether the globs keep the row of a block or a trace that is in this function. */
bool profile_keeps_row(const struct profile *profile, const struct function *function);

/* As JSON, these three write keys of an object that is open, each after a comma. */
void profile_write_blocks(const struct profile *profile, const struct profile_request *request,
			  FILE *out);
void profile_write_pypy(const struct profile *profile, bool json, FILE *out);
void profile_write_callers(const struct profile *profile, bool json, FILE *out);

void profile_write_callgrind(const struct profile *profile, FILE *out);
void profile_write_llvm(const struct profile *profile, FILE *out);

/* Prints a name and, in brackets, its kind and module. */
void profile_print_function(FILE *out, const struct function *function);

/* qsort, for a vector that may be empty. */
#define profile_sort(vec, compare)                                                                 \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

static inline int profile_compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}
