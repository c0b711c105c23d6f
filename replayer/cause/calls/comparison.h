/* Two trees that are ready to be aligned, and all that a report needs besides their differences. */
#pragma once

#include "replayer/cause/calls/reads.h"

/* It must not be moved. */
struct comparison {
	struct view views[SIDES];
	struct path_rules paths[SIDES];
	struct reads inputs;
	VEC(char *) warnings; /* each a reason why "same" would not be the whole truth */

	/* The caller sets these, after comparison_init. */
	const char *traces[SIDES]; /* both, or neither if nothing is to be replayed */
	bool lacks_traces;	   /* they were wanted, but tree files did not lead to them */
	bool output_differs;	   /* needed only where the calls are the same */
};

/* An empty tree, with a store and a table of its own. */
void comparison_tree_init(struct tree *tree);
void comparison_tree_deinit(struct tree *tree);

/* It borrows its arguments. Each tree has a store of its own. */
void comparison_init(struct comparison *comparison, const struct tree trees[SIDES],
		     const char *const names[SIDES], const struct noise_options *options);
void comparison_deinit(struct comparison *comparison);

/* How many calls of the two trees together were left out for this reason. */
uint64_t comparison_hidden(const struct comparison *comparison, enum noise noise);

bool comparison_is_partial(const struct comparison *comparison);
