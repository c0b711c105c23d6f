/* Tells the observer of the instants that it has asked about, at once or through the events. */
#include "common/runtime/replay/replay.h"

static bool has_stopped;

bool look_begin_entry(const struct guest_regs *regs, enum runtime_entry entry)
{
	struct entries_made *made = &control.replay.made;
	const uint64_t ticks = control_ticks(&control);
	const uint32_t points = control_points(&control), bit = 1U << entry;

	has_stopped = false;
	if (made->ticks != ticks || made->pc != regs->pc || made->points != points)
		*made = (struct entries_made){ ticks, regs->pc, points, 0 };
	if (made->entries & bit)
		return false;
	made->entries |= bit;
	return true;
}

bool look_has_stopped(void)
{
	return has_stopped;
}

static bool stops_at(enum look_kind kind)
{
	return kind == LOOK_PYTHON_CODE || control.replay.sight.stops & LOOK_BIT(kind);
}

struct event_look *look_open(const struct guest_regs *regs, enum look_kind kind)
{
	struct event_look *room =
		stops_at(kind) ? &control.replay.look : events_add(EVENT_LOOK, sizeof *room);

	room->ticks = control_ticks(&control);
	room->pc = regs->pc;
	room->sp = regs->gpr[GPR_RSP];
	room->points = control_points(&control);
	room->kind = kind;
	return room;
}

void look_close(const struct event_look *room)
{
	if (room != &control.replay.look)
		return;
	host_call(HOST_LOOK, 0, 0, 0);
	has_stopped = true;
}
