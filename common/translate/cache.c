/* The code cache's memory: who has which part of it. */
#include "common/translate/cache.h"

#include "common/runtime/events.h"
#include "common/translate/file_units.h"

#include <sys/resource.h>

enum {
	CACHE_SIZE_MIN = 32 << 20,
	SHARE_OF_ADDRESS_SPACE = 8,
};

size_t cache_default_size(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY }, file = limit;

	getrlimit(RLIMIT_AS, &limit);
	getrlimit(RLIMIT_FSIZE, &file); /* shared memory counts as a file */

	size_t share =
		ALIGN_DOWN(MIN(limit.rlim_cur / SHARE_OF_ADDRESS_SPACE, file.rlim_cur), MIB(16));

	return MIN(MAX(share, CACHE_SIZE_MIN), CACHE_SIZE_MAX);
}

struct code_cache *cache_create(enum flavour flavour, const struct code_hooks *hooks, size_t size,
				struct failure *failure)
{
	static uint32_t serials;
	struct code_cache *cache = xmalloc(sizeof *cache);

	*cache = (struct code_cache){ .flavour = flavour,
				      .hooks = hooks,
				      .used = PAGE_BYTES,
				      .sites_used = FIRST_SITE,
				      .users = 1,
				      .serial = ++serials };
	if (shared_memory_init(&cache->memory, size, failure))
		return cache;
	free(cache);
	return NULL;
}

struct code_cache *cache_hold(struct code_cache *cache)
{
	cache->users++;
	return cache;
}

void cache_release(struct code_cache *cache)
{
	if (--cache->users)
		return;
	file_units_finish(cache);
	vec_free(&cache->placements);
	vec_free(&cache->free);
	shared_memory_deinit(&cache->memory);
	free(cache);
}

bool cache_renew_if_crowded(struct code_cache **cache, struct failure *failure)
{
	struct code_cache *old = *cache;

	if (!cache_is_crowded(old))
		return true;
	struct code_cache *empty =
		cache_create(old->flavour, old->hooks, old->memory.size, failure);

	if (empty) {
		*cache = empty;
		cache_release(old);
	}
	return empty;
}

uint32_t cache_allocate(struct code_cache *cache, uint32_t size)
{
	uint32_t at = ALIGN_UP(cache->used, size < HUGE_PAGE_BYTES ? 1 : (uint32_t)HUGE_PAGE_BYTES);

	vec_each(extent, &cache->free) {
		if (extent->size == size) {
			at = extent->at;
			*extent = cache->free.items[--cache->free.count];
			return at;
		}
	}
	if (size > cache->memory.size - at)
		return 0;
	cache->used = at + size;
	return at;
}

void cache_free(struct code_cache *cache, uint32_t at, uint32_t size)
{
	if (!at || !cache->users)
		return;
	shared_memory_discard(&cache->memory, at, size);
	vec_push(&cache->free, (struct cache_extent){ at, size });
}

const struct placement *cache_placement_at(const struct code_cache *cache, cache_addr address)
{
	vec_each(placement, &cache->placements)
		if (address.value - CACHE_BASE - placement->code_at < placement->code_capacity)
			return placement;
	return NULL;
}

const struct placement *cache_placement_of_site(const struct code_cache *cache, uint32_t site)
{
	vec_each(placement, &cache->placements)
		if (site - placement->first_site < placement->site_capacity)
			return placement;
	return NULL;
}
