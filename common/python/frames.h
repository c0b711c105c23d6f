/* Reads CPython's thread states and frames. */
#pragma once

#include "common/python/objects.h"

enum {
	PYTHON_STATE_NEXT_AT = 8, /* after `prev` */
	PYTHON_STATE_INTERPRETER_AT = 16,
	PYTHON_CODE_POINTER_TAGS = 3,
	PYTHON_EXC_INFO_BEFORE_FRAME = 32, /* in a generator */
	PYTHON_EXC_INFO_PREVIOUS_AT = 8,
	PYTHON_OWNER_GENERATOR = 1,
	PYTHON_OWNER_FIRST_SHIM = 3,
};

/* What pthread_self gave in the thread that made the state. Before 3.13, a subinterpreter's may be
 * run by another. */
PYTHON_INLINE uint64_t python_state_maker(const struct python_reader *reader, uint64_t state)
{
	return python_read_word(reader, state + reader->layout->thread_id);
}

PYTHON_INLINE uint64_t python_state_interpreter(const struct python_reader *reader, uint64_t state)
{
	return python_read_word(reader, state + PYTHON_STATE_INTERPRETER_AT);
}

/* Whether this looks like a thread state that is in its interpreter's list. The address may be
 * anything, so the reader needs a `copy`. */
static inline bool python_is_state(const struct python_reader *reader, uint64_t state)
{
	const uint64_t before = python_read_word(reader, state);
	const uint64_t next = python_read_word(reader, state + PYTHON_STATE_NEXT_AT);

	return python_state_interpreter(reader, state) &&
	       (!before || python_read_word(reader, before + PYTHON_STATE_NEXT_AT) == state) &&
	       (!next || python_read_word(reader, next) == state);
}

/* In 3.11 and 3.12, each evaluation has a cframe on the native stack, which holds its current
 * frame. These three are for those versions alone. */
PYTHON_INLINE uint64_t python_state_cframe(const struct python_reader *reader, uint64_t state)
{
	return python_read_word(reader, state + reader->layout->thread_frame);
}

PYTHON_INLINE uint64_t python_cframe_frame(const struct python_reader *reader, uint64_t cframe)
{
	return cframe ? python_read_word(reader, cframe + reader->layout->cframe_frame) : 0;
}

PYTHON_INLINE uint64_t python_cframe_previous(const struct python_reader *reader, uint64_t cframe)
{
	return python_read_word(reader, cframe + reader->layout->cframe_frame + PYTHON_WORD);
}

/* The current frame, or 0. */
PYTHON_INLINE uint64_t python_state_frame(const struct python_reader *reader, uint64_t state)
{
	if (reader->layout->method == PYTHON_BY_POLLING)
		return python_cframe_frame(reader, python_state_cframe(reader, state));
	return python_read_word(reader, state + reader->layout->thread_frame);
}

/* From 3.11: not 0 while an exception is on its way up. */
PYTHON_INLINE uint64_t python_state_raised(const struct python_reader *reader, uint64_t state)
{
	return python_read_word(reader, state + reader->layout->thread_raised);
}

/* From 3.11: the top of the stack of handled exceptions. Each running generator has an item. */
PYTHON_INLINE uint64_t python_state_exc_info(const struct python_reader *reader, uint64_t state)
{
	return python_read_word(reader, state + reader->layout->thread_exc_info);
}

PYTHON_INLINE uint64_t python_frame_previous(const struct python_reader *reader, uint64_t frame)
{
	return python_read_word(reader, frame + reader->layout->frame_previous);
}

/* A shim's may be no code object. */
PYTHON_INLINE uint64_t python_frame_code(const struct python_reader *reader, uint64_t frame)
{
	return python_read_word(reader, frame + reader->layout->frame_code) &
	       ~(uint64_t)PYTHON_CODE_POINTER_TAGS;
}

/* Always 0 before 3.11. */
PYTHON_INLINE uint8_t python_frame_owner(const struct python_reader *reader, uint64_t frame)
{
	const uint16_t offset = reader->layout->frame_owner;

	return offset ? python_read_byte(reader, frame + offset) : 0;
}

/* A shim is the frame that an evaluation puts under its first real one, from 3.12. */
PYTHON_INLINE bool python_frame_is_shim(const struct python_reader *reader, uint64_t frame)
{
	return python_frame_owner(reader, frame) >= PYTHON_OWNER_FIRST_SHIM;
}

/* The frame's code, or 0 if sys.setprofile would not report the frame. `exc_info` is the thread
 * state's for the current frame; python_exc_info_below gives it for each frame before that. */
PYTHON_INLINE uint64_t python_frame_visible_code(const struct python_reader *reader, uint64_t frame,
						 uint64_t exc_info)
{
	const struct python_layout *layout = reader->layout;

	if (python_frame_is_shim(reader, frame))
		return 0;

	const uint64_t code = python_frame_code(reader, frame);

	if (layout->method == PYTHON_BY_ENTRY)
		return code;
	if (python_read_int(reader, code + layout->code_first_traceable) >=
	    python_object_size(reader, code))
		return 0; /* the trampoline under __init__ */
	if (python_frame_owner(reader, frame) != PYTHON_OWNER_GENERATOR)
		return python_code_flags(reader, code) & PYTHON_CODE_MAKES_GENERATOR ? 0 : code;

	/* `throw` links the generators that delegate, without running them. */
	const bool is_running = layout->method != PYTHON_BY_STORES ||
				exc_info == frame - PYTHON_EXC_INFO_BEFORE_FRAME;

	return is_running ? code : 0;
}

/* The top of the stack of handled exceptions for the frame's caller, given the frame's own. */
PYTHON_INLINE uint64_t python_exc_info_below(const struct python_reader *reader, uint64_t frame,
					     uint64_t exc_info)
{
	const bool is_its_own = python_frame_owner(reader, frame) == PYTHON_OWNER_GENERATOR &&
				exc_info == frame - PYTHON_EXC_INFO_BEFORE_FRAME;

	return is_its_own ? python_read_word(reader, exc_info + PYTHON_EXC_INFO_PREVIOUS_AT)
			  : exc_info;
}

/* The line that a frame has come to. It must not be a shim. */
int python_frame_line(const struct python_reader *reader, uint64_t frame);
