/* What a replay and its copies have in common: the open trace, its modules, and the translations.
 */
#include "common/base/cpu_features.h"
#include "common/base/fast_paths.h"
#include "replayer/replay/session.h"

#include <asm/hwcap2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Format 1 names only the processor's features. If they suggest the same layout as ours do, it is
 * taken to be ours. */
static void compare_processors(struct replay_source *source)
{
	const struct manifest *manifest = &source->manifest;
	AUTO_FREE char *features = cpu_features();
	const struct xsave_layout own = xsave_layout_here(),
				  like_own = xsave_layout_guess(features);
	struct xsave_layout recorded = manifest->xsave;

	if (!recorded.features) {
		recorded = xsave_layout_guess(manifest->cpu);
		if (!memcmp(&recorded, &like_own, sizeof recorded))
			recorded = own;
	}
	source->own_xsave = own;
	source->recorded_xsave = recorded;
	source->is_foreign =
		!fast_path_is_on(FAST_PATH_XSAVE) || memcmp(&recorded, &own, sizeof own) != 0;
	source->is_foreign &= own.features && recorded.features;
	source->may_switch = fast_path_is_on(FAST_PATH_SWITCHES) && own.features &&
			     getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
	source->missing_features = cpu_features_missing(manifest->cpu);
}

struct replay_source *source_open(const char *path, struct failure *failure)
{
	struct manifest manifest;
	const int fd = manifest_open_trace(path, &manifest, failure);

	if (fd < 0)
		return NULL;

	struct replay_source *source = xmalloc(sizeof *source);

	*source = (struct replay_source){ .users = 1,
					  .path = xstrdup(path),
					  .fd = fd,
					  .manifest = manifest,
					  .files = file_store_open(fd) };
	compare_processors(source);
	hotline_init(&source->hotline);
	source->reads_ahead = fast_path_is_on(FAST_PATH_READ_AHEAD);
	if (manifest.region == REGION_BASE)
		return source;
	failure_set(
		failure,
		"%s was recorded with calltrace's region at %#lx, and this build has it at %#lx",
		path, manifest.region, REGION_BASE);
	source_release(source);
	return NULL;
}

static void destroy_module(struct replay_module *module)
{
	if (module->facts_under_python.builtins)
		python_builtins_close(module->facts_under_python.builtins);
	if (module->origin.module)
		module_close(module->origin.module);
	free((void *)module->facts.python);
	free(module->path);
	free(module->first_thread);
	free(module);
}

void source_release(struct replay_source *source)
{
	if (--source->users)
		return;
	vec_each(cache, &source->caches)
		cache_release(*cache);
	vec_free(&source->caches);
	page_cache_clear(&source->pages);
	vec_each(module, &source->modules)
		destroy_module(*module);
	vec_free(&source->modules);
	file_store_close(source->files);
	manifest_deinit(&source->manifest);
	close(source->fd);
	free(source->missing_features);
	free(source->path);
	free(source);
}

static struct code_cache **find_cache(const struct replay_source *source, enum flavour flavour)
{
	vec_each(cache, &source->caches)
		if ((*cache)->flavour == flavour)
			return cache;
	return NULL;
}

bool source_cache_is_crowded(const struct replay_source *source, enum flavour flavour)
{
	struct code_cache **cache = find_cache(source, flavour);

	return cache && cache_is_crowded(*cache);
}

struct code_cache *source_cache(struct replay_source *source, enum flavour flavour,
				struct failure *failure)
{
	struct code_cache **known = find_cache(source, flavour);

	if (known)
		return cache_renew_if_crowded(known, failure) ? *known : NULL;

	struct code_cache *cache =
		cache_create(flavour, &python_hooks, cache_default_size(), failure);

	if (cache)
		vec_push(&source->caches, cache);
	return cache;
}

static struct replay_module *find_or_add_module(struct replay_source *source,
						const struct stored_file *file, const char *path)
{
	vec_each(known, &source->modules)
		if ((*known)->origin.file == file && !strcmp((*known)->path, path))
			return *known;

	struct replay_module *module = xcalloc(1, sizeof *module);

	module->origin = (struct code_origin){ .file = file, .facts = &module->facts };
	module->facts.path = module->path = xstrdup(path);
	vec_push(&source->modules, module);
	return module;
}

struct replay_module *source_module(struct replay_source *source, const struct stored_file *file,
				    const char *path, bool is_read)
{
	struct replay_module *module = find_or_add_module(source, file, path);

	if (is_read && !module->origin.module) {
		module->origin.module = module_open(file->bytes, file->size, path);
		module->facts.python = python_recognise(module->origin.module);
		module->facts.extension = python_extension_find(module->origin.module);
	}
	return module;
}

static int compare_modules(const void *a, const void *b)
{
	const struct replay_module *first = *(struct replay_module *const *)a;
	const struct replay_module *second = *(struct replay_module *const *)b;
	const int order = strverscmp(first->first_thread, second->first_thread);

	return order ? order : first->first_mapping < second->first_mapping ? -1 : 1;
}

struct replay_module *const *replay_modules(struct replay *replay, size_t *count)
{
	struct replay_source *source = replay->source;

	*count = source->modules.count;
	if (*count)
		qsort(source->modules.items, *count, sizeof(struct replay_module *),
		      compare_modules);
	return source->modules.items;
}
