/* Reads the pages of checkpoints, and keeps the chunks that they are in. */
#include "common/trace/page_cache.h"

#include "common/base/alloc.h"
#include "common/trace/manifest.h"
#include "common/trace/stream.h"

enum {
	CACHE_BUDGET = 96 << 20
};

struct page_chunk {
	size_t size;
	uint8_t bytes[];
};

void page_cache_clear(struct page_cache *cache)
{
	for (size_t i = 0; i < cache->chunks.capacity; i++)
		free((void *)(uintptr_t)cache->chunks.slots[i].value);
	map_deinit(&cache->chunks);
	cache->size = 0;
}

/* One that cannot be read comes back empty. */
static struct page_chunk *read_chunk(int trace_fd, const struct page_reference *page)
{
	struct page_chunk *chunk = xmalloc(sizeof *chunk + STREAM_CHUNK_MAX);
	struct stream_reader *reader = stream_open(trace_fd, page->stream);

	chunk->size = 0;
	if (reader) {
		stream_seek(reader, page->position);
		stream_read(reader, chunk->bytes, &chunk->size);
		stream_close(reader);
	}
	return xrealloc(chunk, sizeof *chunk + chunk->size);
}

const uint8_t *page_cache_fetch(struct page_cache *cache, int trace_fd,
				const struct page_reference *page)
{
	if (page->stream >= TRACE_STREAMS_MAX || page->position > UINT64_MAX / TRACE_STREAMS_MAX)
		return NULL;

	const uint64_t key = page->position * TRACE_STREAMS_MAX + page->stream;
	struct page_chunk *chunk = map_get_pointer(&cache->chunks, key);

	if (!chunk) {
		if (cache->size > CACHE_BUDGET)
			page_cache_clear(cache);
		chunk = read_chunk(trace_fd, page);
		cache->size += chunk->size;
		map_set_pointer(&cache->chunks, key, chunk);
	}
	return page->index < chunk->size / PAGE_BYTES ? chunk->bytes + page->index * PAGE_BYTES
						      : NULL;
}
