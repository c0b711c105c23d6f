/* Where the fields are in each build of CPython that calltrace knows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How a version reveals that the current frame has changed. */
enum python_method {
	PYTHON_BY_ENTRY = 1, /* each frame is one call of the evaluation function */
	PYTHON_BY_POLLING,   /* look before each call and indirect jump in that function */
	PYTHON_BY_STORES,    /* look after each store to the thread state's field */
};

enum {
	PYTHON_3_8_STATE_AT =
		1368 /* in _PyRuntime; later, an evaluation is passed its thread state */
};

/* Offsets of the fields that are read, for one build of the interpreter. */
struct python_layout {
	uint8_t minor, free_threaded, method;
	uint16_t thread_frame;	/* tstate: current_frame, or cframe when polling */
	uint16_t cframe_frame;	/* cframe: current_frame */
	uint16_t thread_raised; /* tstate: curexc_type, or current_exception */
	uint16_t thread_exc_info;
	uint16_t frame_code, frame_previous, frame_owner;
	uint16_t code_flags, code_line, code_file;
	uint16_t code_name; /* co_qualname, where there is one */
	uint16_t code_first_traceable;
	uint16_t code_constants; /* where there is no co_qualname */
	uint16_t object_size;	 /* also a string's length */
	uint16_t string_state, string_ascii_data, string_data, string_state_shift;
	uint16_t type_dealloc;

	/* For reading a stack with no history. */
	uint16_t thread_id, frame_instruction, code_lines, code_bytecode;
	uint16_t function_code, function_name; /* these three where there is no co_qualname */
	uint16_t generations; /* the collector's: in _PyRuntime on 3.8, then in the interpreter */
};

/* The layout of Python 3.MINOR, or NULL. */
const struct python_layout *python_layout_for(unsigned minor, bool free_threaded);
