/* Frees a tree and its threads, and names its trace. */
#include "replayer/calls/tree.h"

#include "common/base/hash.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <string.h>

static void free_strings(char **items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(items[i]);
	free(items);
}

void tree_thread_deinit(struct tree_thread *thread)
{
	vec_free(&thread->milestones);
	free(thread->id);
	free(thread->started);
	free_strings(thread->command.items, thread->command.count);
}

void tree_deinit(struct tree *tree)
{
	vec_each(thread, &tree->threads)
		tree_thread_deinit(thread);
	vec_each(module, &tree->modules) {
		free(module->name);
		free(module->path);
		free(module->hash);
		free(module->names);
	}
	vec_free(&tree->threads);
	vec_free(&tree->modules);
	free_strings(tree->command.items, tree->command.count);
	free_strings(tree->folded.items, tree->folded.count);
	free_strings(tree->line_texts.items, tree->line_texts.count);
	free(tree->trace);
	free(tree->directory);
	json_object_put(tree->select);
	*tree = (struct tree){ 0 };
}

/* It is made of what every format has. The times, to the nanosecond, tell like runs apart. */
char *tree_trace_id(const struct manifest *manifest)
{
	const uint64_t words[] = { (uint64_t)manifest->started, manifest->nanoseconds,
				   manifest->streams };
	uint64_t hash = hash_64(words, sizeof words, 0);

	vec_each(word, &manifest->command)
		hash = hash_64(*word, strlen(*word), hash);
	vec_each(checkpoint, &manifest->checkpoints)
		hash = hash_64(&checkpoint->nanoseconds, sizeof checkpoint->nanoseconds, hash);
	return xasprintf("%016" PRIx64, hash);
}
