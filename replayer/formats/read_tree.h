/* Reads a tree file as a stream, however another tool has saved it since. */
#pragma once

#include "replayer/calls/tree.h"

/* Fills a tree that has its table and its store but is otherwise empty. Returns NULL, or what is
 * wrong and at which offset, which the caller frees. Either way the tree needs tree_deinit. */
char *tree_read_json(struct tree *tree, int fd);
