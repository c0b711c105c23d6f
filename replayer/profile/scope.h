/* What SELECT makes of each call as it opens. It keeps the calls that selection_apply would. */
#pragma once

#include "replayer/select/select.h"

struct scope {
	const struct selection *selection;
	const struct tree *tree;
	VEC(uint8_t) choices; /* by function_id */
};

struct standing {
	bool in_thread; /* the chosen one */
	bool in_part;	/* also in a --root, if there is one: its instructions count */
	bool in_depth;	/* also above the cut: its blocks count */
	bool is_kept;	/* also passed by --only and --hide: it has a row */
	uint64_t level; /* how many calls the globs keep, up to and with this one */
};

/* What a thread's roots hang under. `thread` is the index of its entry in the tree. */
struct standing scope_of_thread(const struct scope *scope, size_t thread);

struct standing scope_of_call(struct scope *scope, const struct standing *parent,
			      function_id function);
void scope_deinit(struct scope *scope);
