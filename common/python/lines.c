/* Finds a frame's line in its code object's table of lines. */
#include "common/base/macros.h"
#include "common/python/frames.h"

enum {
	CODE_UNIT = 2,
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

/* Before 3.11 the table is pairs of steps, in bytes of code and in lines. Up to 3.9 a pair's line
 * begins after its bytes; in 3.10 it covers them. */
static int64_t lines_by_pairs(const struct line_table *table, int64_t offset, bool covers)
{
	int64_t lines = 0;

	for (size_t i = 0; i + 1 < table->size && offset >= 0; i += 2) {
		const int8_t step = (int8_t)byte_at(table, i + 1);

		offset -= byte_at(table, i);
		if (covers ? step != NO_LINE : offset >= 0)
			lines += step;
	}
	return lines;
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
static int64_t lines_by_locations(const struct line_table *table, int64_t offset)
{
	int64_t lines = 0;

	for (size_t i = 0; i < table->size && offset >= 0; i++) {
		const uint8_t byte = byte_at(table, i);
		const int form = byte >> 3 & 0xf;

		if (!(byte & 0x80))
			continue;
		offset -= (int64_t)((byte & 7) + 1) * CODE_UNIT;
		if (form == LOCATION_NO_COLUMNS || form == LOCATION_LONG)
			lines += signed_varint(table, i + 1);
		else if (form > LOCATION_SAME_LINE && form != LOCATION_NONE)
			lines += form - LOCATION_SAME_LINE;
	}
	return lines;
}

/* In bytes; negative if the frame has not started, or runs a thread's own copy of the code. */
static int64_t current_offset(const struct python_reader *reader, uint64_t frame, uint64_t code)
{
	const struct python_layout *layout = reader->layout;
	const uint64_t field = python_read_word(reader, frame + layout->frame_instruction);
	const uint64_t offset = field - code - layout->code_bytecode;

	if (layout->method == PYTHON_BY_ENTRY)
		return (int64_t)(int32_t)field * (layout->minor == 10 ? CODE_UNIT : 1);
	return offset / CODE_UNIT < python_object_size(reader, code) ? (int64_t)offset : -1;
}

int python_frame_line(const struct python_reader *reader, uint64_t frame)
{
	const struct python_layout *layout = reader->layout;
	const uint64_t code = python_frame_code(reader, frame);
	const uint64_t bytes = python_read_word(reader, code + layout->code_lines);
	const uint64_t size = python_object_size(reader, bytes);
	const struct line_table table = { reader, python_bytes_content(reader, bytes),
					  MIN(size, LINE_TABLE_MAX) };
	const int64_t offset = current_offset(reader, frame, code);
	const int64_t lines = layout->method == PYTHON_BY_ENTRY
				      ? lines_by_pairs(&table, offset, layout->minor == 10)
				      : lines_by_locations(&table, offset);

	return (int)((int32_t)python_code_first_line(reader, code) + lines);
}
