/* Gives a replayed process the ranges of memory to watch, and the filters that stand for them. */
#include "common/tracee/maps.h"
#include "replayer/replay/session.h"

#include <stdlib.h>
#include <string.h>

static struct watch *watch_of(const struct replayed *image)
{
	return (void *)(image->process.memory.view + (WATCH_AT - CONTROL_AT));
}

static int compare_ranges(const void *a, const void *b)
{
	const struct watched_range *first = a, *second = b;

	return (first->start > second->start) - (first->start < second->start);
}

/* Joins sorted ranges that are no further apart than the gap, and returns how many are left. */
static size_t join(struct watched_range *ranges, size_t count, uint64_t gap)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (kept && (ranges[i].start <= ranges[kept - 1].end ||
			     ranges[i].start - ranges[kept - 1].end <= gap))
			ranges[kept - 1].end = MAX(ranges[kept - 1].end, ranges[i].end);
		else
			ranges[kept++] = ranges[i];
	}
	return kept;
}

/* Marks each address at which an access of up to that size can touch the range. */
static void mark(uint8_t *filter, struct watched_range range, uint64_t size)
{
	const uint64_t length = MIN(range.end - range.start, WATCH_FILTER_SIZE) + size - 1;

	for (uint64_t i = 0; i < length; i++)
		filter[(range.start - (size - 1) + i) % WATCH_FILTER_SIZE] = 1;
}

void replay_view_watch(struct replay_view *view, const struct watched_range *ranges, size_t count)
{
	struct watch *watch = watch_of(replayed_of_view(view));
	AUTO_FREE struct watched_range *sorted =
		count ? xmemdup(ranges, count * sizeof *ranges) : NULL;

	memset(watch, 0, sizeof *watch);
	if (!count)
		return;
	qsort(sorted, count, sizeof *sorted, compare_ranges);
	count = join(sorted, count, 0);
	for (size_t i = 0; i < count; i++) {
		mark(watch->small, sorted[i], WATCH_SMALL);
		mark(watch->large, sorted[i], WATCH_LARGE);
	}
	for (uint64_t gap = 1; count > WATCHED_RANGES_MAX; gap *= 2)
		count = join(sorted, count, gap);
	memcpy(watch->ranges, sorted, count * sizeof *sorted);
	watch->count = (uint32_t)count;
}

/* The flavour that logs all addresses hears of all changes. */
static void tell_change(struct replayed *image, uint64_t address, size_t size)
{
	const struct control *control = image->process.control;
	const struct watch *watch = watch_of(image);
	const struct event_look look = { .ticks = control_ticks(control),
					 .points = control_points(control),
					 .kind = LOOK_ACCESS,
					 .value = address,
					 .line = (int32_t)size,
					 .flags = ACCESS_WRITES | ACCESS_BY_KERNEL |
						  ACCESS_BY_OTHER };
	bool is_wanted = image->process.space.flavour & FLAVOUR_FLOW;

	for (size_t i = 0; i < MIN(watch->count, WATCHED_RANGES_MAX); i++)
		is_wanted |=
			watch->ranges[i].start < address + size && address < watch->ranges[i].end;
	if (is_wanted)
		looks_tell(image, &look, control->replay.sight.stops & LOOK_BIT(LOOK_ACCESS));
}

/* A record has whole pages, and most of their bytes are as they were. */
void watches_note_shared(struct replayed *image, uint64_t inode, const struct record_shared *record,
			 const uint8_t *before, size_t size)
{
	struct mapping mapping;
	struct maps maps;

	maps_init(&maps, &image->tracee);
	while (maps_next(&maps, &mapping)) {
		if (mapping.inode != inode || !mapping.shared)
			continue;
		for (size_t at = 0, length; at < size; at += length + 1) {
			const uint64_t within = record->offset + at - mapping.offset;

			for (length = 0; at + length < size &&
					 before[at + length] != record->bytes[at + length];)
				length++;
			if (length && within < mapping.end - mapping.start)
				tell_change(image, mapping.start + within, length);
		}
	}
	maps_deinit(&maps);
}
