/* Pairs the modules of two trees. */
#pragma once

#include "replayer/calls/tree.h"

/* Whether it is a program's executable. A tree that marks none lists its own first. */
bool module_is_main(const struct tree *tree, const struct tree_module *module);

/* The module of `other` that stands for this one of `tree`, or NULL: one of the same name, or for
 * an executable that was renamed, the executable at the same position. */
const struct tree_module *module_twin(const struct tree *tree, const struct tree_module *module,
				      const struct tree *other);

/* Whether the module has a twin, with other contents. */
bool module_changed(const struct tree *tree, const struct tree_module *module,
		    const struct tree *other);
