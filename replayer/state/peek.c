/* Many small reads of a stopped process, a page at a time. */
#include "replayer/state/peek.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"

#include <string.h>

enum {
	PAGES_KEPT = 1 << 14,
	HOLES_KEPT = 1 << 16,
};

void peek_deinit(struct peek *peek)
{
	for (size_t i = 0; i < peek->pages.capacity; i++)
		free((void *)(uintptr_t)peek->pages.slots[i].value);
	map_deinit(&peek->pages);
	map_deinit(&peek->holes);
}

static const uint8_t *page_at(struct peek *peek, uint64_t start)
{
	uint8_t *page = map_get_pointer(&peek->pages, start);

	if (page || map_get(&peek->holes, start))
		return page;
	if (peek->pages.count >= PAGES_KEPT || peek->holes.count >= HOLES_KEPT)
		peek_deinit(peek);
	page = xmalloc(PAGE_BYTES);
	if (!tracee_read(peek->tracee, GUEST(start), page, PAGE_BYTES)) {
		free(page);
		map_set(&peek->holes, start, true);
		return NULL;
	}
	map_set_pointer(&peek->pages, start, page);
	return page;
}

bool peek_bytes(struct peek *peek, uint64_t address, void *to, size_t size)
{
	memset(to, 0, size);
	for (size_t done = 0, part; done < size; done += part) {
		const uint64_t offset = (address + done) % PAGE_BYTES;
		const uint8_t *page = page_at(peek, address + done - offset);

		if (!page)
			return false;
		part = MIN(size - done, PAGE_BYTES - offset);
		memcpy((uint8_t *)to + done, page + offset, part);
	}
	return true;
}

uint64_t peek_number(struct peek *peek, uint64_t address, size_t size)
{
	uint64_t number = 0;

	peek_bytes(peek, address, &number, size);
	return number;
}
