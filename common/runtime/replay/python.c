/* Reports CPython's current frame from the hooks that the translator has put in. */
#include "common/runtime/replay/python.h"

#include "common/python/type_slots.h"

enum {
	KNOWN_CODE_BITS = 11,
	KNOWN_CODE_WAYS = 4,
	UFUNC_NAME_MAX = 128,
	TYPE_NAMES_BYTES = 1024,
	TYPE_FLAG_OF_METATYPES = 31, /* Py_TPFLAGS_TYPE_SUBCLASS, as the number of its bit */
};

/* Code objects that the builder has been told about, with their marks in the low bits. One that is
 * evicted is simply told again. */
static uint64_t known_code[1 << KNOWN_CODE_BITS][KNOWN_CODE_WAYS];

static uint64_t *known_set(uint64_t code)
{
	return known_code[code * HASH_MULTIPLIER >> (64 - KNOWN_CODE_BITS)];
}

/* NULL if it is not known. */
static uint64_t *known_slot(uint64_t code)
{
	uint64_t *set = known_set(code);

	for (unsigned way = 0; way < KNOWN_CODE_WAYS; way++)
		if ((set[way] & ~(uint64_t)CODE_MARKS) == code)
			return &set[way];
	return NULL;
}

static uint64_t *make_known(uint64_t code)
{
	uint64_t *set = known_set(code);

	for (unsigned way = KNOWN_CODE_WAYS; --way;)
		set[way] = set[way - 1];
	set[0] = code;
	return set;
}

static void describe_code(uint64_t code)
{
	struct python_string name = python_string_read(&reader, python_code_name(&reader, code));
	struct python_string file = python_string_read(&reader, python_code_file(&reader, code));
	uint32_t name_size = python_string_bytes(name), file_size = python_string_bytes(file);
	struct event_python_code *event =
		events_add(EVENT_PYTHON_CODE, (uint32_t)sizeof *event + name_size + file_size);

	*event =
		(struct event_python_code){ .code = code,
					    .line = python_code_first_line(&reader, code),
					    .name_length = name.length,
					    .file_length = file.length,
					    .name_width = name.width,
					    .file_width = file.width,
					    .is_function = python_code_is_function(&reader, code) };
	python_read(&reader, name.characters, event + 1, name_size);
	python_read(&reader, file.characters, (char *)(event + 1) + name_size, file_size);
}

static void report_nesting(uint64_t code, uint64_t outer)
{
	struct event_python_nested *event = events_add(EVENT_PYTHON_NESTED, sizeof *event);

	*event = (struct event_python_nested){ code, outer };
}

unsigned python_introduce(const struct guest_regs *regs, uint64_t code)
{
	struct sight *sight = &control.replay.sight;
	uint64_t *slot = known_slot(code);

	if (slot)
		return (*slot & CODE_MARKS) | sight->marks;
	slot = make_known(code);
	describe_code(code);
	for (uint64_t i = python_code_constant_count(&reader, code); i--;) {
		uint64_t nested = python_code_nested(&reader, code, i);

		if (nested)
			report_nesting(nested, code);
	}
	sight->new_marks = 0;
	look_tell(regs, (struct event_look){ .kind = LOOK_PYTHON_CODE, .value = code });
	*slot |= sight->new_marks & CODE_MARKS;
	return (*slot & CODE_MARKS) | sight->marks;
}

static void forget(uint64_t code)
{
	uint64_t *slot = known_slot(code);

	python_moves_forget(code, !slot || *slot & CODE_MARKS || control.replay.sight.marks);
	if (slot)
		*slot = 0;
	if (reader.layout->code_constants)
		report_nesting(code, 0);
}

static uint64_t current_frame(const struct python_thread *thread)
{
	return thread->state ? python_state_frame(&reader, thread->state) : 0;
}

/* `is_call` says that the frame is not one that its callee has come back to. */
static void report(const struct guest_regs *regs, enum runtime_event kind,
		   struct event_python_frame frame, bool is_call)
{
	const unsigned marks = frame.code ? python_introduce(regs, frame.code) : 0;

