/* Pages of shared memory that were seen lately. With a page's old content at hand, only the bytes
 * that differ need be logged; with its new content, it need not be read again. */
#include "recorder/shared/private.h"

#include <string.h>

enum {
	RECENT_PAGES = 1021
};

static uint64_t hashes[RECENT_PAGES];
static uint8_t pages[RECENT_PAGES][PAGE_BYTES];

void recent_add(uint64_t hash, const uint8_t *page)
{
	if (!hash || hashes[hash % RECENT_PAGES] == hash)
		return;
	hashes[hash % RECENT_PAGES] = hash;
	memcpy(pages[hash % RECENT_PAGES], page, PAGE_BYTES);
}

const uint8_t *recent_find(uint64_t hash)
{
	static const uint8_t zeros[PAGE_BYTES];

	if (!hash)
		return zeros;
	return hashes[hash % RECENT_PAGES] == hash ? pages[hash % RECENT_PAGES] : NULL;
}
