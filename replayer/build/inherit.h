/* A thread's open calls when there is no history, named and folded as in a tree. */
#pragma once

#include "replayer/build/builder.h"

typedef VEC(function_id) function_list;

/* Innermost first, as functions of the tree's table whose `src` is the line that the call has come
 * to. The image is stopped. The caller frees the list. */
function_list inherit_describe(struct tree *tree, bool internals, struct replay_view *view,
			       const struct guest_regs *regs, uint64_t fs_base);
