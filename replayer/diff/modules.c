/* Pairs the modules of two trees. */
#include "replayer/diff/modules.h"

#include <string.h>

bool module_is_main(const struct tree *tree, const struct tree_module *module)
{
	if (module != tree->modules.items)
		return module->main;
	for (size_t i = 0; i < tree->modules.count; i++)
		if (tree->modules.items[i].main)
			return i == 0;
	return true;
}

static bool same_hash(const struct tree_module *a, const struct tree_module *b)
{
	return a->hash && b->hash ? strcmp(a->hash, b->hash) == 0 : a->hash == b->hash;
}

/* Of several, one with the same contents is preferred. */
static const struct tree_module *namesake(const struct tree_module *module,
					  const struct tree *other)
{
	const struct tree_module *found = NULL;

	for (size_t i = 0; i < other->modules.count; i++) {
		const struct tree_module *candidate = &other->modules.items[i];

		if (strcmp(candidate->name, module->name) == 0 &&
		    (!found || same_hash(candidate, module)))
			found = candidate;
	}
	return found;
}

const struct tree_module *module_twin(const struct tree *tree, const struct tree_module *module,
				      const struct tree *other)
{
	const struct tree_module *twin = namesake(module, other);
	size_t position = 0;

	if (twin || !module_is_main(tree, module))
		return twin;
	for (const struct tree_module *earlier = tree->modules.items; earlier < module; earlier++)
		position += module_is_main(tree, earlier) && !namesake(earlier, other);
	for (size_t i = 0; i < other->modules.count; i++) {
		twin = &other->modules.items[i];
		if (module_is_main(other, twin) && !namesake(twin, tree) && position-- == 0)
			return twin;
	}
	return NULL;
}

bool module_changed(const struct tree *tree, const struct tree_module *module,
		    const struct tree *other)
{
	const struct tree_module *twin = module_twin(tree, module, other);

	return twin && !same_hash(module, twin);
}
