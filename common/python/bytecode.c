/* Finds a frame's bytecode, and knows a few of each version's opcodes. */
#include "common/python/bytecode.h"

#include "common/base/macros.h"

enum {
	ARGUMENT_BYTES = 4,
	MONITORING_OPCODES_AFTER_LINES = 2 * PYTHON_WORD, /* per_instruction_opcodes */
	LINE_ENTRY_BYTES_AT_FIRST = 2,
};

/* clang-format off */
static const struct python_bytecode_layout layouts[] = {
	{  8, false, 48,  0,  0,   0,   0,   0,  0,   0 },
	{  9, false, 48,  0,  0,   0,   0,   0,  0,   0 },
	{ 10, false, 48,  0,  0,   0,   0,   0,  0,   0 },
	{ 11, false,  0, 76, 64,   0,   0,   0,  0,   0 },
	{ 12, false,  0, 72, 64, 168,  40,   0,  0,   0 },
	{ 13, false,  0, 72, 64, 176,  32,   0,  0,   0 },
	{ 13,  true,  0, 88, 64, 192,  32,   0,  0,   0 },
	{ 14, false,  0, 72, 64, 176,  96, 272,  0,   0 },
	{ 14,  true,  0, 88, 64, 192,  96, 272, 72, 224 },
	{ 15, false,  0, 72, 64, 176, 104, 304,  0,   0 },
};

#define OPCODES_MAX 8

static const struct {
	uint8_t minor, operation, length;
	uint8_t opcodes[OPCODES_MAX]; /* up to the first 0 */
} meanings[] = {
	{  8, PYTHON_OP_JUMP,                  1, { 113 } },
	{  8, PYTHON_OP_YIELD_FROM,            1, { 72 } },

	{  9, PYTHON_OP_EXTENDED_ARG,          1, { 144 } },
	{  9, PYTHON_OP_JUMP,                  1, { 113 } },
	{  9, PYTHON_OP_BRANCH_TO,             1, { 111, 112, 114, 115, 121 } },
	{  9, PYTHON_OP_BRANCH_BY,             1, { 93, 110 } },
	{  9, PYTHON_OP_RAISE,                 1, { 48, 130 } },
	{  9, PYTHON_OP_YIELD_FROM,            1, { 72 } },

	{ 10, PYTHON_OP_YIELD_FROM,            1, { 72 } },
	{ 10, PYTHON_OP_RERAISE,               1, { 119 } },

	{ 11, PYTHON_OP_RESUME,                1, { 150, 151 } },
	{ 11, PYTHON_OP_RETURN_VALUE,          1, { 83 } },
	{ 11, PYTHON_OP_SEND,                  1, { 123 } },
	{ 11, PYTHON_OP_RERAISE,               1, { 119 } },
	{ 11, PYTHON_OP_CALL,                  5, { 19, 22, 23, 24, 171 } },
	{ 11, PYTHON_OP_FUSED,                 1, { 44, 45, 46, 161, 167 } },
	{ 11, PYTHON_OP_FUSED,                 2, { 7 } },
	{ 11, PYTHON_OP_COMPARE_AND_JUMP,      3, { 27, 28, 29 } },

	{ 12, PYTHON_OP_EXTENDED_ARG,          1, { 144 } },
	{ 12, PYTHON_OP_RESUME,                1, { 151, 240 } },
	{ 12, PYTHON_OP_RETURN_VALUE,          1, { 83, 242 } },
	{ 12, PYTHON_OP_RETURN_CONST,          1, { 121, 247 } },
	{ 12, PYTHON_OP_JUMP,                  1, { 140, 246 } },
	{ 12, PYTHON_OP_END,                   1, { 4, 5, 54, 251, 252 } },
	{ 12, PYTHON_OP_RERAISE,               1, { 119 } },
	{ 12, PYTHON_OP_CALL,                  2, { 20, 123, 168 } },
	{ 12, PYTHON_OP_CALL,                  4, { 23, 24, 28, 29, 34, 38, 39, 40 } },
	{ 12, PYTHON_OP_CALL,                  4, { 41, 42, 43, 44, 45, 46, 47, 48 } },
	{ 12, PYTHON_OP_CALL,                  4, { 56, 171, 241 } },
	{ 12, PYTHON_OP_CALL,                 10, { 72, 77 } },
	{ 12, PYTHON_OP_FOR_ITER,              2, { 62, 63, 64, 65, 93, 248 } },
	{ 12, PYTHON_OP_FUSED,                 1, { 84, 86, 88, 154, 158 } },
	{ 12, PYTHON_OP_FUSED,                 2, { 10 } },
	{ 12, PYTHON_OP_MONITORED_LINE,        1, { 254 } },
	{ 12, PYTHON_OP_MONITORED_INSTRUCTION, 1, { 253 } },

	{ 13, PYTHON_OP_EXTENDED_ARG,          1, { 71 } },
	{ 13, PYTHON_OP_RESUME,                1, { 149, 207, 236 } },
	{ 13, PYTHON_OP_RETURN_VALUE,          1, { 36, 239 } },
	{ 13, PYTHON_OP_RETURN_CONST,          1, { 103, 240 } },
	{ 13, PYTHON_OP_JUMP,                  1, { 77, 249 } },
	{ 13, PYTHON_OP_END,                   1, { 10, 11, 12, 237, 238 } },
	{ 13, PYTHON_OP_EXECUTOR,              1, { 70 } },
	{ 13, PYTHON_OP_RERAISE,               1, { 102 } },
	{ 13, PYTHON_OP_FUSED,                 2, { 3 } },
	{ 13, PYTHON_OP_MONITORED_LINE,        1, { 254 } },
	{ 13, PYTHON_OP_MONITORED_INSTRUCTION, 1, { 247 } },

	{ 14, PYTHON_OP_RESUME,                1, { 128, 196, 245 } },
	{ 14, PYTHON_OP_RETURN_VALUE,          1, { 35, 246 } },
	{ 14, PYTHON_OP_JUMP,                  1, { 75, 175, 176, 253 } },
	{ 14, PYTHON_OP_END,                   1, { 9, 10, 68, 234, 236, 248 } },
	{ 14, PYTHON_OP_POP_ITER,              1, { 30, 235 } },
	{ 14, PYTHON_OP_EXECUTOR,              1, { 255 } },
	{ 14, PYTHON_OP_RERAISE,               1, { 105 } },
	{ 14, PYTHON_OP_FUSED,                 6, { 3 } },
	{ 14, PYTHON_OP_MONITORED_LINE,        1, { 254 } },
	{ 14, PYTHON_OP_MONITORED_INSTRUCTION, 1, { 238 } },

	{ 15, PYTHON_OP_RESUME,                1, { 128, 200, 201, 244 } },
	{ 15, PYTHON_OP_RETURN_VALUE,          1, { 33, 245 } },
	{ 15, PYTHON_OP_JUMP,                  1, { 74, 181, 182, 252 } },
	{ 15, PYTHON_OP_END,                   1, { 9, 10, 66, 233, 235, 247 } },
	{ 15, PYTHON_OP_POP_ITER,              1, { 28, 234 } },
	{ 15, PYTHON_OP_EXECUTOR,              1, { 254 } },
	{ 15, PYTHON_OP_RERAISE,               1, { 104 } },
	{ 15, PYTHON_OP_FUSED,                 6, { 3 } },
	{ 15, PYTHON_OP_MONITORED_LINE,        1, { 253 } },
	{ 15, PYTHON_OP_MONITORED_INSTRUCTION, 1, { 237 } },
};
/* clang-format on */

