/* Which pages of a shared object have changed, in order. Only the latest item for a page is kept,
 * so a process that has been away for long catches up in no more than the object's size. */
#include "recorder/shared/private.h"

enum {
	OUTDATED_MAX = 256, /* items, beyond as many as there are live ones */
};

static uint64_t key_of(const struct news_item *item)
{
	return item->offset | (item->size != PAGE_BYTES);
}

static void drop_outdated(struct shared_news *news)
{
	size_t kept = 0;

	vec_each(item, &news->items) {
		if (!item->size)
			continue;
		news->items.items[kept++] = *item;
		map_set(&news->latest, key_of(item), kept);
	}
	news->items.count = kept;
}

static void add(struct shared_news *news, struct news_item item)
{
	const uint64_t earlier = map_get(&news->latest, key_of(&item));

	if (earlier) {
		item.size = MAX(item.size, news->items.items[earlier - 1].size);
		news->items.items[earlier - 1].size = 0;
	}
	item.number = ++news->last_number;
	vec_push(&news->items, item);
	map_set(&news->latest, key_of(&item), news->items.count);
	if (news->items.count > 2 * news->latest.count + OUTDATED_MAX)
		drop_outdated(news);
}

void news_add_page(struct shared_news *news, uint64_t offset, uint64_t hash)
{
	add(news, (struct news_item){ .offset = offset, .size = PAGE_BYTES, .hash = hash });
}

void news_add_range(struct shared_news *news, uint64_t offset, uint64_t size)
{
	const uint64_t start = ALIGN_DOWN(offset, PAGE_BYTES);

	if (size > SMALL_VIEW_PAGES * PAGE_BYTES) {
		add(news, (struct news_item){ .offset = start,
					      .size = MIN(size, INT64_MAX) + (offset - start),
					      .hash = HASH_UNKNOWN });
		return;
	}
	for (uint64_t at = start; size && at < offset + size; at += PAGE_BYTES)
		news_add_page(news, at, HASH_UNKNOWN);
}

size_t news_after(const struct shared_news *news, uint64_t number)
{
	size_t first = news->items.count;

	while (first && news->items.items[first - 1].number > number)
		first--;
	return first;
}

void news_deinit(struct shared_news *news)
{
	vec_free(&news->items);
	map_deinit(&news->latest);
}
