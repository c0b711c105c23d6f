/* The replaying runtime's parts. */
#pragma once

#include "common/runtime/events.h"
#include "common/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* Adds one of the runtime's own events, and returns the room for its payload. */
static inline void *events_add(enum runtime_event kind, uint32_t size)
{
	uint64_t span = sizeof(struct call_event) + ALIGN_UP(size, sizeof(struct call_event));

	if (UNLIKELY(control.events_cursor + span > control.replay.events_end))
		host_call(HOST_EVENTS, 0, 0, 0);

	struct call_event *event = pointer_to(control.events_cursor);

	*event = (struct call_event){ size, kind };
	control.events_cursor += span;
	return event + 1;
}

static inline void events_add_position(enum runtime_event kind, const struct guest_regs *regs)
{
	struct event_position *position = events_add(kind, sizeof *position);

	*position = (struct event_position){ regs->gpr[GPR_RSP], regs->pc, 0 };
}

/* looks.c */

static inline bool look_is_wanted(enum look_kind kind)
{
	return control.replay.sight.kinds & LOOK_BIT(kind);
}

/* For look_tell: the room for a look, with its moment and kind; and the stop, if it needs one. */
struct event_look *look_open(const struct guest_regs *regs, enum look_kind kind);
void look_close(const struct event_look *room);

/* Tells the observer, if it wants that kind. The moment and the stack pointer are filled in.
 * Building a whole look and copying it would cost more than the rest of a line's. */
static ALWAYS_INLINE void look_tell(const struct guest_regs *regs, struct event_look look)
{
	if (!look_is_wanted(look.kind))
		return;

	struct event_look *room = look_open(regs, look.kind);

	room->frame = look.frame;
	room->value = look.value;
	room->line = look.line;
	room->flags = look.flags;
	room->type = look.type;
	room->origin = look.origin;
	look_close(room);
}

/* Notes an entry from a spot or a hook. Returns false if it has been made at this moment before. */
bool look_begin_entry(const struct guest_regs *regs, enum runtime_entry entry);

/* Whether the process has stopped since then, so that its code or its halt may have changed. */
bool look_has_stopped(void);

/* Deals with the entries from ENTRY_PYTHON_ENTER to ENTRY_GREENLET_ARRIVE. */
void python_observe(const struct guest_regs *regs, enum runtime_entry entry);

/* Looks at the running Python frame afresh, since the thread or the sight may have changed. */
void python_watch_renew(const struct guest_regs *regs);

/* `kind` is EVENT_ARGUMENTS or EVENT_RESULT. */
void values_capture(const struct guest_regs *regs, enum runtime_event kind);

/* Whether the program has readable memory at the address. */
bool values_may_read(uint64_t address);

/* The address space may have changed. */
void values_forget_pages(void);

/* watch.c */

/* Whether the access that translated code has described is watched. Fills in its look. */
bool watch_find_hit(const struct guest_regs *regs, struct event_look *look);

/* A record has just been applied, and LOOK_ACCESS is wanted. */
void watch_note_record(const struct guest_regs *regs, const struct record *record);

/* switches.c: returns false if the supervisor has to do it. */
bool switch_to_thread(struct runtime_thread *thread, uint64_t serial);

/* detached.c: finishes a system call or an input instruction. */
void detached_take_entry(struct runtime_thread *thread, enum runtime_entry entry);

/* xsave.c */
void xsave_emulate_save(const struct guest_regs *regs, uint8_t *area);
void xsave_emulate_restore(const struct guest_regs *regs, const uint8_t *area);

#pragma GCC visibility pop
