/* Follows a chain of awaits. What a frame awaits is at the top of its value stack. */
#include "replayer/state/suspended/coroutines.h"

#include "replayer/state/python/values.h"
#include "replayer/state/suspended/python_modules.h"

enum {
	INSTRUCTION_BYTES = 2,
	CHAIN_MAX = 1 << 16,

	/* Before 3.11. */
	CODE_BYTECODE_AT = 48,
	FRAME_STACK_TOP_AT = 72, /* NULL while it runs */
	FRAME_STACK_DEPTH_AT = 80,
	FRAME_STATE_AT = 108, /* this and the depth are 3.10's */
	OPCODE_YIELD_FROM = 72,

	/* From 3.11. */
	STATE_BEFORE_FRAME = 5,
	FRAME_TOP_AT = 64,	     /* a count of slots, or from 3.14 a pointer */
	FRAME_SLOTS_AT = 72,	     /* until 3.14 */
	RESUME_AFTER_YIELD_FROM = 2, /* an argument; that after an await is greater */
};

/* How generators differ from 3.11 on. */
static const struct generator_layout {
	uint8_t minor;	   /* the first version that it is for */
	uint8_t frame_at;  /* after the header */
	int8_t executing;  /* the states below this are suspended or new */
	int8_t delegating; /* the first such state; or `executing`, if the bytecode has to tell */
	uint8_t above_awaited; /* slots */
} generator_layouts[] = {
	{ 15, 56, 4, 2, 1 },
	{ 13, 56, 0, -1, 0 },
	{ 12, 56, 0, 0, 0 },
	{ 11, 64, 0, 0, 0 },
};

static const char *const generator_types[] = { "coroutine", "generator", "async_generator" };

/* Each has what it wraps just after its header. */
static const char *const wrapper_types[] = { "async_generator_asend", "async_generator_athrow",
					     "coroutine_wrapper", "anext_awaitable" };

struct suspension {
	uint64_t frame;	  /* 0 if it is running or finished */
	uint64_t awaited; /* or 0 */
};

static bool is_any_of(const struct python_process *python, uint64_t object,
		      const char *const *types, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (python_object_is_a(python, object, types[i]))
			return true;
	return false;
}

static bool old_frame_delegates(const struct python_reader *reader, uint64_t frame)
{
	const int32_t last =
		(int32_t)python_read_int(reader, frame + reader->layout->frame_instruction);
	const uint64_t bytecode =
		python_read_word(reader, python_frame_code(reader, frame) + CODE_BYTECODE_AT);
	const uint64_t at = (uint64_t)last * (reader->layout->minor == 10 ? INSTRUCTION_BYTES : 1);

	return last >= 0 &&
	       python_read_byte(reader, python_bytes_content(reader, bytecode) + at +
						INSTRUCTION_BYTES) == OPCODE_YIELD_FROM;
}

static struct suspension read_old_generator(const struct python_process *python, uint64_t generator)
{
	const struct python_reader *reader = &python->reader;
	const uint64_t frame = python_read_word(reader, generator + python_header_size(python));
	uint64_t top = python_read_word(reader, frame + FRAME_STACK_TOP_AT);

	if (frame && reader->layout->minor == 10)
		top = (int8_t)python_read_byte(reader, frame + FRAME_STATE_AT) >= 0
			      ? 0
			      : python_frame_stack_base(python, frame) +
					(uint64_t)python_read_int(reader,
								  frame + FRAME_STACK_DEPTH_AT) *
						PYTHON_WORD;
	if (!frame || !top)
		return (struct suspension){ 0 };
	return (struct suspension){ frame, old_frame_delegates(reader, frame)
						   ? python_read_word(reader, top - PYTHON_WORD)
						   : 0 };
}

static bool delegates(const struct python_reader *reader, const struct generator_layout *layout,
		      uint64_t frame, int8_t state)
{
	if (layout->delegating != layout->executing)
		return state >= layout->delegating;

	const uint64_t last = python_read_word(reader, frame + reader->layout->frame_instruction);

	return state == layout->executing - 1 &&
	       python_read_byte(reader, last + INSTRUCTION_BYTES + 1) >= RESUME_AFTER_YIELD_FROM;
}

static struct suspension read_generator(const struct python_process *python, uint64_t generator)
{
	const struct python_reader *reader = &python->reader;
	const struct generator_layout *layout = generator_layouts;

	if (reader->layout->method == PYTHON_BY_ENTRY)
		return read_old_generator(python, generator);
	while (layout->minor > reader->layout->minor)
		layout++;

	const uint64_t frame = generator + python_header_size(python) + layout->frame_at;
	const int8_t state = (int8_t)python_read_byte(reader, frame - STATE_BEFORE_FRAME);

	if (state >= layout->executing)
		return (struct suspension){ 0 };
	if (!delegates(reader, layout, frame, state))
		return (struct suspension){ frame, 0 };

	const uint64_t top =
		reader->layout->minor >= 14
			? python_read_word(reader, frame + FRAME_TOP_AT)
			: frame + FRAME_SLOTS_AT +
				  (uint64_t)python_read_int(reader, frame + FRAME_TOP_AT) *
					  PYTHON_WORD;

	return (struct suspension){ frame, python_slot_object(python, top - (layout->above_awaited +
									     1UL) * PYTHON_WORD) };
}

static void reverse(struct python_stack *stack)
{
	struct python_stack_frame *frames = stack->frames.items;

	for (size_t low = 0, high = stack->frames.count; low + 1 < high; low++) {
		const struct python_stack_frame outer = frames[low];

		frames[low] = frames[--high];
		frames[high] = outer;
	}
}

enum coroutine_state coroutine_frames(const struct python_process *python, uint64_t coroutine,
				      size_t limit, struct python_stack *stack)
{
	uint64_t object = coroutine;

	for (size_t i = 0; object && i < MIN(limit, CHAIN_MAX); i++) {
		if (is_any_of(python, object, generator_types, COUNT_OF(generator_types))) {
			const struct suspension at = read_generator(python, object);
			const uint64_t code = python_frame_code(&python->reader, at.frame);

			if (!at.frame && !stack->frames.count)
				return COROUTINE_NOT_SUSPENDED;
			if (!at.frame || !python_is_code(python, code))
				break;
			vec_push(&stack->frames, (struct python_stack_frame){ at.frame, code, 0 });
			object = at.awaited;
		} else if (is_any_of(python, object, wrapper_types, COUNT_OF(wrapper_types))) {
			object = python_read_word(&python->reader,
						  object + python_header_size(python));
		} else {
			break;
		}
	}
	reverse(stack);
	return stack->frames.count ? COROUTINE_SUSPENDED : COROUTINE_FOREIGN;
}
