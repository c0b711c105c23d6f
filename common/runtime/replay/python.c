/* Reads CPython's current frame at the places that the translator has marked. */
#include "common/runtime/replay/replay.h"

enum {
	KNOWN_CODE_BITS = 12,
	STRING_LENGTH_MAX = 4096,
	CODE_MAKES_GENERATOR = 0x2a0, /* a generator, a coroutine or an asynchronous generator */
	CODE_POINTER_TAGS = 3,
	GENERATOR_EXC_INFO_BEFORE_FRAME = 32,
};

enum frame_owner {
	OWNER_GENERATOR = 1,
	OWNER_FIRST_SHIM = 3,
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
	return &known_code[code * 0x9e3779b97f4a7c15U >> (64 - KNOWN_CODE_BITS)];
}

static struct text read_string(const struct python_layout *layout, uint64_t string)
{
	uint32_t state = int_at(string + layout->string_state) >> layout->string_state_shift;
	bool compact = state & 8, ascii = state & 16;
	uint64_t data =
		string + (compact && ascii ? layout->string_ascii_data : layout->string_data);
	uint64_t length = word_at(string + layout->object_size);

	return (struct text){ pointer_to(compact ? data : word_at(data)),
			      (uint16_t)MIN(length, STRING_LENGTH_MAX), state & 7 };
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
					     .file_width = file.width };
	memcpy(event + 1, name.bytes, name_size);
	memcpy((char *)(event + 1) + name_size, file.bytes, file_size);
}

/* The frame's code, or 0 if sys.setprofile would not report the frame. */
static uint64_t visible_code(const struct python_layout *layout, uint64_t frame)
{
	uint8_t owner = *(const uint8_t *)pointer_to(frame + layout->frame_owner);

	if (owner >= OWNER_FIRST_SHIM)
		return 0;

	uint64_t code = word_at(frame + layout->frame_code) & ~(uint64_t)CODE_POINTER_TAGS;

	if (int_at(code + layout->code_first_traceable) >= word_at(code + layout->object_size))
		return 0;
	if (owner != OWNER_GENERATOR && int_at(code + layout->code_flags) & CODE_MAKES_GENERATOR)
		return 0;
	return code;
}

static void report_frame(struct python_watch *watch)
{
	const struct python_layout *layout = &watch->layout;
	uint64_t state = watch->thread.state;
	uint64_t frame = word_at(word_at(state + layout->thread_frame) + layout->cframe_frame);
	uint64_t code = frame ? visible_code(layout, frame) : 0;

	if (code && *known_slot(code) != code) {
		describe_code(layout, code);
		*known_slot(code) = code;
	}

	struct event_python_frame *event = events_add(EVENT_PYTHON_FRAME, sizeof *event);

	*event = (struct event_python_frame){ frame,
					      frame ? word_at(frame + layout->frame_previous) : 0,
					      code, word_at(state + layout->thread_raised) };
	watch->thread.frame_negated = -frame;
}

/* The frame that was current before the evaluation function began is no news. */
static void skip_current_frame(struct python_watch *watch)
{
	const struct python_layout *layout = &watch->layout;
	uint64_t state = watch->thread.state;

	watch->thread.frame_negated =
		state ? -word_at(word_at(state + layout->thread_frame) + layout->cframe_frame) : 0;
}

static void enter_evaluation(struct python_watch *watch, const struct guest_regs *regs)
{
	struct python_thread *thread = &watch->thread;

	if (thread->state != regs->gpr[GPR_RDI] && thread->nesting < PYTHON_NESTING_MAX) {
		thread->outer[thread->nesting].sp = regs->gpr[GPR_RSP];
		thread->outer[thread->nesting++].state = thread->state;
	}
	thread->state = regs->gpr[GPR_RDI];
	skip_current_frame(watch);
}

static void leave_evaluation(struct python_watch *watch, const struct guest_regs *regs)
{
	struct python_thread *thread = &watch->thread;

	if (!regs->gpr[GPR_RAX])
		events_add(EVENT_PYTHON_RAISED, 0);
	if (thread->nesting && thread->outer[thread->nesting - 1].sp == regs->gpr[GPR_RSP])
		thread->state = thread->outer[--thread->nesting].state;
	skip_current_frame(watch);
}

void python_observe(const struct guest_regs *regs, enum runtime_entry entry)
{
	struct python_watch *watch = &control.replay.python;

	if (entry == ENTRY_PYTHON_FRAME)
		report_frame(watch);
	else if (entry == ENTRY_PYTHON_ENTER)
		enter_evaluation(watch, regs);
	else if (entry == ENTRY_PYTHON_LEAVE)
		leave_evaluation(watch, regs);
	else if (*known_slot(regs->gpr[GPR_RDI]) == regs->gpr[GPR_RDI])
		*known_slot(regs->gpr[GPR_RDI]) = 0;
}