	*(struct event_python_frame *)events_add(kind, sizeof frame) = frame;
	if (marks & MARK_CALLS && is_call)
		look_tell(regs, (struct event_look){ .kind = LOOK_PYTHON_CALL,
						     .frame = frame.frame,
						     .value = frame.code });
	if (python_is_watched())
		python_watch_renew(regs);
}

/* A shim may lie between a new frame and the last that was seen, but no more than that does. */
static bool is_call(struct event_python_frame frame, uint64_t last)
{
	return frame.code && look_is_wanted(LOOK_PYTHON_CALL) &&
	       (frame.previous == last ||
		(frame.previous && python_frame_previous(&reader, frame.previous) == last));
}

static void report_frame(struct python_thread *thread, const struct guest_regs *regs, bool by_jit)
{
	struct event_python_frame event = { current_frame(thread), 0, 0,
					    python_state_raised(&reader, thread->state) };

	if (event.frame) {
		event.previous = python_frame_previous(&reader, event.frame);
		event.code = python_frame_visible_code(
			&reader, event.frame, python_state_exc_info(&reader, thread->state));
	}

	const uint64_t last = -thread->frame_negated;

	if (python_is_watched() && !thread->switched)
		python_watch_change(regs, &event, by_jit);
	thread->frame_negated = -event.frame;
	thread->switched = false;
	report(regs, EVENT_PYTHON_FRAME, event, is_call(event, last));
	if (by_jit)
		python_watch_lose_lines(regs);
}

/* That every store to the field is seen rests on a habit of compilers, so it is checked here. */
static void check_for_gap(struct python_thread *thread, const struct guest_regs *regs,
			  uint64_t state)
{
	if (reader.layout->method != PYTHON_BY_STORES || thread->state != state ||
	    thread->switched || thread->frame_negated == -current_frame(thread))
		return;
	events_add(EVENT_PYTHON_GAP, 0);
	report_frame(thread, regs, false);
}

static uint64_t entered_state(const struct guest_regs *regs)
{
	if (reader.layout->minor > 8)
		return regs->gpr[GPR_RDI];
	return python_read_word(&reader,
				regs->pc + (uint64_t)(int64_t)(int32_t)control.replay.hook_detail);
}

static void enter_evaluation(struct python_thread *thread, const struct guest_regs *regs)
{
	const bool has_one_frame = reader.layout->method == PYTHON_BY_ENTRY;
	const uint64_t state = entered_state(regs);
	struct event_python_frame event = { 0 };

	python_watch_call(regs);
	check_for_gap(thread, regs, state);
	if (thread->state != state && thread->nesting < PYTHON_NESTING_MAX) {
		thread->outer[thread->nesting].sp = regs->gpr[GPR_RSP];
		thread->outer[thread->nesting++].state = thread->state;
	}
	thread->state = state;
	if (has_one_frame) {
		event.frame = regs->gpr[reader.layout->minor == 8 ? GPR_RDI : GPR_RSI];
		event.code = python_frame_code(&reader, event.frame);
		thread->switched = false;
	} else {
		event.frame = current_frame(thread);
	}
	thread->frame_negated = -event.frame;
	report(regs, EVENT_PYTHON_ENTER, event, has_one_frame);
}

static void leave_evaluation(struct python_thread *thread, const struct guest_regs *regs)
{
	if (python_is_watched())
		python_watch_leave(regs, current_frame(thread));
	if (!regs->gpr[GPR_RAX])
		events_add(EVENT_PYTHON_RAISED, 0);
	if (thread->nesting && thread->outer[thread->nesting - 1].sp == regs->gpr[GPR_RSP])
		thread->state = thread->outer[--thread->nesting].state;
	thread->frame_negated = -current_frame(thread);
	if (python_is_watched())
		python_watch_renew(regs);
}

