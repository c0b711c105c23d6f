/* Prepares two trees for alignment, and notes what cannot be compared. */
#include "replayer/cause/calls/comparison.h"

#include "common/base/text.h"
#include "replayer/diff/modules.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <string.h>

#define STORE_BUDGET MIB(40) /* for each tree */
#define WARN(comparison, ...) vec_push(&(comparison)->warnings, xasprintf(__VA_ARGS__))

void comparison_tree_init(struct tree *tree)
{
	*tree = (struct tree){ .functions = functions_create(),
			       .store = store_create(STORE_BUDGET) };
}

void comparison_tree_deinit(struct tree *tree)
{
	store_destroy(tree->store);
	functions_destroy(tree->functions);
	tree_deinit(tree);
}

static char *select_text(const struct tree *tree)
{
	return tree->select ? text_of_json(tree->select) : xstrdup("{}");
}

static void warn_of_options(struct comparison *comparison)
{
	const struct view *a = &comparison->views[SIDE_A];
	const struct view *b = &comparison->views[SIDE_B];
	AUTO_FREE char *in_a = select_text(a->tree);
	AUTO_FREE char *in_b = select_text(b->tree);

	if (!json_object_equal(a->tree->select, b->tree->select))
		WARN(comparison,
		     "the trees were made with different options: \"select\" is %s in %s but %s in "
		     "%s",
		     in_a, a->name, in_b, b->name);
	else if (a->tree->select)
		WARN(comparison, "only the calls that \"select\" kept are compared: %s", in_a);
}

static void warn_of_names(struct comparison *comparison)
{
	const struct view *a = &comparison->views[SIDE_A];
	const struct view *b = &comparison->views[SIDE_B];

	for (size_t i = 0; i < a->tree->modules.count; i++) {
		const struct tree_module *module = &a->tree->modules.items[i];
		const struct tree_module *twin = module_twin(a->tree, module, b->tree);

		if (twin && module->names && twin->names && strcmp(module->names, twin->names) != 0)
			WARN(comparison,
			     "the names in %s come from %s in %s but from %s in %s, so a function "
			     "may be named differently",
			     module->name, module->names, a->name, twin->names, b->name);
	}
}

static void warn_of_holes(struct comparison *comparison, const struct view *view)
{
	if (!view->tree->complete)
		WARN(comparison, "%s is partial, so what came after its end is not compared",
		     view->name);
	if (view->total.omitted)
		WARN(comparison,
		     "calls that were cut from %s are not compared: %" PRIu64 " omitted",
		     view->name, view->total.omitted);
	if (view->total.gaps)
		WARN(comparison, "%s has gaps where calls could not be followed: %" PRIu64,
		     view->name, view->total.gaps);
}

struct viewing {
	struct comparison *comparison;
	const struct tree *trees;
	const char *const *names;
	const struct noise_options *options;
};

static void view_side(void *context, enum side side)
{
	const struct viewing *viewing = context;
	struct path_rules *paths = &viewing->comparison->paths[side];

	view_init(&viewing->comparison->views[side], viewing->names[side], &viewing->trees[side],
		  &viewing->trees[!side], viewing->options, paths);
}

void comparison_init(struct comparison *comparison, const struct tree trees[SIDES],
		     const char *const names[SIDES], const struct noise_options *options)
{
	*comparison = (struct comparison){ 0 };
	for (enum side side = 0; side < SIDES; side++)
		path_rules_init(&comparison->paths[side]);
	path_rules_pair(comparison->paths, trees);
	both_sides(view_side, &(struct viewing){ comparison, trees, names, options });
	for (enum side side = 0; side < SIDES; side++)
		warn_of_holes(comparison, &comparison->views[side]);
	warn_of_options(comparison);
	warn_of_names(comparison);
	reads_init(&comparison->inputs, comparison->views);
	if (comparison->inputs.gave_up)
		WARN(comparison,
		     "some reads repeat too often to compare, so inputs may be missing");
}

void comparison_deinit(struct comparison *comparison)
{
	vec_each(warning, &comparison->warnings)
		free(*warning);
	vec_free(&comparison->warnings);
	reads_deinit(&comparison->inputs);
	for (enum side side = 0; side < SIDES; side++) {
		view_deinit(&comparison->views[side]);
		path_rules_deinit(&comparison->paths[side]);
	}
}

uint64_t comparison_hidden(const struct comparison *comparison, enum noise noise)
{
	return count_add(comparison->views[SIDE_A].total.hidden[noise],
			 comparison->views[SIDE_B].total.hidden[noise]);
}

bool comparison_is_partial(const struct comparison *comparison)
{
	return !comparison->views[SIDE_A].tree->complete ||
	       !comparison->views[SIDE_B].tree->complete;
}
