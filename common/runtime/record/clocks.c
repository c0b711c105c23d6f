/* Reads clocks through the vDSO, with no system call, and logs the readings in runs. The kernel
 * builds that code with no vector registers. */
#include "common/runtime/record/record.h"

#include <linux/time.h>

enum {
	KNOWN_PAGES = 16,
	NANOSECONDS_IN_MICROSECOND = 1000,
	VDSO_CLOCKS = 1 << CLOCK_REALTIME | 1 << CLOCK_MONOTONIC | 1 << CLOCK_MONOTONIC_RAW |
		      1 << CLOCK_REALTIME_COARSE | 1 << CLOCK_MONOTONIC_COARSE |
		      1 << CLOCK_BOOTTIME | 1 << CLOCK_TAI,
};

/* What a call asks for. */
struct clock_request {
	uint32_t clock;
	uint64_t address, size; /* both 0 if it wants only the result */
};

/* The ends of pages in which the kernel has stored a time, since memory was last rearranged. */
static uint64_t writable_pages[KNOWN_PAGES];

static uint64_t *slot_of(uint64_t address)
{
	return &writable_pages[address / PAGE_BYTES % KNOWN_PAGES];
}

static uint64_t page_end(uint64_t address)
{
	return ALIGN_DOWN(address, PAGE_BYTES) + PAGE_BYTES;
}

/* Returns false for a call that has to be really made. */
static inline bool read_request(uint64_t number, uint64_t first, uint64_t second,
				struct clock_request *request)
{
	if (number == __NR_clock_gettime) {
		*request =
			(struct clock_request){ (uint32_t)first, second, sizeof(struct timespec) };
		return second && request->clock <= CLOCK_TAI && VDSO_CLOCKS >> request->clock & 1;
	}
	if (number == __NR_gettimeofday) {
		*request = (struct clock_request){ CLOCK_REALTIME, first, sizeof(struct timeval) };
		return first && !second;
	}
	*request = (struct clock_request){ CLOCK_REALTIME_COARSE, first, first ? sizeof(long) : 0 };
	return number == __NR_time;
}

static bool may_store(const struct clock_request *request)
{
	const uint64_t end = page_end(request->address);

	return !request->size || (end && *slot_of(request->address) == end &&
				  request->size <= end - request->address);
}

bool clocks_read(struct runtime_thread *thread)
{
	int (*const read_clock)(uint32_t, struct timespec *) =
		pointer_to(control.recording.vdso.clock);
	const uint64_t *gpr = thread->regs.gpr, number = (uint32_t)gpr[GPR_RAX];
	struct clock_request request;
	struct timespec time;

	if (!read_request(number, gpr[GPR_RDI], gpr[GPR_RSI], &request) || !read_clock ||
	    !may_store(&request) || read_clock(request.clock, &time))
		return false;
	if (number != __NR_clock_gettime)
		time.tv_nsec = number == __NR_time ? 0 : time.tv_nsec / NANOSECONDS_IN_MICROSECOND;
	log_clock(&(struct clock_reading){ { control_ticks(&control), (uint64_t)time.tv_nsec,
					     (uint64_t)time.tv_sec, gpr[GPR_RDI], gpr[GPR_RSI],
					     number, thread->regs.pc } });
	if (request.size == sizeof time)
		__builtin_memcpy(pointer_to(request.address), &time, sizeof time);
	else if (request.size)
		__builtin_memcpy(pointer_to(request.address), &time, sizeof time.tv_sec);
	guest_finish_syscall(thread, number == __NR_time ? time.tv_sec : 0);
	return true;
}

int64_t call_clock(struct runtime_thread *thread, struct syscall_call *call)
{
	const int64_t result = call_by_table(thread, call);
	struct clock_request request;

	if (result >= 0 && read_request(call->number, call->args[0], call->args[1], &request) &&
	    request.size)
		*slot_of(request.address) = page_end(request.address);
	return result;
}

void clocks_forget_memory(uint64_t address, uint64_t size)
{
	struct vdso *vdso = &control.recording.vdso;

	for (unsigned i = 0; i < KNOWN_PAGES; i++)
		if (writable_pages[i] > address && writable_pages[i] - PAGE_BYTES < address + size)
			writable_pages[i] = 0;
	if (address < vdso->end && (address > vdso->start || vdso->start - address < size))
		vdso->clock = 0;
}

void clocks_forget_pages(void)
{
	memset(writable_pages, 0, sizeof writable_pages);
}
