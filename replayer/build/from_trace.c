/* Replays a trace into a whole tree, into a count for each function, or for a listener. */
#include "replayer/build/from_trace.h"

#include "replayer/build/source/lines.h"
#include "replayer/build/source/python_values.h"
#include "replayer/build/source/values.h"

#include <json-c/json.h>
#include <string.h>

static void add_module(struct tree *tree, const struct replay_module *module, bool internals)
{
	const struct code_origin *origin = &module->origin;
	const struct tree_module entry = { .name = xstrdup(module_name(origin->module)),
					   .path = xstrdup(module->path),
					   .hash = xstrdup(file_hash_text(origin->file->hash).text),
					   .names = xstrdup(module_names_source(origin->module)),
					   .main = module->is_main };

	vec_push(&tree->modules, entry);
	if (origin->facts->python && !internals)
		vec_push(&tree->folded, xstrdup(entry.name));
}

static int compare_threads(const void *a, const void *b)
{
	return strverscmp(((const struct tree_thread *)a)->id, ((const struct tree_thread *)b)->id);
}

static void describe_run(struct tree *tree, struct replay *replay, bool internals)
{
	const struct manifest *manifest = replay_manifest(replay);
	size_t count, first = 0;
	struct replay_module *const *modules = replay_modules(replay, &count);

	vec_each(word, &manifest->command)
		vec_push(&tree->command, xstrdup(*word));
	tree->trace = tree_trace_id(manifest);
	tree->directory = manifest->directory ? xstrdup(manifest->directory) : NULL;
	tree->exit = manifest->exit;
	if (tree->threads.count)
		qsort(tree->threads.items, tree->threads.count, sizeof *tree->threads.items,
		      compare_threads);
	while (first < count && !modules[first]->is_main)
		first++;
	if (first < count)
		add_module(tree, modules[first], internals);
	for (size_t i = 0; i < count; i++)
		if (i != first)
			add_module(tree, modules[i], internals);
}

static void select_checkpoint(struct tree *tree, const char *key, uint64_t id)
{
	if (!tree->select)
		tree->select = json_object_new_object();
	json_object_object_add(tree->select, key, json_object_new_uint64(id));
}

/* A trace whose beginning was dropped is a window too, so its tree says where it starts. */
static void describe_window(struct tree *tree, const struct replay *replay,
			    struct replay_window window)
{
	const struct manifest *manifest = replay_manifest(replay);
	const struct manifest_checkpoint *first = manifest->checkpoints.items;

	while (window.has_to && first->image != replay_checkpoint(replay, window.to)->image)
		first++;
	if (window.has_from)
		select_checkpoint(tree, "from", window.from);
	else if (manifest->dropped && first)
		select_checkpoint(tree, "from", first->id);
	if (window.has_to)
		select_checkpoint(tree, "to", window.to);
}

/* `*is_enough` says whether the listeners heard all the roots. */
static enum replay_status build(struct tree *tree, const struct tree_source *source,
				uint64_t **counts, bool *is_enough)
{
	struct replay *replay = replay_open(source->trace, FAILURE_IS_FATAL);
	struct builder *builder = builder_create(tree, source->internals ? BUILD_INTERNALS : 0);
	struct function_choice roots = source->roots;
	struct listener values = values_listener();
	struct lines *lines = source->lines || source->inlined ? lines_create(source, tree) : NULL;
	struct python_listener python;

	python_listener_init(&python, source->lines ? lines : NULL, source->values && tree->store);
	replay_set_window(replay, source->window);
	if (source->milestones)
		builder_mark_milestones(builder);
	if (source->values && tree->store)
		builder_listen(builder, &values);
	if (lines)
		builder_listen(builder, lines_listener(lines));
	if (python.listener.looks)
		builder_listen(builder, &python.listener);
	roots.internals = source->internals;
	roots.inlined = source->inlined;
	if (roots.includes)
		builder_focus(builder, &roots);

	const struct replay_observer observer =
		builder_observer(builder, source->jobs ? source->jobs : replay_default_jobs());
	enum replay_status status = replay_run(replay, &observer);

	tree->complete = status == REPLAY_WHOLE;
	*is_enough = !builder_missed_roots(builder);
	lines_finish(lines);
	if (counts) {
		*counts = xmemdup(builder_counts(builder),
				  functions_limit(tree->functions) * sizeof **counts);
	} else if (*is_enough) {
		describe_window(tree, replay, source->window);
		describe_run(tree, replay, source->internals);
	}
	builder_destroy(builder);
	replay_close(replay);
	return status;
}

enum replay_status tree_from_trace(struct tree *tree, const struct tree_source *source)
{
	struct tree_source everywhere = *source;
	bool is_enough;
	const enum replay_status status = build(tree, source, NULL, &is_enough);

	if (is_enough)
		return status;
	vec_each(thread, &tree->threads)
		tree_thread_deinit(thread);
	tree->threads.count = 0;
	everywhere.roots.includes = NULL;
	return build(tree, &everywhere, NULL, &is_enough);
}

enum replay_status counts_from_trace(struct function_table *functions,
				     const struct tree_source *source, uint64_t **counts)
{
	struct tree tree = { .functions = functions };
	bool is_enough;
	enum replay_status status = build(&tree, source, counts, &is_enough);

	tree_deinit(&tree);
	return status;
}

bool listen_to_trace(struct listener *listener, const char *trace, const struct near_steps *near)
{
	struct replay *replay = replay_open(trace, FAILURE_IS_FATAL);
	struct tree tree = { .functions = functions_create() };
	struct builder *builder = builder_create(&tree, BUILD_FOR_LISTENERS);

	builder_listen(builder, listener);
	if (near)
		builder_listen_near(builder, near);

	const struct replay_observer observer = builder_observer(builder, 1);

	replay_run(replay, &observer);

	const bool kept_its_place = !builder_lost_its_place(builder);

	builder_destroy(builder);
	functions_destroy(tree.functions);
	tree_deinit(&tree);
	replay_close(replay);
	return kept_its_place;
}
