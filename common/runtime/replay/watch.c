/* Compares the accesses that have passed a filter, and the kernel's writes, with what is watched.
 */
#include "common/runtime/replay/replay.h"
#include "common/trace/written.h"

enum {
	DIRECTION_FLAG = 0x400
};

static bool is_watched(uint64_t address, uint64_t size)
{
	const struct watch *watch = pointer_to(REGION_BASE + WATCH_AT);
	uint32_t low = 0, high = watch->count;

	while (low < high) {
		const uint32_t middle = (low + high) / 2;

		if (watch->ranges[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return size && low < watch->count && watch->ranges[low].start < address + size;
}

static struct event_look look_at(uint64_t address, uint64_t size, uint32_t flags)
{
	return (struct event_look){ .kind = LOOK_ACCESS,
				    .value = address,
				    .line = (int32_t)MIN(size, INT32_MAX),
				    .flags = flags };
}

bool watch_find_hit(const struct guest_regs *regs, struct event_look *look)
{
	const uint32_t flags = control.replay.hook_detail >> ACCESS_FLAGS_SHIFT;
	const uint64_t each = control.replay.hook_detail % (1 << ACCESS_FLAGS_SHIFT);
	const uint64_t size = flags & ACCESS_REPEATS ? each * regs->gpr[GPR_RCX] : each;
	const uint64_t address =
		control.input_address - (regs->flags & DIRECTION_FLAG ? size - each : 0);

	*look = look_at(address, size, flags);
	return is_watched(address, size);
}

static void note_write(const struct guest_regs *regs, uint64_t address, uint64_t size,
		       uint32_t flags)
{
	struct guest_regs before_next = *regs;

	before_next.pc = 0;
	if (is_watched(address, size))
		look_tell(&before_next,
			  look_at(address, size, ACCESS_WRITES | ACCESS_BY_KERNEL | flags));
}

void watch_note_record(const struct guest_regs *regs, const struct record *record)
{
	const struct written_range written = record_written_range(record);

	note_write(regs, written.address, written.size,
		   record->kind == RECORD_STALE ? ACCESS_IS_STALE : 0);
}
