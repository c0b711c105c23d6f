/* Reads the pages of checkpoints, and keeps the frames that they are in. */
#include "replayer/replay/page_cache.h"

#include "common/base/alloc.h"
#include "common/trace/manifest.h"
#include "common/trace/stream.h"

enum {
	CACHE_BUDGET = 96 << 20
};

struct page_frame {
	size_t size;
	uint8_t bytes[];
};

void page_cache_clear(struct page_cache *cache)
{
	for (size_t i = 0; i < cache->frames.capacity; i++)
		free((void *)(uintptr_t)cache->frames.slots[i].value);
	map_deinit(&cache->frames);
	cache->size = 0;
}

/* One that cannot be read comes back empty. */
static struct page_frame *read_frame(int trace_fd, const struct page_reference *page)
{
	struct page_frame *frame = xmalloc(sizeof *frame + STREAM_FRAME_MAX);
	struct stream_reader *reader = stream_open(trace_fd, page->stream);

	frame->size = 0;
	if (reader) {
		stream_seek(reader, page->position);
		stream_read(reader, frame->bytes, &frame->size);
		stream_close(reader);
	}
	return xrealloc(frame, sizeof *frame + frame->size);
}

const uint8_t *page_cache_fetch(struct page_cache *cache, int trace_fd,
				const struct page_reference *page)
{
	if (page->stream >= TRACE_IMAGES_MAX || page->position > UINT64_MAX / TRACE_IMAGES_MAX)
		return NULL;

	const uint64_t key = page->position * TRACE_IMAGES_MAX + page->stream;
	struct page_frame *frame = map_get_pointer(&cache->frames, key);

	if (!frame) {
		if (cache->size > CACHE_BUDGET)
			page_cache_clear(cache);
		frame = read_frame(trace_fd, page);
		cache->size += frame->size;
		map_set_pointer(&cache->frames, key, frame);
	}
	return page->index < frame->size / PAGE_BYTES ? frame->bytes + page->index * PAGE_BYTES
						      : NULL;
}
