/* Finds a thread's state, walks its Python frames, and shares them among the evaluations. */
#include "replayer/state/python_stack.h"
#include "common/python/interpreter.h"

enum {
	FRAMES_MAX = 1 << 20,
	SEARCHED_MAX = 1 << 16, /* bytes of one native frame */
};

struct walk {
	const struct python_process *python;
	const struct python_reader *reader;
	const native_stack *native;
	struct python_stack stack;
	uint64_t frame, cframe, exc_info; /* the next of each */
};

/* At its very first instruction, the replay has yet to see it begin. */
static bool is_evaluation(const struct walk *walk, size_t index)
{
	const struct python_interpreter *interpreter = walk->python->interpreter;
	const uint64_t address = walk->native->items[index].pc - walk->python->bias;

	return python_is_evaluating(interpreter, address) && address != interpreter->evaluate.start;
}

static bool is_state(const struct walk *walk, uint64_t state, uint64_t fs_base)
{
	if (!python_is_state_of(walk->reader, state, fs_base))
		return false;

	const uint64_t frame = python_state_frame(walk->reader, state);

	return !frame || python_frame_is_shim(walk->reader, frame) ||
	       python_is_code(walk->python, python_frame_code(walk->reader, frame));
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
		     at += PYTHON_WORD) {
			const uint64_t word = python_read_word(walk->reader, at);

			if (is_state(walk, word, fs_base))
				return word;
		}
	return 0;
}

/* A thread may have stopped halfway through making a frame, so the code is checked. */
static void take_frame(struct walk *walk, size_t native)
{
	const uint64_t frame = walk->frame;
	const uint64_t code = python_frame_visible_code(walk->reader, frame, walk->exc_info);

	vec_push(&walk->stack.frames,
		 (struct python_stack_frame){ frame, python_is_code(walk->python, code) ? code : 0,
					      native });
	walk->exc_info = python_exc_info_below(walk->reader, frame, walk->exc_info);
	walk->frame = python_frame_previous(walk->reader, frame);
}

static void take_until(struct walk *walk, uint64_t end, size_t native)
{
	while (walk->frame && walk->frame != end && walk->stack.frames.count < FRAMES_MAX)
		take_frame(walk, native);
}

static bool holds(const struct native_frame *frame, uint64_t address)
{
	return address >= frame->sp && address < frame->slot;
}

/* The frame that was current when an evaluation began. That has a cframe or a shim among its own
 * variables, except in its first and last instructions, when it has no frames. */
static uint64_t frame_before(struct walk *walk, const struct native_frame *evaluation)
{
	uint64_t frame = walk->frame;

	if (walk->reader->layout->method == PYTHON_BY_POLLING) {
		if (!holds(evaluation, walk->cframe))
			return frame;
		walk->cframe = python_cframe_previous(walk->reader, walk->cframe);
		return python_cframe_frame(walk->reader, walk->cframe);
	}
	for (size_t i = 0; frame && i < FRAMES_MAX;
	     i++, frame = python_frame_previous(walk->reader, frame))
		if (python_frame_is_shim(walk->reader, frame))
			return holds(evaluation, frame) ? python_frame_previous(walk->reader, frame)
							: walk->frame;
	return walk->frame;
}

/* Before 3.11 each evaluation has one frame, but the innermost may not have linked its own. */
static bool lacks_a_frame(const struct walk *walk, size_t evaluations)
{
	for (uint64_t frame = walk->frame; frame && evaluations;
	     frame = python_frame_previous(walk->reader, frame))
		evaluations--;
	return evaluations;
}

static void share_frames(struct walk *walk, size_t evaluations)
{
	const bool one_each = walk->reader->layout->method == PYTHON_BY_ENTRY;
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
			take_until(walk, python_frame_previous(walk->reader, walk->frame), i);
		}
		skips = false;
	}
	take_until(walk, 0, walk->native->count - 1);
}

struct python_stack python_stack_read(const struct python_process *python,
				      const native_stack *native, const struct guest_regs *regs,
				      uint64_t fs_base)
{
	struct walk walk = { .python = python, .reader = &python->reader, .native = native };
	size_t evaluations = 0;

	for (size_t i = 0; i < native->count; i++)
		evaluations += is_evaluation(&walk, i);

	const uint64_t state = evaluations && fs_base ? find_state(&walk, regs, fs_base) : 0;

	if (!state)
		return walk.stack;
	walk.stack.state = state;
	walk.stack.current = walk.frame = python_state_frame(walk.reader, state);
	walk.cframe = python_state_cframe(walk.reader, state);
	walk.exc_info = python_state_exc_info(walk.reader, state);
	share_frames(&walk, evaluations);
	return walk.stack;
}
