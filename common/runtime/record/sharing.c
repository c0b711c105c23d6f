/* The runtime's share in following shared memory: it asks for the others' changes, and sees to it
 * that the page tables of large mappings show the supervisor what each turn has touched. */
#include "common/runtime/record/record.h"

#include <sys/mman.h>

void sharing_catch_up(bool always)
{
	const uint32_t own = control.recording.image + 1;

	if (__atomic_load_n(&global.turn.last_image, __ATOMIC_SEQ_CST) == own && !always)
		return;
	global.turn.last_image = own;
	control.recording.is_shedding = true;
	host_call(HOST_SHARED_TURN, 0, 0, 0);

	const struct large_views *large = &control.recording.large_views;

	for (uint32_t i = 0; i < MIN(large->count, LARGE_VIEWS_LISTED); i++)
		own_syscall(__NR_madvise, large->items[i].start,
			    large->items[i].end - large->items[i].start, MADV_DONTNEED);
	__atomic_store_n(&control.recording.is_shedding, false, __ATOMIC_RELEASE);
}

static bool may_overlap_large_view(uint64_t address, uint64_t size)
{
	const struct large_views *large = &control.recording.large_views;

	for (uint32_t i = 0; i < MIN(large->count, LARGE_VIEWS_LISTED); i++)
		if (address < large->items[i].end &&
		    (address >= large->items[i].start || large->items[i].start - address < size))
			return true;
	return large->count > LARGE_VIEWS_LISTED;
}

void sharing_report_writes(uint64_t address, uint64_t size)
{
	if (!may_overlap_large_view(address, size))
		return;
	if (!control.recording.shares_memory) {
		control.recording.has_dropped_pages = true;
		return;
	}
	sharing_catch_up(true);
	control.recording.has_reported_writes = true;
}
