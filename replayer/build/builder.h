/* Turns a replay's events into calls: nodes in a store, or just a count for each function. */
#pragma once

#include "replayer/calls/tree.h"
#include "replayer/replay/replay.h"

struct builder;

/* Fills `tree`, whose table must exist. If it has no store, calls are only counted. `internals`
 * keeps the C functions of a Python interpreter. */
struct builder *builder_create(struct tree *tree, bool internals);
void builder_destroy(struct builder *builder);

struct replay_observer builder_observer(struct builder *builder);

/* How often each function was called, by function_id, up to functions_limit. */
const uint64_t *builder_counts(const struct builder *builder);
