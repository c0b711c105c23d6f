/* Changes from one thread to another with no stop. */
#include "common/runtime/berths.h"
#include "common/runtime/replay/replay.h"

static void save(struct berth *berth, const struct runtime_thread *thread)
{
	berth->serial = control.replay.running;
	berth->stopped_at = control.replay.stopped_at;
	berth->regs = thread->regs;
	berth->call_point = control.replay.call_point;
	berth->python = control.replay.python.thread;
	__asm__ volatile("rdfsbase %0; rdgsbase %1" : "=r"(berth->fs_base), "=r"(berth->gs_base));
	__asm__ volatile("xsave64 %0" : "+m"(berth->xstate) : "a"(PARKED_XSTATE_PARTS), "d"(0));
}

static void load(struct berth *berth, struct runtime_thread *thread)
{
	control.replay.running = berth->serial;
	control.replay.stopped_at = berth->stopped_at;
	thread->regs = berth->regs;
	thread->continuation = 0;
	control.replay.call_point = berth->call_point;
	control.replay.python.thread = berth->python;
	control.replay.fs_base = berth->fs_base;
	__asm__ volatile("wrfsbase %0; wrgsbase %1" : : "r"(berth->fs_base), "r"(berth->gs_base));
	__asm__ volatile("xrstor64 %0" : : "m"(berth->xstate), "a"(PARKED_XSTATE_PARTS), "d"(0));
	berth->serial = 0;
}

bool switch_to_thread(struct runtime_thread *thread, uint64_t serial)
{
	const uint32_t running = control.replay.running;
	struct berth *from = pointer_to(REGION_BASE + berth_at(running));
	struct berth *to = pointer_to(REGION_BASE + berth_at(serial));

	if (!control.replay.may_switch || control.replay.sight.kinds || !serial ||
	    serial == running || (running && from->serial))
		return false;
	if (running)
		save(from, thread);
	if (to->serial != serial)
		return false;
	load(to, thread);
	python_watch_renew(&thread->regs);
	return true;
}
