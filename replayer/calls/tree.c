/* Frees a tree and its threads. */
#include "replayer/calls/tree.h"

#include <json-c/json.h>

static void free_strings(char **items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(items[i]);
	free(items);
}

void tree_thread_deinit(struct tree_thread *thread)
{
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
	json_object_put(tree->select);
	*tree = (struct tree){ 0 };
}
