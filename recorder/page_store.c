/* The pages of checkpoints, each stored once. */
#include "common/base/hash.h"
#include "recorder/recorder.h"

#include <string.h>

void page_store_begin(struct recorder *recorder, bool standing_alone)
{
	struct page_store *store = &recorder->pages;

	if (standing_alone) {
		map_deinit(&store->by_hash);
		store->pages.count = 0;
	}
	store->writer = history_create_stream(recorder, &store->stream);
	store->pending = xmalloc(PAGES_IN_CHUNK * PAGE_BYTES);
}

static void write_pending(struct recorder *recorder)
{
	struct page_store *store = &recorder->pages;

	if (store->writer && store->pending_count)
		history_write(recorder, store->stream, store->writer, store->pending,
			      store->pending_count * PAGE_BYTES);
	store->pending_count = 0;
}

struct page_reference page_store_add(struct recorder *recorder, const uint8_t *page)
{
	struct page_store *store = &recorder->pages;
	uint64_t hash[2];

	hash_128(page, PAGE_BYTES, (uint8_t *)hash);

	uint64_t known = map_get(&store->by_hash, hash[0]);

	if (known && store->pages.items[known - 1].second_hash == hash[1])
		return store->pages.items[known - 1].reference;

	const struct page_reference reference = { hash[0],
						  store->writer ? stream_position(store->writer)
								: 0,
						  store->stream, store->pending_count };

	vec_push(&store->pages, (struct stored_page){ reference, hash[1] });
	map_set(&store->by_hash, hash[0], store->pages.count);
	memcpy(store->pending + store->pending_count++ * PAGE_BYTES, page, PAGE_BYTES);
	if (store->pending_count == PAGES_IN_CHUNK)
		write_pending(recorder);
	return reference;
}

void page_store_end(struct recorder *recorder)
{
	struct page_store *store = &recorder->pages;

	write_pending(recorder);
	if (store->writer)
		history_finish(recorder, store->stream, store->writer);
	free(store->pending);
}
