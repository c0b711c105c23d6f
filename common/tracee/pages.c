/* Finds the pages of a mapping that a process has touched or written to. */
#include "common/base/macros.h"
#include "common/tracee/maps.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
	PAGES_AT_ONCE = 2048,
	RUNS_AT_ONCE = 256,
};

/* Bits of an entry in /proc/PID/pagemap. */
#define PAGE_PRESENT (1UL << 63)
#define PAGE_SWAPPED (1UL << 62)
#define PAGE_OF_FILE (1UL << 61)

/* The PAGEMAP_SCAN ioctl of Linux 6.7, which skips empty terabytes such as a sanitizer's shadow. */
struct scan_request {
	uint64_t size, flags, start, end, walk_end, runs, run_count, max_pages;
	uint64_t inverted, all_of, any_of, reported;
};

struct scan_run {
	uint64_t start, end, categories;
};

enum scan_category {
	SCAN_OF_FILE = 1 << 2,
	SCAN_PRESENT = 1 << 3,
	SCAN_SWAPPED = 1 << 4,
	SCAN_ZERO_PAGE = 1 << 5,
};

#define SCAN_IOCTL _IOWR('f', 16, struct scan_request)

/* Returns how far it got: to the end, unless the kernel lacks the ioctl. */
static uint64_t visit_by_scan(int pagemap, const struct mapping *mapping, enum page_choice choice,
			      void (*visit)(void *context, uint64_t address), void *context)
{
	const uint64_t unwanted = choice == PAGES_WRITTEN ? SCAN_OF_FILE | SCAN_ZERO_PAGE : 0;
	struct scan_run runs[RUNS_AT_ONCE] = { 0 };
	struct scan_request request = { .size = sizeof request,
					.start = mapping->start,
					.end = mapping->end,
					.runs = (uintptr_t)runs,
					.run_count = RUNS_AT_ONCE,
					.inverted = unwanted,
					.all_of = unwanted,
					.any_of = SCAN_PRESENT | SCAN_SWAPPED };

	for (int count;
	     request.start < request.end && (count = ioctl(pagemap, SCAN_IOCTL, &request)) >= 0;) {
		for (int i = 0; i < count; i++)
			for (uint64_t at = runs[i].start; at < runs[i].end; at += PAGE_BYTES)
				visit(context, at);
		request.start = MAX(request.walk_end, count ? runs[count - 1].end : 0);
	}
	return request.start;
}

bool pages_scan_quickly(int pagemap)
{
	struct scan_request request = { .size = sizeof request };

	return ioctl(pagemap, SCAN_IOCTL, &request) >= 0;
}

static bool is_chosen(uint64_t entry, enum page_choice choice)
{
	return entry & (PAGE_PRESENT | PAGE_SWAPPED) &&
	       (choice == PAGES_PRESENT || !(entry & PAGE_OF_FILE));
}

void pages_visit(int pagemap, const struct mapping *mapping, enum page_choice choice,
		 void (*visit)(void *context, uint64_t address), void *context)
{
	uint64_t entries[PAGES_AT_ONCE];
	uint64_t from = choice != PAGES_ALL
				? visit_by_scan(pagemap, mapping, choice, visit, context)
				: mapping->start;

	for (uint64_t at = from; at < mapping->end; at += PAGES_AT_ONCE * PAGE_BYTES) {
		size_t count = MIN((mapping->end - at) / PAGE_BYTES, PAGES_AT_ONCE);
		size_t size = count * sizeof *entries;
		bool known = choice != PAGES_ALL &&
			     pread(pagemap, entries, size,
				   (off_t)(at / PAGE_BYTES * sizeof *entries)) == (ssize_t)size;

		for (size_t i = 0; i < count; i++)
			if (!known || is_chosen(entries[i], choice))
				visit(context, at + i * PAGE_BYTES);
	}
}

bool page_is_zero(const uint8_t *page)
{
	return !page[0] && !memcmp(page, page + 1, PAGE_BYTES - 1);
}
