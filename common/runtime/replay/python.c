/* Reads CPython's current frame at the places that the translator has marked. */
#include "common/runtime/replay/replay.h"

enum {
	KNOWN_CODE_BITS = 12,
	OBJECT_TYPE_AT = 8, /* these two in the versions that have no co_qualname */
	TUPLE_ITEMS_AT = 24,
	UFUNC_NAME_MAX = 128,
};

struct text {
	const void *bytes;
	uint16_t length;
	uint8_t width;
};

/* Code objects that the builder has been told about. One that is evicted is simply told again. */
static uint64_t known_code[1 << KNOWN_CODE_BITS];

static uint64_t word_at(uint64_t address)
{
	return *(const uint64_t *)pointer_to(address);
}

static uint32_t int_at(uint64_t address)
{
	return *(const uint32_t *)pointer_to(address);
}

static uint64_t *known_slot(uint64_t code)
{
	return &known_code[code * HASH_MULTIPLIER >> (64 - KNOWN_CODE_BITS)];
}

static struct text read_string(const struct python_layout *layout, uint64_t string)
{
	uint32_t state = int_at(string + layout->string_state) >> layout->string_state_shift;
	bool compact = state & PYTHON_STRING_COMPACT, ascii = state & PYTHON_STRING_ASCII;
	uint64_t data =
		string + (compact && ascii ? layout->string_ascii_data : layout->string_data);
	uint64_t length = word_at(string + layout->object_size);

	return (struct text){ pointer_to(compact ? data : word_at(data)),
			      (uint16_t)MIN(length, PYTHON_STRING_MAX),
			      state & PYTHON_STRING_WIDTH };
}

static void describe_code(const struct python_layout *layout, uint64_t code)
{
	struct text name = read_string(layout, word_at(code + layout->code_name));
	struct text file = read_string(layout, word_at(code + layout->code_file));
	uint32_t name_size = (uint32_t)name.length * name.width;
	uint32_t file_size = (uint32_t)file.length * file.width;
	struct event_python_code *event =
		events_add(EVENT_PYTHON_CODE, (uint32_t)sizeof *event + name_size + file_size);

	*event = (struct event_python_code){ .code = code,
					     .line = int_at(code + layout->code_line),
					     .name_length = name.length,
					     .file_length = file.length,
					     .name_width = name.width,
					     .file_width = file.width,
					     .is_function = int_at(code + layout->code_flags) &
							    PYTHON_CODE_OPTIMIZED };
	memcpy(event + 1, name.bytes, name_size);
	memcpy((char *)(event + 1) + name_size, file.bytes, file_size);
}

static void report_nesting(uint64_t code, uint64_t outer)
{
	struct event_python_nested *event = events_add(EVENT_PYTHON_NESTED, sizeof *event);

	*event = (struct event_python_nested){ code, outer };
}

static void introduce(const struct python_layout *layout, uint64_t code)
{
	if (*known_slot(code) == code)
		return;
	*known_slot(code) = code;
	describe_code(layout, code);
	if (!layout->code_constants)
		return;

	uint64_t constants = word_at(code + layout->code_constants);
	const uint64_t *items = pointer_to(constants + TUPLE_ITEMS_AT);

	for (uint64_t i = word_at(constants + layout->object_size); i--;)
		if (word_at(items[i] + OBJECT_TYPE_AT) == word_at(code + OBJECT_TYPE_AT))
			report_nesting(items[i], code);
}

static void forget(const struct python_layout *layout, uint64_t code)
{
	if (*known_slot(code) == code)
		*known_slot(code) = 0;
	if (layout->code_constants)
		report_nesting(code, 0);
}

/* The frame's code, or 0 if sys.setprofile would not report the frame. */
static uint64_t visible_code(const struct python_layout *layout, uint64_t state, uint64_t frame)
{
	uint8_t owner = *(const uint8_t *)pointer_to(frame + layout->frame_owner);

	if (owner >= PYTHON_OWNER_FIRST_SHIM)
		return 0;

	uint64_t code = word_at(frame + layout->frame_code) & ~(uint64_t)PYTHON_CODE_POINTER_TAGS;

	if (int_at(code + layout->code_first_traceable) >= word_at(code + layout->object_size))
		return 0; /* the trampoline under __init__ */
	if (owner != PYTHON_OWNER_GENERATOR)
		return int_at(code + layout->code_flags) & PYTHON_CODE_MAKES_GENERATOR ? 0 : code;

	/* `throw` links the generators that delegate, without running them. */
	bool is_running =
		layout->method != PYTHON_BY_STORES ||
		word_at(state + layout->thread_exc_info) == frame - PYTHON_EXC_INFO_BEFORE_FRAME;

	return is_running ? code : 0;
}

