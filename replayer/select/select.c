/* Applies the options that choose a part of a tree: matching globs, and ordering the passes. */
#include "replayer/select/select.h"

#include "common/base/diag.h"
#include "replayer/calls/shorten.h"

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

bool selection_has_globs(const struct selection *selection)
{
	return selection->root.count || selection->only.count || selection->hide.count;
}

bool selection_is_empty(const struct selection *selection)
{
	return !selection_has_globs(selection) && !selection->depth && !selection->max_nodes &&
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

static bool matches_alias(const char *glob, const struct function *function)
{
	for (const char *rest = function->also; rest;) {
		AUTO_FREE char *name = function_next_alias(&rest);

		if (matches(glob, name) ||
		    matches_in_module(glob, &(struct function){ .name = name, .in = function->in }))
			return true;
	}
	return false;
}

static bool matches_name(const char *glob, const struct function *function)
{
	return matches(glob, function->name) || matches_in_module(glob, function) ||
	       strcmp(glob, shorten_name(function->name).text) == 0 ||
	       matches_alias(glob, function);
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

/* An inlined call is native too. */
static bool matches_kind(const char *glob, enum call_kind kind)
{
	return matches(glob, call_kind_word(kind)) ||
	       (!call_kind_name(kind) && matches(glob, "native"));
}

static bool matches_anywhere(const char *glob, const struct function *function)
{
	if (strncmp(glob, KIND_PREFIX, strlen(KIND_PREFIX)) == 0 &&
	    matches_kind(glob + strlen(KIND_PREFIX), function->kind))
		return true;
	return matches_name(glob, function) || matches(glob, function->in) ||
	       (function->src && matches_source(glob, function->src));
}

typedef bool matcher(const char *glob, const struct function *function);

static bool matches_any(const struct globs *globs, matcher *match, const struct function *function)
{
	vec_each(glob, globs)
		if (match(*glob, function))
			return true;
	return false;
}

unsigned selection_choice(const struct selection *selection, const struct function *function)
{
	const bool inner = (!selection->only.count ||
			    matches_any(&selection->only, matches_anywhere, function)) &&
			   !matches_any(&selection->hide, matches_anywhere, function);
	const bool root = selection->root.count
				  ? matches_any(&selection->root, matches_name, function)
				  : inner;

	return (inner ? CHOICE_INNER : 0U) | (root ? CHOICE_ROOT : 0U);
}

static bool is_root(const void *globs, const struct function *function)
{
	return matches_any(globs, matches_name, function);
}

struct function_choice selection_roots(const struct selection *selection)
{
	return (struct function_choice){ .includes = selection->root.count ? is_root : NULL,
					 .context = &selection->root };
}

static void warn_unmatched(const struct function_table *functions, const char *option,
			   const struct globs *globs, matcher *match)
{
	vec_each(glob, globs) {
		bool any = false;

		for (function_id id = 1; !any && id < functions_limit(functions); id++)
			any = match(*glob, functions_get(functions, id));
		if (!any)
			diag_warn("%s '%s' matches nothing; calltrace stats lists the functions",
				  option, *glob);
	}
}

static bool has_thread(const struct tree *tree, const char *id)
{
	vec_each(thread, &tree->threads)
		if (strcmp(thread->id, id) == 0)
			return true;
	return false;
}

void selection_check_thread(const struct selection *selection, const struct tree *tree)
{
	if (selection->thread && !has_thread(tree, selection->thread))
		diag_fail("the trace has no thread '%s'; "
			  "calltrace tree --format text --depth 1 lists them",
			  selection->thread);
}

void selection_check_globs(const struct selection *selection,
			   const struct function_table *functions)
{
	warn_unmatched(functions, "--root", &selection->root, matches_name);
	warn_unmatched(functions, "--only", &selection->only, matches_anywhere);
	warn_unmatched(functions, "--hide", &selection->hide, matches_anywhere);
}

static void apply_globs(const struct selection *selection, struct tree *tree)
{
	const struct function_table *functions = tree->functions;
	AUTO_FREE uint8_t *choices = xcalloc(functions_limit(functions), sizeof *choices);

	for (function_id id = 1; id < functions_limit(functions); id++)
		choices[id] = (uint8_t)selection_choice(selection, functions_get(functions, id));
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
	selection_check_thread(selection, tree);
	selection_check_globs(selection, tree->functions);
	if (selection->thread)
		keep_thread(tree, selection->thread);
	if (selection_has_globs(selection))
		apply_globs(selection, tree);
	if (selection->depth || selection->max_nodes)
		tree_cut(tree, selection->depth, selection->max_nodes);
	if (!tree->select)
		tree->select = json_object_new_object();
	describe(selection, tree->select);
}
