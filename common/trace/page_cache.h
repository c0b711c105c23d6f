/* Reads the pages of checkpoints. Those of one checkpoint are scattered over the chunks of all the
 * earlier ones, so chunks are kept once they are decompressed. */
#pragma once

#include "common/base/map.h"
#include "common/trace/records.h"

/* All zeros is an empty one. */
struct page_cache {
	struct map chunks;
	size_t size;
};

/* NULL if the page is damaged or missing. It holds until the next call. */
const uint8_t *page_cache_fetch(struct page_cache *cache, int trace_fd,
				const struct page_reference *page);

/* Frees all that it holds. */
void page_cache_clear(struct page_cache *cache);
