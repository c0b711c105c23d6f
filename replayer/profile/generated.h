/* Keeps the bytes of generated blocks, which may be gone by the time that their events are told. */
#pragma once

#include "replayer/replay/replay.h"

/* All zeros is an empty one. */
struct generated_code {
	struct map blocks; /* their bytes, by cache and site */
	struct map taken;  /* how many sites have been seen, by cache and a unit's first site */

	/* Memory as it was at the last request for a translation. */
	uint8_t *copy;
	uint64_t copy_start, copy_end;
};

/* An observer calls these before and after it takes events. `left` is how many it did not take. */
void generated_before_events(struct generated_code *code, const struct replay_view *view);
void generated_after_events(struct generated_code *code, const struct replay_view *view,
			    size_t left);

/* The bytes of a site's block, or NULL. They last until generated_deinit. */
const uint8_t *generated_bytes(const struct generated_code *code, const struct code_cache *cache,
			       uint32_t site);
void generated_deinit(struct generated_code *code);

/* Tells a site from all the others of a replay. */
static inline uint64_t site_key(const struct code_cache *cache, uint32_t site)
{
	return (uint64_t)cache->serial << 32 | site;
}
