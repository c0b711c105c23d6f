/* Applies the options that choose a part of a tree: matching globs, and ordering the passes. */
#include "replayer/tree/select.h"

#include "common/base/diag.h"
#include "replayer/tree/shorten.h"

#include <fnmatch.h>
#include <json-c/json.h>
#include <string.h>

#define KIND_PREFIX "kind:"

void selection_deinit(struct selection *selection)
{
	vec_free(&selection->root);
	vec_free(&selection->only);
	vec_free(&selection->hide);
}

static bool has_globs(const struct selection *selection)
{
	return selection->root.count || selection->only.count || selection->hide.count;
}

bool selection_is_empty(const struct selection *selection)
{
	return !has_globs(selection) && !selection->depth && !selection->max_nodes &&
	       !selection->thread;
}

/* A name such as `operator[]` matches as it is typed. */
static bool matches(const char *glob, const char *text)
{
	return text && (strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0);
}

/* MODULE:NAME tells namesakes apart. Two colons belong to a name. */
static bool matches_in_module(const char *glob, const struct function *function)
{
	const char *colon = strchr(glob, ':');

	if (!colon || colon[1] == ':' || !matches(colon + 1, function->name))
		return false;

	AUTO_FREE char *module = xasprintf("%.*s", (int)(colon - glob), glob);

	return matches(module, function->in);
}

static bool matches_name(const char *glob, const struct function *function)
{
	return matches(glob, function->name) || matches_in_module(glob, function) ||
	       strcmp(glob, shorten_name(function->name).text) == 0;
}

/* The file's path matches, or any tail of it that starts after a slash. */
static bool matches_source(const char *glob, const char *src)
{
	AUTO_FREE char *file = xstrdup(src);
	char *line = strrchr(file, ':');

	if (line)
		*line = '\0';
	for (const char *slash = strchr(file, '/'); slash; slash = strchr(slash + 1, '/'))
		if (matches(glob, slash + 1))
			return true;
	return matches(glob, file);
}

static bool matches_anywhere(const char *glob, const struct function *function)
{
	const char *kind = call_kind_name(function->kind);

	if (strncmp(glob, KIND_PREFIX, strlen(KIND_PREFIX)) == 0 &&
	    matches(glob + strlen(KIND_PREFIX), kind ? kind : "native"))
		return true;
	return matches_name(glob, function) || matches(glob, function->in) ||
	       (function->src && matches_source(glob, function->src));
}

/* Whether any of the globs matches, by function_id. The caller frees it. */
static bool *match_all(const struct function_table *functions, const char *option,
		       const struct globs *globs,
		       bool (*match)(const char *, const struct function *))
{
	bool *matched = xcalloc(functions_limit(functions), sizeof *matched);

	vec_each(glob, globs) {
		bool any = false;

		for (function_id id = 1; id < functions_limit(functions); id++)
			if (match(*glob, functions_get(functions, id)))
				matched[id] = any = true;
		if (!any)
			diag_warn("%s '%s' matches nothing; calltrace stats lists the functions",
				  option, *glob);
	}
	return matched;
}

static void apply_globs(const struct selection *selection, struct tree *tree)
{
	const struct function_table *functions = tree->functions;
	AUTO_FREE bool *root = match_all(functions, "--root", &selection->root, matches_name);
	AUTO_FREE bool *only = match_all(functions, "--only", &selection->only, matches_anywhere);
	AUTO_FREE bool *hide = match_all(functions, "--hide", &selection->hide, matches_anywhere);
	AUTO_FREE uint8_t *choices = xcalloc(functions_limit(functions), sizeof *choices);

	for (function_id id = 1; id < functions_limit(functions); id++) {
		bool inner = (only[id] || !selection->only.count) && !hide[id];

		if (inner)
			choices[id] |= CHOICE_INNER;
		if (selection->root.count ? root[id] : inner)
			choices[id] |= CHOICE_ROOT;
	}
	tree_filter(tree, choices);
}

static void keep_thread(struct tree *tree, const char *id)
{
	size_t kept = 0;

	vec_each(thread, &tree->threads) {
		if (strcmp(thread->id, id) == 0)
			tree->threads.items[kept++] = *thread;
		else
			tree_thread_deinit(thread);
	}
	tree->threads.count = kept;
	if (!kept)
		diag_fail("the trace has no thread '%s'; "
			  "calltrace tree --format text --depth 1 lists them",
			  id);
}

static void describe_globs(struct json_object *select, const char *key, const struct globs *globs)
{
	if (!globs->count)
		return;

	struct json_object *list = json_object_new_array();

	vec_each(glob, globs)
		json_object_array_add(list, json_object_new_string(*glob));
	json_object_object_add(select, key, list);
}

static void describe(const struct selection *selection, struct json_object *select)
{
	describe_globs(select, "root", &selection->root);
	describe_globs(select, "only", &selection->only);
	describe_globs(select, "hide", &selection->hide);
	if (selection->depth)
		json_object_object_add(select, "depth", json_object_new_uint64(selection->depth));
	if (selection->max_nodes)
		json_object_object_add(select, "max_nodes",
				       json_object_new_uint64(selection->max_nodes));
	if (selection->thread)
		json_object_object_add(select, "thread", json_object_new_string(selection->thread));
}

void selection_apply(const struct selection *selection, struct tree *tree)
{
	if (selection_is_empty(selection))
		return;
	if (selection->thread)
		keep_thread(tree, selection->thread);
	if (has_globs(selection))
		apply_globs(selection, tree);
	if (selection->depth || selection->max_nodes)
		tree_cut(tree, selection->depth, selection->max_nodes);
	if (!tree->select)
		tree->select = json_object_new_object();
	describe(selection, tree->select);
}