const struct python_bytecode_layout *python_bytecode_layout_of(const struct python_layout *layout)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].minor == layout->minor &&
		    layouts[i].free_threaded == layout->free_threaded)
			return &layouts[i];
	return NULL;
}

/* The count of the rows if none has it. */
static uint8_t row_of(unsigned minor, uint8_t opcode)
{
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		for (size_t j = 0;
		     meanings[i].minor == minor && j < OPCODES_MAX && meanings[i].opcodes[j]; j++)
			if (meanings[i].opcodes[j] == opcode)
				return (uint8_t)i;
	return COUNT_OF(meanings);
}

struct python_instruction python_opcode_meaning(unsigned minor, uint8_t opcode)
{
	static uint8_t rows[COUNT_OF(layouts)][UINT8_MAX + 1]; /* each plus 1, once it is known */
	uint8_t *known = &rows[minor % COUNT_OF(layouts)][opcode];

	if (!*known)
		*known = row_of(minor, opcode) + 1;
	if (*known > COUNT_OF(meanings))
		return (struct python_instruction){ PYTHON_OP_OTHER, 0, 1 };
	return (struct python_instruction){ meanings[*known - 1].operation, 0,
					    meanings[*known - 1].length };
}

/* The array of copies begins with its size. */
static uint64_t own_copy(const struct python_bytecode *bytecode, uint64_t frame)
{
	const struct python_reader *reader = bytecode->reader;
	const uint64_t copies =
		python_read_word(reader, bytecode->code + bytecode->layout->code_copies);
	const uint64_t index = python_read_int(reader, frame + bytecode->layout->frame_copy);

	return index < python_read_word(reader, copies)
		       ? python_read_word(reader, copies + (index + 1) * PYTHON_WORD)
		       : 0;
}

