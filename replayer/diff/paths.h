/* Paths without the parts that change from run to run: pids, inodes and temporary names. */
#pragma once

#include "common/base/map.h"
#include "replayer/calls/tree.h"

#include <regex.h>
#include <stdbool.h>

struct path_rules {
	regex_t *patterns;
	struct map known; /* a path's hash to its path_hash, for the paths that were seen lately */

	/* From path_rules_pair; else all zeros. */
	const struct tree *tree;
	const struct path_rules *other;
	char *folders[2]; /* both runs' working folders, masked, the longer first; if they differ */
	struct map fresh; /* the hashes of the names that this run made as mkstemp does */
};

void path_rules_init(struct path_rules *rules);
void path_rules_deinit(struct path_rules *rules);

/* Makes them the rules for two runs, before any other use. Each borrows its tree and the other. */
void path_rules_pair(struct path_rules rules[2], const struct tree trees[2]);

/* The run made this path as mkstemp does. */
void path_note_fresh(struct path_rules *rules, const char *path);

/* Whether the runs had other working folders, and the path, which may be NULL, is this run's or a
 * folder above it. */
bool path_is_above_folder(const struct path_rules *rules, const char *path);

/* The hash of a path with each part that plainly varies masked. It is 0 only for NULL. */
uint64_t path_hash(struct path_rules *rules, const char *path);

/* Whether two paths, which may be NULL, mean the same. It accepts more than equal masks do: a
 * random name may look like a word, and show as random only beside the other name. `a` is
 * of the rules' own run. */
bool paths_match(struct path_rules *rules, const char *a, const char *b);
