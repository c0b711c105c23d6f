/* Paths without the parts that change from run to run: pids, inodes and temporary names. */
#pragma once

#include "common/base/map.h"

#include <regex.h>
#include <stdbool.h>

struct path_rules {
	regex_t *patterns;
	struct map known; /* a path's hash to its path_hash, for the paths that were seen lately */
};

void path_rules_init(struct path_rules *rules);
void path_rules_deinit(struct path_rules *rules);

/* The hash of a path with each part that plainly varies masked. It is 0 only for NULL. */
uint64_t path_hash(struct path_rules *rules, const char *path);

/* Whether two paths, which may be NULL, mean the same. It accepts more than equal masks do: a
 * random name may look like a word, and show as random only beside the other name. */
bool paths_match(const struct path_rules *rules, const char *a, const char *b);
