/* The options that choose a part of a tree, and the passes that apply them.
 *
 * Each pass adds nodes to the tree's store, and points its threads at new lists. */
#pragma once

#include "replayer/build/entries.h"
#include "replayer/calls/tree.h"

struct globs {
	const char **items;
	size_t count, capacity;
};

/* It borrows its strings. All zeros keeps everything. */
struct selection {
	struct globs root, only, hide;
	uint64_t depth, max_nodes;
	const char *thread;
};

void selection_deinit(struct selection *selection);
bool selection_has_globs(const struct selection *selection);
bool selection_is_empty(const struct selection *selection);

/* Cuts the tree, and fills in its `select`. Ends the program with a message if the thread is not
 * there, and warns of a glob that matches nothing. Uses the store's notes. */
void selection_apply(const struct selection *selection, struct tree *tree);

enum choice_flag {
	CHOICE_ROOT = 1, /* kept outside any kept call */
	CHOICE_INNER = 2 /* kept inside one */
};

/* The flags that the globs give a function. */
unsigned selection_choice(const struct selection *selection, const struct function *function);

/* The functions that --root chooses; with no --root, its `includes` is NULL. */
struct function_choice selection_roots(const struct selection *selection);

/* The error and the warnings of selection_apply, for those who have no tree to cut. */
void selection_check_thread(const struct selection *selection, const struct tree *tree);
void selection_check_globs(const struct selection *selection,
			   const struct function_table *functions);

/* Drops calls, whose children move up. `choices` has the flags of each function_id. */
void tree_filter(struct tree *tree, const uint8_t *choices);

/* Cuts to so many levels, and then to so many nodes. 0 is no limit. Uses the store's notes. */
void tree_cut(struct tree *tree, uint64_t depth, uint64_t max_nodes);
