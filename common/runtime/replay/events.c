/* The runtime's own additions to the buffer of call events. */
#include "common/runtime/replay/replay.h"

void *events_add(enum runtime_event kind, uint32_t size)
{
	uint64_t span = sizeof(struct call_event) + ALIGN_UP(size, sizeof(struct call_event));

	if (control.events_cursor + span > control.replay.events_end)
		host_call(HOST_EVENTS, 0, 0, 0);

	struct call_event *event = pointer_to(control.events_cursor);

	*event = (struct call_event){ size, kind };
	control.events_cursor += span;
	return event + 1;
}

void events_add_position(enum runtime_event kind, const struct guest_regs *regs)
{
	struct event_position *position = events_add(kind, sizeof *position);

	*position = (struct event_position){ regs->gpr[GPR_RSP], regs->pc, 0 };
}
