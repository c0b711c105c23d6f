/* Reads a code object's table of lines. */
#pragma once

#include "common/python/bytecode.h"

/* A place in the table, which only moves on. Offsets are in bytes of bytecode. */
struct python_line_cursor {
	uint32_t next;	/* in the table */
	uint32_t end;	/* of the instructions that have this line */
	uint32_t began; /* before 3.10: where the line last changed */
	uint32_t line;	/* if they have none, the last before them */
	bool has_line;
};

struct python_line_cursor python_lines_begin(const struct python_reader *reader, uint64_t code);

/* Moves on to the entry for the instruction at that index. */
void python_lines_seek(const struct python_reader *reader, uint64_t code,
		       struct python_line_cursor *cursor, int64_t index);
