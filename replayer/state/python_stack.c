/* Finds a thread's state, walks its Python frames, and shares them among the evaluations. */
#include "replayer/state/python_stack.h"

enum {
	WORD = sizeof(uint64_t),
	FRAMES_MAX = 1 << 20,
	STATE_NEXT_AT = 8, /* after `prev` */
	STATE_INTERPRETER_AT = 16,
	EXC_INFO_PREVIOUS_AT = 8,
	SEARCHED_MAX = 1 << 16, /* bytes of one native frame */
};

struct walk {
	const struct python_process *python;
	const native_stack *native;
	struct python_stack stack;
	uint64_t frame, cframe, exc_info; /* the next of each */
};

static uint64_t word_at(const struct walk *walk, uint64_t address)
{
	return peek_word(walk->python->peek, address);
}

/* At its very first instruction, the replay has yet to see it begin. */
static bool is_evaluation(const struct walk *walk, size_t index)
{
	const struct python_interpreter *interpreter = walk->python->interpreter;
	const uint64_t address = walk->native->items[index].pc - walk->python->bias;

	return python_is_evaluating(interpreter, address) && address != interpreter->evaluate.start;
}

static uint64_t current_frame(const struct walk *walk, uint64_t state)
{
	const struct python_layout *layout = walk->python->layout;
	const uint64_t field = word_at(walk, state + layout->thread_frame);

	return layout->method == PYTHON_BY_POLLING ? word_at(walk, field + layout->cframe_frame)
						   : field;
}

static uint64_t code_of(const struct walk *walk, uint64_t frame)
{
	return word_at(walk, frame + walk->python->layout->frame_code) &
	       ~(uint64_t)PYTHON_CODE_POINTER_TAGS;
}

static uint64_t previous_of(const struct walk *walk, uint64_t frame)
{
	return word_at(walk, frame + walk->python->layout->frame_previous);
}

static uint64_t owner_of(const struct walk *walk, uint64_t frame)
{
	const uint16_t offset = walk->python->layout->frame_owner;

	return offset ? peek_number(walk->python->peek, frame + offset, 1) : 0;
}

static bool is_state(const struct walk *walk, uint64_t state, uint64_t fs_base)
{
	if (state % WORD || word_at(walk, state + walk->python->layout->thread_id) != fs_base)
		return false;

	const uint64_t before = word_at(walk, state), next = word_at(walk, state + STATE_NEXT_AT);
	const uint64_t frame = current_frame(walk, state);

	return word_at(walk, state + STATE_INTERPRETER_AT) &&
	       (!before || word_at(walk, before + STATE_NEXT_AT) == state) &&
	       (!next || word_at(walk, next) == state) &&
	       (!frame || owner_of(walk, frame) >= PYTHON_OWNER_FIRST_SHIM ||
		python_is_code(walk->python, code_of(walk, frame)));
}

/* An evaluation keeps its state in a register or on the stack. The interpreter's own list of states
 * is no help, since it moves between patch releases. */
static uint64_t find_state(const struct walk *walk, const struct guest_regs *regs, uint64_t fs_base)
{
	for (size_t i = 0; i < COUNT_OF(regs->gpr); i++)
		if (is_state(walk, regs->gpr[i], fs_base))
			return regs->gpr[i];
	vec_each(frame, walk->native)
		for (uint64_t at = frame->sp; at < MIN(frame->slot, frame->sp + SEARCHED_MAX);
		     at += WORD)
			if (is_state(walk, word_at(walk, at), fs_base))
				return word_at(walk, at);
	return 0;
}

