/* The helpers that the writers of trees share. */
#include "replayer/formats/write_tree.h"

enum {
	LARGE_BYTES = 50000000
};

void tree_output_init(struct output *out, int fd)
{
	output_init(out, fd);
	out->warn_at = LARGE_BYTES;
	out->warning = "the tree has passed 50 MB, which is a lot to browse; "
		       "--max-nodes 50000 gives an overview, and --root FUNCTION one part";
}

void labels_init(struct labels *labels, const struct function_table *functions,
		 char *(*make)(const struct function *function))
{
	*labels = (struct labels){ functions, make,
				   xcalloc(functions_limit(functions), sizeof(char *)) };
}

void labels_deinit(struct labels *labels)
{
	for (function_id id = 0; id < functions_limit(labels->functions); id++)
		free(labels->texts[id]);
	free(labels->texts);
}

const char *labels_get(struct labels *labels, function_id id)
{
	if (!labels->texts[id])
		labels->texts[id] = labels->make(functions_get(labels->functions, id));
	return labels->texts[id];
}