static uint64_t current_frame(const struct python_follower *follower)
{
	const struct python_layout *layout = &follower->layout;
	uint64_t field =
		follower->thread.state ? word_at(follower->thread.state + layout->thread_frame) : 0;

	return field && layout->method == PYTHON_BY_POLLING ? word_at(field + layout->cframe_frame)
							    : field;
}

static void report(const struct python_layout *layout, enum runtime_event kind,
		   struct event_python_frame frame)
{
	if (frame.code)
		introduce(layout, frame.code);
	*(struct event_python_frame *)events_add(kind, sizeof frame) = frame;
}

static void report_frame(struct python_follower *follower)
{
	const struct python_layout *layout = &follower->layout;
	uint64_t state = follower->thread.state, frame = current_frame(follower);

	report(layout, EVENT_PYTHON_FRAME,
	       (struct event_python_frame){ frame,
					    frame ? word_at(frame + layout->frame_previous) : 0,
					    frame ? visible_code(layout, state, frame) : 0,
					    word_at(state + layout->thread_raised) });
	follower->thread.frame_negated = -frame;
	follower->thread.switched = false;
}

/* That every store to the field is seen rests on a habit of compilers, so it is checked here. */
static void check_for_gap(struct python_follower *follower, uint64_t state)
{
	const struct python_thread *thread = &follower->thread;

	if (follower->layout.method != PYTHON_BY_STORES || thread->state != state ||
	    thread->switched || thread->frame_negated == -current_frame(follower))
		return;
	events_add(EVENT_PYTHON_GAP, 0);
	report_frame(follower);
}

static void enter_evaluation(struct python_follower *follower, const struct guest_regs *regs)
{
	const struct python_layout *layout = &follower->layout;
	struct python_thread *thread = &follower->thread;
	uint64_t frame = regs->gpr[layout->minor == 8 ? GPR_RDI : GPR_RSI],
		 state = regs->gpr[GPR_RDI];

	if (layout->method == PYTHON_BY_ENTRY) {
		report(layout, EVENT_PYTHON_ENTER,
		       (struct event_python_frame){ frame, 0, word_at(frame + layout->frame_code),
						    0 });
		return;
	}
	check_for_gap(follower, state);
	if (thread->state != state && thread->nesting < PYTHON_NESTING_MAX) {
		thread->outer[thread->nesting].sp = regs->gpr[GPR_RSP];
		thread->outer[thread->nesting++].state = thread->state;
	}
	thread->state = state;
	thread->frame_negated = -current_frame(follower);
	report(layout, EVENT_PYTHON_ENTER,
	       (struct event_python_frame){ .frame = -thread->frame_negated });
}

static void leave_evaluation(struct python_follower *follower, const struct guest_regs *regs)
{
	struct python_thread *thread = &follower->thread;

	if (!regs->gpr[GPR_RAX])
		events_add(EVENT_PYTHON_RAISED, 0);
	if (thread->nesting && thread->outer[thread->nesting - 1].sp == regs->gpr[GPR_RSP])
		thread->state = thread->outer[--thread->nesting].state;
	thread->frame_negated = -current_frame(follower);
}

static void report_ufunc(uint64_t ufunc)
{
	const char *name = pointer_to(word_at(ufunc + control.replay.hook_detail));
	uint32_t length = 0;

	while (name && length < UFUNC_NAME_MAX && name[length])
		length++;
	memcpy(events_add(EVENT_UFUNC, length), name, length);
}

static void report_greenlet(enum runtime_event kind, const struct guest_regs *regs)
{
	struct event_greenlet *event = events_add(kind, sizeof *event);

	event->sp = regs->gpr[GPR_RSP];
	event->is_new = (int)regs->gpr[GPR_RAX] == 1;
	memcpy(event->stack, pointer_to(event->sp), sizeof event->stack);
	control.replay.python.thread.switched = true;
}

void python_observe(const struct guest_regs *regs, enum runtime_entry entry)
{
	struct python_follower *follower = &control.replay.python;

	if (entry == ENTRY_PYTHON_FRAME)
		report_frame(follower);
	else if (entry == ENTRY_PYTHON_ENTER)
		enter_evaluation(follower, regs);
	else if (entry == ENTRY_PYTHON_LEAVE)
		leave_evaluation(follower, regs);
	else if (entry == ENTRY_PYTHON_FREE_CODE)
		forget(&follower->layout, regs->gpr[GPR_RDI]);
	else if (entry == ENTRY_UFUNC)
		report_ufunc(regs->gpr[GPR_RDI]);
	else
		report_greenlet(entry == ENTRY_GREENLET_LEAVE ? EVENT_GREENLET_LEAVE
							      : EVENT_GREENLET_ARRIVE,
				regs);
}
