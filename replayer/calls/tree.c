/* A whole tree: freeing it, and what its writers share. */
#include "replayer/calls/tree.h"

#include "common/base/output.h"

#include <json-c/json.h>

enum {
	LARGE_BYTES = 50000000
};

static void free_strings(char **items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(items[i]);
	free(items);
}

void tree_output_init(struct output *out, int fd)
{
	output_init(out, fd);
	out->warn_at = LARGE_BYTES;
	out->warning = "the tree has passed 50 MB, which is a lot to browse; "
		       "--max-nodes 50000 gives an overview, and --root FUNCTION one part";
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
	json_object_put(tree->select);
	*tree = (struct tree){ 0 };
}
