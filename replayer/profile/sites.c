/* Makes a profile's blocks from the translator's sites, and names those of generated code. */
#include "replayer/profile/sites.h"

#include "replayer/replay/jit_logs.h"

#define NO_BLOCK UINT32_MAX /* a site of another kind */

/* Returns the name's expiry. */
static uint64_t name_block(struct profile *profile, struct replay_view *view,
			   struct counted_block *block)
{
	if (block->module || !profile->lists_blocks)
		return 0;

	const struct jit_name logged = jit_logs_name(view, block->start);

	block->name = logged.name
			      ? functions_intern(profile->tree.functions,
						 &(struct function){ logged.name, NULL, logged.src,
								     KIND_JIT, NULL })
			      : 0;
	block->named_start = logged.start;
	free(logged.name);
	return logged.expiry == UINT64_MAX ? 0 : logged.expiry;
}

static block_id add_block(struct block_sites *sites, struct profile *profile,
			  struct counted_block block, uint64_t expiry)
{
	block.count = 0;
	vec_push(&profile->entered, block);
	vec_push(&sites->expiries, expiry);
	return (block_id)profile->entered.count;
}

static const uint8_t *keep_bytes(struct profile *profile, const struct unit *unit,
				 const struct site *site)
{
	if (unit->of_file || !profile->lists_blocks)
		return NULL;
	vec_push(&profile->generated,
		 xmemdup(unit->originals.items + site->original, site->after - site->target));
	return *vec_last(&profile->generated);
}

static block_id add_site(struct block_sites *sites, struct profile *profile,
			 struct replay_view *view, uint32_t id)
{
	const struct code_space *space = view->space;
	const struct placement *placement = cache_placement_of_site(space->cache, id);

	if (!placement || id - placement->first_site >= placement->unit->sites.count)
		return NO_BLOCK;

	const struct site *site = &placement->unit->sites.items[id - placement->first_site];

	if (site->kind != SITE_BLOCK)
		return NO_BLOCK;

	const uint64_t address = site->target + placement->unit->mapping.base;
	const struct code_area *area = space_area_at(space, GUEST(address));
	const bool of_file = area && area->origin;
	const uint64_t start = address - (of_file ? area->bias : 0);
	struct counted_block block = {
		.module = of_file ? area->origin->module : NULL,
		.start = start,
		.end = start + (site->after - site->target),
		.instructions = site->instructions,
		.bytes = of_file ? NULL : keep_bytes(profile, placement->unit, site),
	};
	const uint64_t expiry = name_block(profile, view, &block);

	return add_block(sites, profile, block, expiry);
}

static block_id rename_block(struct block_sites *sites, struct profile *profile,
			     struct replay_view *view, block_id id)
{
	struct counted_block block = profile->entered.items[id - 1];
	const uint64_t expiry = name_block(profile, view, &block);

	if (blocks_compare(&block, &profile->entered.items[id - 1]) != 0)
		return add_block(sites, profile, block, expiry);
	sites->expiries.items[id - 1] = expiry;
	return id;
}

block_id sites_block(struct block_sites *sites, struct profile *profile, struct replay_view *view,
		     uint32_t site)
{
	const uint64_t key = (uint64_t)view->space->cache->serial << 32 | site;
	const block_id known = (block_id)map_get(&sites->blocks, key);

	if (known == NO_BLOCK)
		return 0;

	const uint64_t expiry = known ? sites->expiries.items[known - 1] : 0;

	if (known && (!expiry || jit_logs_time(view) < expiry))
		return known;

	const block_id block = known ? rename_block(sites, profile, view, known)
				     : add_site(sites, profile, view, site);

	map_set(&sites->blocks, key, block);
	return block == NO_BLOCK ? 0 : block;
}

void sites_deinit(struct block_sites *sites)
{
	map_deinit(&sites->blocks);
	vec_free(&sites->expiries);
}