/* The frame's code, or 0 where the replaying runtime would hide the frame. */
static uint64_t visible_code(struct walk *walk, uint64_t frame)
{
	const struct python_layout *layout = walk->python->layout;
	const uint64_t owner = owner_of(walk, frame), code = code_of(walk, frame);

	if (owner >= PYTHON_OWNER_FIRST_SHIM || !python_is_code(walk->python, code))
		return 0;
	if (layout->method == PYTHON_BY_ENTRY)
		return code;
	if ((uint32_t)word_at(walk, code + layout->code_first_traceable) >=
	    word_at(walk, code + layout->object_size))
		return 0;
	if (owner != PYTHON_OWNER_GENERATOR)
		return word_at(walk, code + layout->code_flags) & PYTHON_CODE_MAKES_GENERATOR
			       ? 0
			       : code;
	if (layout->method != PYTHON_BY_STORES)
		return code;
	if (walk->exc_info != frame - PYTHON_EXC_INFO_BEFORE_FRAME)
		return 0;
	walk->exc_info = word_at(walk, walk->exc_info + EXC_INFO_PREVIOUS_AT);
	return code;
}

static void take_until(struct walk *walk, uint64_t end, size_t native)
{
	while (walk->frame && walk->frame != end && walk->stack.frames.count < FRAMES_MAX) {
		vec_push(&walk->stack.frames,
			 (struct python_stack_frame){ walk->frame, visible_code(walk, walk->frame),
						      native });
		walk->frame = previous_of(walk, walk->frame);
	}
}

static bool holds(const struct native_frame *frame, uint64_t address)
{
	return address >= frame->sp && address < frame->slot;
}

/* The frame that was current when an evaluation began. That has a cframe or a shim among its own
 * variables, except in its first and last instructions, when it has no frames. */
static uint64_t frame_before(struct walk *walk, const struct native_frame *evaluation)
{
	const struct python_layout *layout = walk->python->layout;
	uint64_t frame = walk->frame;

	if (layout->method == PYTHON_BY_POLLING) {
		if (!holds(evaluation, walk->cframe))
			return frame;
		walk->cframe = word_at(walk, walk->cframe + layout->cframe_frame + WORD);
		return word_at(walk, walk->cframe + layout->cframe_frame);
	}
	for (size_t i = 0; frame && i < FRAMES_MAX; i++, frame = previous_of(walk, frame))
		if (owner_of(walk, frame) >= PYTHON_OWNER_FIRST_SHIM)
			return holds(evaluation, frame) ? previous_of(walk, frame) : walk->frame;
	return walk->frame;
}

/* Before 3.11 each evaluation has one frame, but the innermost may not have linked its own. */
static bool lacks_a_frame(const struct walk *walk, size_t evaluations)
{
	for (uint64_t frame = walk->frame; frame && evaluations; frame = previous_of(walk, frame))
		evaluations--;
	return evaluations;
}

static void share_frames(struct walk *walk, size_t evaluations)
{
	const bool one_each = walk->python->layout->method == PYTHON_BY_ENTRY;
	bool skips = one_each && lacks_a_frame(walk, evaluations);

	for (size_t i = 0; i < walk->native->count; i++) {
		if (!is_evaluation(walk, i))
			continue;
		walk->stack.outermost_slot = walk->native->items[i].slot;
		if (!one_each) {
			take_until(walk, frame_before(walk, &walk->native->items[i]), i);
			vec_push(&walk->stack.frames,
				 (struct python_stack_frame){ walk->frame, 0, i });
		} else if (!skips) {
			take_until(walk, previous_of(walk, walk->frame), i);
		}
		skips = false;
	}
	take_until(walk, 0, walk->native->count - 1);
}

struct python_stack python_stack_read(const struct python_process *python,
				      const native_stack *native, const struct guest_regs *regs,
				      uint64_t fs_base)
{
	struct walk walk = { .python = python, .native = native };
	size_t evaluations = 0;

	for (size_t i = 0; i < native->count; i++)
		evaluations += is_evaluation(&walk, i);

	const uint64_t state = evaluations && fs_base ? find_state(&walk, regs, fs_base) : 0;

	if (!state)
		return walk.stack;
	walk.stack.state = state;
	walk.stack.current = walk.frame = current_frame(&walk, state);
	walk.cframe = word_at(&walk, state + python->layout->thread_frame);
	walk.exc_info = word_at(&walk, state + python->layout->thread_exc_info);
	share_frames(&walk, evaluations);
	return walk.stack;
}
