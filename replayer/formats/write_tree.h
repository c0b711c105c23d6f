/* The writers of trees and counts, and the helpers that they share. */
#pragma once

#include "common/base/output.h"
#include "replayer/calls/tree.h"

/* Each writes the tree to a descriptor, and returns 0 or a negative errno. */
int tree_write_json(const struct tree *tree, int fd);
int tree_write_jsonl(const struct tree *tree, int fd);
int tree_write_text(const struct tree *tree, int fd);
int tree_write_folded(const struct tree *tree, int fd);
int tree_write_perfetto(const struct tree *tree, int fd);

/* Prints how often each function was called; `counts` is indexed by function_id, up to
 * functions_limit. Returns 0 or a negative errno. */
int stats_write(const struct function_table *functions, const uint64_t *counts, bool json, int fd);

/* Like output_init, with a warning once the text is too large to browse. */
void tree_output_init(struct output *out, int fd);

/* A text for each function, made on first need. */
struct labels {
	const struct function_table *functions;
	char *(*make)(const struct function *function);
	char **texts;
};

void labels_init(struct labels *labels, const struct function_table *functions,
		 char *(*make)(const struct function *function));
void labels_deinit(struct labels *labels);
const char *labels_get(struct labels *labels, function_id id);