static void report_ufunc(uint64_t ufunc)
{
	const char *name =
		pointer_to(python_read_word(&reader, ufunc + control.replay.hook_detail));
	uint32_t length = 0;

	while (name && length < UFUNC_NAME_MAX && name[length])
		length++;
	memcpy(events_add(EVENT_UFUNC, length), name, length);
}

/* A linker may have folded a method with code that takes no object, so nothing here is trusted. */
static uint64_t probe_word(uint64_t address)
{
	return address % PYTHON_WORD || !values_may_read(address)
		       ? 0
		       : python_read_word(&reader, address);
}

static uint64_t type_field(uint64_t type, unsigned field)
{
	return probe_word(type + reader.layout->object_size + (uint64_t)(field + 1) * PYTHON_WORD);
}

/* Adds to `names` those of a type and its bases, and returns the new size. */
static uint32_t add_type_names(uint64_t type, char *names, uint32_t size)
{
	for (; type && size < TYPE_NAMES_BYTES; type = type_field(type, TYPE_BASE)) {
		const uint64_t name = type_field(type, TYPE_NAME);

		if (!name)
			break;
		for (uint64_t at = name; size < TYPE_NAMES_BYTES; at++) {
			const bool may_read =
				(at != name && at % PAGE_BYTES) || values_may_read(at);

			names[size] = (char)(may_read ? python_read_byte(&reader, at) : 0);
			if (!names[size++])
				break;
		}
	}
	return size;
}

static void report_shared(const struct guest_regs *regs)
{
	static char names[TYPE_NAMES_BYTES];
	const uint64_t object = regs->gpr[GPR_RDI];
	const uint64_t type = probe_word(object + reader.layout->object_size - PYTHON_WORD);
	const bool is_type = type_field(type, TYPE_FLAGS) >> TYPE_FLAG_OF_METATYPES & 1;
	const uint32_t size =
		add_type_names(type, names, is_type ? add_type_names(object, names, 0) : 0);
	struct event_python_shared *event =
		events_add(EVENT_PYTHON_SHARED, (uint32_t)sizeof *event + size);

	event->pc = regs->pc;
	memcpy(event + 1, names, size);
}

static void report_greenlet(enum runtime_event kind, const struct guest_regs *regs)
{
	struct event_greenlet *event = events_add(kind, sizeof *event);

	event->sp = regs->gpr[GPR_RSP];
	event->is_new = (int)regs->gpr[GPR_RAX] == 1;
	memcpy(event->stack, pointer_to(event->sp), sizeof event->stack);
	control.replay.python.thread.switched = true;
	python_watch_renew(regs);
}

void python_observe(const struct guest_regs *regs, enum runtime_entry entry)
{
	struct python_thread *thread = &control.replay.python.thread;

	if (entry == ENTRY_PYTHON_MOVE)
		python_watch_move(regs);
	else if (entry == ENTRY_PYTHON_FRAME || entry == ENTRY_PYTHON_JIT_FRAME)
		report_frame(thread, regs, entry == ENTRY_PYTHON_JIT_FRAME);
	else if (entry == ENTRY_PYTHON_JIT)
		python_watch_jit(regs);
	else if (entry == ENTRY_PYTHON_TRACEBACK)
		python_watch_traceback(regs);
	else if (entry == ENTRY_PYTHON_ENTER)
		enter_evaluation(thread, regs);
	else if (entry == ENTRY_PYTHON_LEAVE)
		leave_evaluation(thread, regs);
	else if (entry == ENTRY_PYTHON_FREE_CODE)
		forget(regs->gpr[GPR_RDI]);
	else if (entry == ENTRY_PYTHON_SHARED)
		report_shared(regs);
	else if (entry == ENTRY_UFUNC)
		report_ufunc(regs->gpr[GPR_RDI]);
	else
		report_greenlet(entry == ENTRY_GREENLET_LEAVE ? EVENT_GREENLET_LEAVE
							      : EVENT_GREENLET_ARRIVE,
				regs);
}
