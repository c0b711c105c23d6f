/* A tree as the diff sees it: without its noise, and with a key for each call.
 *
 * Nothing is copied. Each call has a summary; one with children keeps it, by its note in the store.
 * Two calls, of one tree or of both, have the same key when nothing under them differs. */
#pragma once

#include "replayer/calls/spool.h"
#include "replayer/calls/tree.h"
#include "replayer/diff/noise.h"
#include "replayer/diff/paths.h"
#include "replayer/diff/sides.h"

/* A hash of a row of keys, such that joining or repeating rows needs only their hashes. So it
 * does not matter how the row was folded, or how hidden calls divided it. */
struct row_hash {
	uint64_t value, scale, length;
};

/* Numbers of calls, with repeats counted. */
struct tally {
	uint64_t shown, reads, gaps, omitted;
	uint64_t hidden[NOISE_NONE];
};

struct summary {
	uint64_t label;		  /* its function, as far as that is compared */
	uint64_t key;		  /* that, how it ended, and all that is shown under it */
	struct row_hash children; /* those that are shown in its list, from any depth */
	struct tally below;	  /* without the call itself, but with its own `omitted` */
	enum role role;
	/* Its function, if the other tree lacks that, and the first such one shown under it. */
	function_id unique, unique_below;
	bool is_read; /* a system call that read from a path */
	bool is_gap;
};

struct view {
	const struct tree *tree;
	const char *name; /* of its file, or its trace */
	const struct noise_options *options;
	struct path_rules *paths;
	struct function_view *functions; /* by id */
	struct spool summaries;
	struct summed_piece *pieces; /* the latest, while it is being made */
	struct summary leaf;	     /* of the leaf that was asked about last */
	VEC(struct summary) threads; /* of their lists */
	struct tally total;
};

/* Summarises every call of `tree`, whose store must have no notes yet. It borrows everything. */
void view_init(struct view *view, const char *name, const struct tree *tree,
	       const struct tree *other, const struct noise_options *options,
	       struct path_rules *paths);
void view_deinit(struct view *view);

/* The summary of a call. It lasts until the next one is asked for. */
const struct summary *view_summary(struct view *view, node_id node);

const struct function *view_function(const struct view *view, node_id node);
