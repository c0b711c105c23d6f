/* Decodes each version's table of lines. */
#include "common/python/lines.h"

#include "common/base/macros.h"

enum {
	LINE_TABLE_MAX = 1 << 24,
	NO_LINE = -128, /* as a step in 3.10's table */
};

/* The forms of an entry in the location table of 3.11 and later. */
enum location_form {
	LOCATION_SAME_LINE = 10, /* and the next two: one and two lines on */
	LOCATION_NO_COLUMNS = 13,
	LOCATION_LONG = 14,
	LOCATION_NONE = 15,
};

struct line_table {
	const struct python_reader *reader;
	uint64_t start, size;
};

static uint8_t byte_at(const struct line_table *table, size_t index)
{
	return python_read_byte(table->reader, table->start + index);
}

static void move_by(struct python_line_cursor *cursor, int64_t lines)
{
	cursor->line = (uint32_t)(cursor->line + lines);
}

/* Before 3.11 the table is pairs of steps, in bytes of code and in lines. Up to 3.9 a pair's line
 * begins after its bytes, so the last line has no pair. */
static void read_leading_pair(const struct line_table *table, struct python_line_cursor *cursor)
{
	const int8_t step = (int8_t)(cursor->next ? byte_at(table, cursor->next - 1) : 0);

	if (step)
		cursor->began = cursor->end;
	move_by(cursor, step);
	cursor->has_line = true;
	cursor->end = cursor->next + 1 < table->size ? cursor->end + byte_at(table, cursor->next)
						     : UINT32_MAX;
	cursor->next += 2;
}

static void read_covering_pair(const struct line_table *table, struct python_line_cursor *cursor)
{
	const int8_t step = (int8_t)byte_at(table, cursor->next + 1);

	cursor->has_line = step != NO_LINE;
	move_by(cursor, cursor->has_line ? step : 0);
	cursor->end += byte_at(table, cursor->next);
	cursor->next += 2;
}

/* Six bits a byte, lowest first, and the lowest of all is the sign. */
static int64_t signed_varint(const struct line_table *table, size_t index)
{
	int64_t value = 0;

	for (size_t i = 0; i < PYTHON_WORD && index + i < table->size; i++) {
		const uint8_t byte = byte_at(table, index + i);

		value |= (int64_t)(byte & 0x3f) << 6 * i;
		if (!(byte & 0x40))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only the first byte of an entry has its top bit set. It gives the form and the length. */
static void read_location(const struct line_table *table, struct python_line_cursor *cursor)
{
	const uint8_t byte = byte_at(table, cursor->next++);
	const unsigned form = byte >> 3 & 0xf;

	if (!(byte & 0x80))
		return;
	cursor->end += ((byte & 7U) + 1) * PYTHON_UNIT;
	cursor->has_line = form != LOCATION_NONE;
	if (form == LOCATION_NO_COLUMNS || form == LOCATION_LONG)
		move_by(cursor, signed_varint(table, cursor->next));
	else if (form > LOCATION_SAME_LINE && form != LOCATION_NONE)
		cursor->line += form - LOCATION_SAME_LINE;
}

struct python_line_cursor python_lines_begin(const struct python_reader *reader, uint64_t code)
{
	return (struct python_line_cursor){ .line = python_code_first_line(reader, code) };
}

void python_lines_seek(const struct python_reader *reader, uint64_t code,
		       struct python_line_cursor *cursor, int64_t index)
{
	const unsigned minor = reader->layout->minor;
	const uint64_t bytes = python_read_word(reader, code + reader->layout->code_lines);
	const uint64_t size = python_object_size(reader, bytes);
	const struct line_table table = { reader, python_bytes_content(reader, bytes),
					  MIN(size, LINE_TABLE_MAX) };

	while (cursor->end <= index * PYTHON_UNIT) {
		if (minor < 10) {
			read_leading_pair(&table, cursor);
		} else if (cursor->next >= table.size) {
			cursor->has_line = false;
			return;
		} else {
			(minor == 10 ? read_covering_pair : read_location)(&table, cursor);
		}
	}
}

int python_frame_line(const struct python_reader *reader, uint64_t frame)
{
	const struct python_bytecode bytecode = python_frame_bytecode(reader, frame);
	struct python_line_cursor cursor = python_lines_begin(reader, bytecode.code);

	python_lines_seek(reader, bytecode.code, &cursor,
			  python_bytecode_index(&bytecode, python_frame_position(reader, frame)));
	return (int)cursor.line;
}