uint64_t python_code_units(const struct python_reader *reader, uint64_t code)
{
	const uint16_t field = python_bytecode_layout_of(reader->layout)->code_bytes;

	return field ? python_object_size(reader, python_read_word(reader, code + field)) /
			       PYTHON_UNIT
		     : python_object_size(reader, code);
}

struct python_bytecode python_code_bytecode(const struct python_reader *reader, uint64_t code)
{
	const struct python_bytecode_layout *layout = python_bytecode_layout_of(reader->layout);
	struct python_bytecode bytecode = { reader, layout, code,
					    code + reader->layout->code_bytecode,
					    python_code_units(reader, code) };

	if (layout->code_bytes)
		bytecode.start = python_bytes_content(
			reader, python_read_word(reader, code + layout->code_bytes));
	return bytecode;
}

struct python_bytecode python_frame_bytecode(const struct python_reader *reader, uint64_t frame)
{
	struct python_bytecode bytecode =
		python_code_bytecode(reader, python_frame_code(reader, frame));

	if (bytecode.layout->code_copies &&
	    python_bytecode_index(&bytecode, python_frame_position(reader, frame)) < 0)
		bytecode.start = own_copy(&bytecode, frame);
	return bytecode;
}

int64_t python_bytecode_index(const struct python_bytecode *bytecode, uint64_t position)
{
	const unsigned minor = bytecode->layout->minor;
	const uint64_t index = minor < 10    ? position / PYTHON_UNIT
			       : minor == 10 ? position
					     : (position - bytecode->start) / PYTHON_UNIT;

	return index < MIN(bytecode->units, INT32_MAX) ? (int64_t)index : PYTHON_NO_INSTRUCTION;
}

/* `offset` counts from the monitoring data's `lines`. */
static uint64_t monitoring_field(const struct python_bytecode *bytecode, unsigned offset)
{
	const uint64_t data = python_read_word(bytecode->reader,
					       bytecode->code + bytecode->layout->code_monitoring);

	return data ? python_read_word(bytecode->reader,
				       data + bytecode->layout->monitoring_lines + offset)
		    : 0;
}

/* Later patch releases begin the array with the size of its entries. In the first ones that byte
 * belongs to the first instruction, which starts no line, and is 0. */
static uint8_t opcode_under_line(const struct python_bytecode *bytecode, uint64_t index)
{
	const uint64_t lines = monitoring_field(bytecode, 0);

	if (!lines)
		return 0;

	const uint8_t size = python_read_byte(bytecode->reader, lines);

	return python_read_byte(
		bytecode->reader,
		lines + (size ? 1 + index * size : index * LINE_ENTRY_BYTES_AT_FIRST));
}

static uint8_t opcode_under_instruction(const struct python_bytecode *bytecode, uint64_t index)
{
	const uint64_t opcodes = monitoring_field(bytecode, MONITORING_OPCODES_AFTER_LINES);

	return opcodes ? python_read_byte(bytecode->reader, opcodes + index) : 0;
}

uint8_t python_opcode_at(const struct python_bytecode *bytecode, uint64_t index)
{
	const unsigned minor = bytecode->layout->minor;
	uint8_t opcode = python_read_byte(bytecode->reader, bytecode->start + index * PYTHON_UNIT);

	if (python_opcode_meaning(minor, opcode).operation == PYTHON_OP_MONITORED_LINE)
		opcode = opcode_under_line(bytecode, index);
	if (python_opcode_meaning(minor, opcode).operation == PYTHON_OP_MONITORED_INSTRUCTION)
		opcode = opcode_under_instruction(bytecode, index);
	return opcode;
}

struct python_instruction python_instruction_at(const struct python_bytecode *bytecode,
						int64_t index)
{
	const unsigned minor = bytecode->layout->minor;
	const uint64_t unit = (uint64_t)index, at = bytecode->start + unit * PYTHON_UNIT;

	if (unit >= bytecode->units)
		return python_opcode_meaning(minor, 0);

	struct python_instruction found =
		python_opcode_meaning(minor, python_opcode_at(bytecode, unit));

	found.argument = python_read_byte(bytecode->reader, at + 1);
	return found;
}

uint32_t python_whole_argument(const struct python_bytecode *bytecode, int64_t index)
{
	uint32_t argument = python_instruction_at(bytecode, index).argument;

	for (int byte = 1; byte < ARGUMENT_BYTES; byte++) {
		const struct python_instruction before =
			python_instruction_at(bytecode, index - byte);

		if (before.operation != PYTHON_OP_EXTENDED_ARG)
			break;
		argument |= (uint32_t)before.argument << 8 * byte;
	}
	return argument;
}
