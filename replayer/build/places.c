/* What is at an address: its function, its name, and what a site there means for the tree. */
#include "common/base/diag.h"
#include "replayer/build/private.h"
#include "replayer/replay/jit_logs.h"

#include <string.h>
#include <sys/mman.h>

/* What follows the call in a retpoline, to catch speculation: pause, or lfence. */
static const char *const speculation_traps[] = { "\xf3\x90", "\x0f\xae\xe8" };

void places_deinit(struct builder *builder)
{
	if (builder->sites)
		munmap(builder->sites, builder->site_limit * sizeof *builder->sites);
	builder->sites = NULL;
	builder->site_limit = 0;
	vec_free(&builder->places);
}

/* Ids are sparse, so the table is memory that costs nothing until it is touched. */
void places_grow(struct traced_image *image)
{
	struct builder *builder = image->builder;
	const struct code_cache *cache = image->space->cache;
	const size_t size = cache->sites_used * sizeof *builder->sites;

	if (builder->cache_serial != cache->serial)
		places_deinit(builder);
	builder->cache_serial = cache->serial;
	if (builder->site_limit >= cache->sites_used)
		return;
	builder->sites = builder->sites ? mremap(builder->sites,
						 builder->site_limit * sizeof *builder->sites, size,
						 MREMAP_MAYMOVE)
					: mmap(NULL, size, PROT_READ | PROT_WRITE,
					       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (builder->sites == MAP_FAILED)
		diag_fail("out of memory");
	madvise(builder->sites, size, MADV_HUGEPAGE);
	builder->site_limit = cache->sites_used;
}

static const struct code_area *file_area(const struct traced_image *image, uint64_t address)
{
	const struct code_area *area = space_area_at(image->space, GUEST(address));

	return area && area->origin ? area : NULL;
}

bool places_share_module(const struct traced_image *image, uint64_t a, uint64_t b)
{
	const struct code_area *first = file_area(image, a), *second = file_area(image, b);

	return first && second && first->origin == second->origin;
}

bool place_continues(const struct traced_image *image, const struct place *place, uint64_t from)
{
	if (!place->is_part || !places_share_module(image, from, place->target))
		return false;

	const struct code_area *area = file_area(image, place->target);
	struct module *module = area->origin->module;

	return module_is_part_of(module, place->target - area->bias,
				 module_code_at(module, from - area->bias).owner);
}

/* The beginning of a recursive function may hold a whole round of it, whose calls are real. */
bool place_continues_by_call(const struct traced_image *image, const struct place *place,
			     uint64_t after)
{
	if (!place_continues(image, place, after - 1))
		return false;

	const struct code_area *area = file_area(image, place->target);

	return !module_calls_itself(area->origin->module, place->target - area->bias);
}

bool place_is_in_go(const struct traced_image *image, uint64_t address)
{
	const struct code_area *area = file_area(image, address);

	return area && module_is_go(area->origin->module);
}

static enum function_class class_of(const struct code_origin *origin)
{
	if (origin->facts->python)
		return CLASS_INTERPRETER;
	return module_is_c_library(origin->module) || module_is_loader(origin->module)
		       ? CLASS_C_LIBRARY
		       : CLASS_SHOWN;
}

/* These methods are also the slots behind `a[b]` and `a in b`, which nobody thinks of as calls. */
static bool is_operator(const char *name)
{
	const char *method = strrchr(name, '.');

	return method && (!strcmp(method, ".__getitem__") || !strcmp(method, ".__contains__"));
}

static void name_for_python(struct builder *builder, const struct code_origin *origin,
			    uint64_t address, struct place *place)
{
	const struct python_interpreter *python = builder->internals ? NULL : origin->facts->python;
	const char *name = python_builtin_at(origin->facts->builtins, address);

	if (python && (address == python->start_up || address == python->shut_down)) {
		name = address == python->start_up ? "<startup>" : "<shutdown>";
		place->class = CLASS_PHASE;
	}
	if (name && !(origin->facts->python && is_operator(name)))
		place->builtin = builder_intern(
			builder, &(struct function){ name, module_name(origin->module), NULL,
						     KIND_BUILTIN, NULL });
}

struct place place_at(const struct traced_image *image, uint64_t address)
{
	const struct code_area *area = file_area(image, address);

	if (!area)
		return (struct place){ .target = address,
				       .owner = OWNER_GENERATED,
				       .role = CODE_UNKNOWN,
				       .class = CLASS_C_LIBRARY };

	struct code_range range = module_code_at(area->origin->module, address - area->bias);
	struct place place = { .target = address,
			       .owner = range.owner + area->bias,
			       .role = (uint8_t)range.role,
			       .class = (uint8_t)class_of(area->origin),
			       .is_start = range.role == CODE_FUNCTION &&
					   range.start + area->bias == address };

	/* The names of hidden functions are not worth the search for a debug file. */
	if (place.is_start && (place.class != CLASS_INTERPRETER || image->builder->internals))
		place.is_part = module_is_part(area->origin->module, address - area->bias);
	if (area->origin->facts->builtins && (place.is_start || place.role == CODE_UNKNOWN))
		name_for_python(image->builder, area->origin, address - area->bias, &place);
	return place;
}

void place_complete_return(const struct traced_image *image, struct place *place)
{
	if (place->owner != OWNER_UNDECIDED)
		return;
	*place = place_at(image, place->target);
	place->action = ACTION_RETURN;
}

/* Sites outlive the code that they call, and processes share them, so they cannot keep these. */
static function_id name_generated(struct traced_image *image, uint64_t address)
{
	if (jit_logs_time(image->view) >= image->jit_expiry) {
		map_deinit(&image->jit_functions);
		image->jit_expiry = UINT64_MAX;
	}

	function_id function = (function_id)map_get(&image->jit_functions, address);

	if (function)
		return function;

	const struct jit_name logged = jit_logs_name(image->view, address);
	AUTO_FREE char *name = logged.name ? logged.name : xasprintf("%#lx", address);

	function = builder_intern(image->builder,
				  &(struct function){ name, NULL, logged.src, KIND_JIT, NULL });
	map_set(&image->jit_functions, address, function);
	image->jit_expiry = MIN(image->jit_expiry, logged.expiry);
	return function;
}

function_id place_name(struct traced_image *image, struct place *place)
{
	const struct code_area *area = file_area(image, place->target);

	if (!area)
		return name_generated(image, place->target);

	struct module *module = area->origin->module;
	uint64_t address = place->target - area->bias;
	struct function function = { .in = module_name(module) };

	if (image->builder->keeps_details) {
		struct function_name named = module_function_name(module, address);

		function.name = named.name;
		function.src = named.src;
		function.also = named.also;
	} else {
		function.name = module_name_at(module, address);
		function.also = module_other_names(module, address);
	}
	place->function = builder_intern(image->builder, &function);
	return place->function;
}

/* A call that only pushes an address: to learn the pc, or as the first half of a retpoline. */
static bool is_mere_push(const struct traced_image *image, const struct place *place)
{
	const struct code_area *area = file_area(image, place->after);

	if (place->target == place->after)
		return true;
	for (size_t i = 0; area && !place->is_start && i < COUNT_OF(speculation_traps); i++) {
		size_t size = strlen(speculation_traps[i]);
		const void *bytes =
			module_bytes(area->origin->module, place->after - area->bias, size);

		if (bytes && !memcmp(bytes, speculation_traps[i], size) &&
		    place_at(image, place->after).owner == place->owner)
			return true;
	}
	return false;
}

static enum site_action action_of(const struct traced_image *image, const struct place *place,
				  enum site_kind kind)
{
	if (kind == SITE_BRANCH)
		return ACTION_BRANCH;
	if (kind == SITE_BLOCK)
		return ACTION_BLOCK;
	if (kind == SITE_RETURN)
		return ACTION_RETURN;
	if (kind == SITE_CALL && is_mere_push(image, place))
		return ACTION_NONE;
	if (kind == SITE_CALL)
		return place->role == CODE_STUB ? ACTION_CALL_ONWARD : ACTION_CALL;
	return kind == SITE_CALL_INDIRECT ? ACTION_CALL_ONWARD : ACTION_JUMP;
}

static struct place describe_site(const struct traced_image *image, uint32_t id)
{
	const struct placement *placement = cache_placement_of_site(image->space->cache, id);

	if (!placement || id - placement->first_site >= placement->unit->sites.count)
		return (struct place){ .action = ACTION_NONE };

	const struct site *site = &placement->unit->sites.items[id - placement->first_site];
	const uint64_t base = placement->unit->mapping.base;
	struct place place = { .target = site->target + base };

	/* The function at the target of these is seldom needed, and is looked up when it is. */
	if (site->kind != SITE_RETURN && site->kind != SITE_CALL_INDIRECT &&
	    site->kind != SITE_BLOCK)
		place = place_at(image, place.target);
	place.after = site->after + base;
	place.has_returned = site->has_returned;
	if (site->is_bound) {
		place.action = place.role == CODE_STUB ? ACTION_CALL_ONWARD : ACTION_CALL;
		return place;
	}
	if (site->kind == SITE_CALL || site->kind == SITE_JUMP)
		python_reach_directly(image, &place, site->kind == SITE_CALL ? place.after : 0);
	place.action = (uint8_t)action_of(image, &place, site->kind);
	place.is_no_call =
		place.action == ACTION_CALL && place_continues_by_call(image, &place, place.after);
	return place;
}

struct place *places_resolve(struct traced_image *image, uint32_t id)
{
	struct builder *builder = image->builder;

	if (!builder->places.count)
		vec_push(&builder->places, (struct place){ 0 });
	builder->sites[id].place = (uint32_t)builder->places.count;
	vec_push(&builder->places, describe_site(image, id));
	return vec_last(&builder->places);
}
