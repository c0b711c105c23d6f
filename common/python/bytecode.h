/* Reads a frame's bytecode, as far as following it from line to line needs. */
#pragma once

#include "common/python/frames.h"

enum {
	PYTHON_UNIT = 2,	   /* bytes in an instruction, or in one of its caches */
	PYTHON_NO_INSTRUCTION = -1 /* as an index: the frame has not started */
};

/* Offsets of fields. One that a version lacks, or that is not needed there, is 0. */
struct python_bytecode_layout {
	uint8_t minor, free_threaded;
	uint16_t code_bytes; /* co_code, before 3.11 */
	uint16_t code_slot_count;
	uint16_t frame_stack_top; /* a count of slots, or from 3.14 a pointer */
	uint16_t code_monitoring, monitoring_lines;
	uint16_t thread_executor;
	uint16_t frame_copy, code_copies; /* each thread may have a copy of the bytecode */
};

/* Never NULL for a layout from python_layout_for. */
const struct python_bytecode_layout *python_bytecode_layout_of(const struct python_layout *layout);

/* The kinds of instruction that matter here. Each includes its specialised and monitored forms. */
enum python_operation {
	PYTHON_OP_OTHER,
	PYTHON_OP_EXTENDED_ARG,
	PYTHON_OP_RESUME,
	PYTHON_OP_RETURN_VALUE,
	PYTHON_OP_RETURN_CONST,
	PYTHON_OP_JUMP, /* the one that closes a loop */
	PYTHON_OP_END,	/* of a loop or an await; it never begins a line */
	PYTHON_OP_SEND, /* 3.11: jumping back to it is no arrival */
	PYTHON_OP_POP_ITER,
	PYTHON_OP_EXECUTOR, /* runs the JIT's code */

	/* 3.9: all other ways on but to a handler. */
	PYTHON_OP_BRANCH_TO,
	PYTHON_OP_BRANCH_BY,
	PYTHON_OP_RAISE,

	/* These move the frame's instruction to where it is to go on, or to where it was. */
	PYTHON_OP_YIELD_FROM,
	PYTHON_OP_RERAISE,
	PYTHON_OP_CALL,
	PYTHON_OP_FOR_ITER,

	/* These do the work of the next instruction too, and skip it. */
	PYTHON_OP_FUSED,
	PYTHON_OP_COMPARE_AND_JUMP,

	/* sys.monitoring keeps the real opcode elsewhere. python_instruction_at gives that one. */
	PYTHON_OP_MONITORED_LINE,
	PYTHON_OP_MONITORED_INSTRUCTION,
};

struct python_instruction {
	enum python_operation operation;
	uint8_t argument; /* its lowest byte */
	uint8_t length;	  /* in units, with its caches; known for calls and for those that skip */
};

struct python_instruction python_opcode_meaning(unsigned minor, uint8_t opcode);

/* The copy of a code object's bytecode that one frame runs. */
struct python_bytecode {
	const struct python_reader *reader;
	const struct python_bytecode_layout *layout;
	uint64_t code, start;
	uint64_t units;
};

uint64_t python_code_units(const struct python_reader *reader, uint64_t code);

/* The code object's own, which is not a thread's copy. */
struct python_bytecode python_code_bytecode(const struct python_reader *reader, uint64_t code);

/* The frame must not be a shim. */
struct python_bytecode python_frame_bytecode(const struct python_reader *reader, uint64_t frame);

/* The frame's record of its instruction: f_lasti, prev_instr or instr_ptr. */
PYTHON_INLINE uint64_t python_frame_position(const struct python_reader *reader, uint64_t frame)
{
	const uint64_t field = frame + reader->layout->frame_instruction;

	return reader->layout->method == PYTHON_BY_ENTRY
		       ? (uint64_t)(int64_t)(int32_t)python_read_int(reader, field)
		       : python_read_word(reader, field);
}

/* The unit at such a position, or PYTHON_NO_INSTRUCTION. */
int64_t python_bytecode_index(const struct python_bytecode *bytecode, uint64_t position);

/* The opcode at an index that is in range, as it was before sys.monitoring moved it away. */
uint8_t python_opcode_at(const struct python_bytecode *bytecode, uint64_t index);

/* PYTHON_OP_OTHER if the index is out of range. A cache may look like anything. */
struct python_instruction python_instruction_at(const struct python_bytecode *bytecode,
						int64_t index);

/* With the bytes that EXTENDED_ARG gives it. */
uint32_t python_whole_argument(const struct python_bytecode *bytecode, int64_t index);
