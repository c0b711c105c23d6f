/* Finds the objects that frames return and yield, and the exceptions that they raise. */
#include "common/python/value_layouts.h"
#include "common/runtime/replay/python.h"

enum {
	/* From the end of an object's header. */
	CODE_CONSTANTS_AT = 8,
	EXCEPTION_TRACEBACK_AT = 24,
	TRACEBACK_NEXT_AT = 0,
	TRACEBACK_FRAME_AT = 8,
	FRAME_OBJECT_FRAME_AT = 8,

	SLOT_TAGS = 3,
	TRACEBACK_MAX = 1 << 20,
};

static uint64_t field_of(uint64_t object, unsigned offset)
{
	return python_field(&reader, object, offset);
}

static uint64_t slot_at(uint64_t frame, uint64_t index)
{
	return frame + python_value_layout_of(reader.layout)->frame_slots + index * PYTHON_WORD;
}

static uint64_t slot_object(uint64_t slot)
{
	return python_read_word(&reader, slot) & ~(uint64_t)SLOT_TAGS;
}

static uint64_t stack_base(const struct python_bytecode *bytecode, uint64_t frame)
{
	return slot_at(frame, python_read_int(&reader,
					      bytecode->code + bytecode->layout->code_slot_count));
}

/* The compiler leaves nothing on the stack but the result. */
uint64_t python_returning(uint64_t frame)
{
	const struct python_bytecode bytecode = python_frame_bytecode(&reader, frame);
	const int64_t index =
		python_bytecode_index(&bytecode, python_frame_position(&reader, frame));

	if (python_instruction_at(&bytecode, index).operation != PYTHON_OP_RETURN_CONST)
		return slot_object(stack_base(&bytecode, frame));

	const uint64_t constants = field_of(bytecode.code, CODE_CONSTANTS_AT);
	const uint64_t which = python_whole_argument(&bytecode, index);

	return which < python_object_size(&reader, constants)
		       ? python_read_word(
				 &reader,
				 constants + python_value_layout_of(reader.layout)->tuple_items +
					 which * PYTHON_WORD)
		       : 0;
}

/* The slot that was last popped, as the frame has noted it. */
static uint64_t popped_slot(const struct python_bytecode_layout *layout, uint64_t frame)
{
	const uint64_t top = frame + layout->frame_stack_top;

	if (layout->minor >= 14)
		return python_read_word(&reader, top);
	return slot_at(frame, python_read_int(&reader, top));
}

/* A compiler is free to note that slot later. So the object must also be in a register, on its way
 * to the caller. */
uint64_t python_handed_over(const struct guest_regs *regs, uint64_t frame)
{
	const uint64_t slot = popped_slot(python_bytecode_layout_of(reader.layout), frame);
	const uint64_t object = values_may_read(slot) ? slot_object(slot) : 0;

	for (size_t i = 0; i < GPR_COUNT; i++)
		if ((regs->gpr[i] & ~(uint64_t)SLOT_TAGS) == object)
			return object;
	return 0;
}

/* An exception mostly comes up frame by frame, so the last answer shortens the walk. */
static uint64_t origin_of(uint64_t traceback)
{
	static uint64_t last, last_origin;
	uint64_t entry = traceback;

	if (field_of(entry, TRACEBACK_NEXT_AT) == last && last) {
		last = traceback;
		return last_origin;
	}
	for (size_t i = 0; i < TRACEBACK_MAX && field_of(entry, TRACEBACK_NEXT_AT); i++)
		entry = field_of(entry, TRACEBACK_NEXT_AT);
	last = traceback;
	return last_origin = entry;
}

static uint64_t frame_of(uint64_t traceback)
{
	const uint64_t object = field_of(traceback, TRACEBACK_FRAME_AT);

	return reader.layout->method == PYTHON_BY_ENTRY ? object
							: field_of(object, FRAME_OBJECT_FRAME_AT);
}

/* Fills in the exception, and returns its traceback or 0. */
static uint64_t read_exception(uint64_t state, struct event_look *look)
{
	const uint64_t at = state + reader.layout->thread_raised;

	if (reader.layout->minor >= 12) {
		look->value = python_read_word(&reader, at);
		return look->value ? field_of(look->value, EXCEPTION_TRACEBACK_AT) : 0;
	}
	look->type = python_read_word(&reader, at);
	look->value = python_read_word(&reader, at + PYTHON_WORD);
	return look->type ? python_read_word(&reader, at + PYTHON_WORD + PYTHON_WORD) : 0;
}

/* Where a program has cleared a traceback, None may stand in its place. */
static bool is_traceback(uint64_t object)
{
	static const uint8_t name[] = "traceback";
	const uint64_t type_name =
		object ? field_of(python_object_type(&reader, object), PYTHON_TYPE_NAME) : 0;

	for (size_t i = 0; type_name && i < sizeof name; i++)
		if (python_read_byte(&reader, type_name + i) != name[i])
			return false;
	return type_name;
}

void python_tell_raise(const struct guest_regs *regs, enum look_kind kind, uint64_t frame,
		       uint32_t flags)
{
	struct event_look look = { .kind = kind, .frame = frame, .flags = flags };

	if (!look_is_wanted(kind))
		return;

	const uint64_t traceback = read_exception(control.replay.python.thread.state, &look);

	if (!look.type && !look.value)
		return;
	if (is_traceback(traceback))
		look.origin = origin_of(traceback);
	if (look.origin && !(flags & RAISE_LEAVES))
		look.flags |= (look.origin == traceback ? RAISE_IS_FRESH : 0) |
			      (frame_of(traceback) != frame ? RAISE_IN_EXTENSION : 0);
	look_tell(regs, look);
}
