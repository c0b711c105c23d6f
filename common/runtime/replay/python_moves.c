/* Which moves between instructions are arrivals at a line, by the rules of each version's
 * sys.settrace. A move always means the same, so the answers are kept. */
#include "common/python/lines.h"
#include "common/runtime/replay/python.h"

enum {
	SLOT_BITS = 16,
	JUDGED_BITS = 11,
	BOOKMARK_BITS = 11,
	BOOKMARK_UNITS = 64,
	PASSABLE_UNITS = LOOKUP_TABLE_SLOTS / PYTHON_UNIT, /* in longer code, moves share a slot */
	OPCODE_FIRST_BACKWARD_IF = 173,			   /* of 3.11 */
};

static struct judged_move {
	uint64_t from, to;
	struct python_move move;
} judged[1 << JUDGED_BITS];

/* Places in the tables of long code, so that no search starts from the top. */
static struct bookmark {
	uint64_t code;
	uint32_t number; /* its index, divided by BOOKMARK_UNITS */
	struct python_line_cursor cursor;
} bookmarks[1 << BOOKMARK_BITS];

/* The latest answer of python_code_has_line. */
static struct {
	uint64_t code;
	bool has_line;
} searched;

static bool has_judged, has_bookmarks;

static struct bookmark *bookmark_slot(uint64_t code, uint64_t number)
{
	return &bookmarks[((code * HASH_MULTIPLIER >> (64 - BOOKMARK_BITS)) + number) %
			  COUNT_OF(bookmarks)];
}

static struct python_line_cursor line_at(const struct python_bytecode *bytecode, int64_t index)
{
	const uint64_t code = bytecode->code;
	const uint32_t last = (uint32_t)(MAX(index, 0) / BOOKMARK_UNITS);
	uint32_t number = last;

	while (number && (bookmark_slot(code, number)->code != code ||
			  bookmark_slot(code, number)->number != number))
		number--;

	struct python_line_cursor cursor =
		number ? bookmark_slot(code, number)->cursor : python_lines_begin(&reader, code);

	while (number++ < last) {
		python_lines_seek(&reader, code, &cursor, (int64_t)number * BOOKMARK_UNITS);
		*bookmark_slot(code, number) = (struct bookmark){ code, number, cursor };
		has_bookmarks = true;
	}
	python_lines_seek(&reader, code, &cursor, index);
	return cursor;
}

static enum python_operation operation_at(const struct python_bytecode *bytecode, int64_t index)
{
	return python_instruction_at(bytecode, index).operation;
}

/* Whether going from `from` back to `to` on one line is an arrival, from 3.10. */
static bool loops(const struct python_bytecode *bytecode, int64_t from, int64_t to)
{
	if (to >= from)
		return false;
	if (reader.layout->minor <= 11)
		return operation_at(bytecode, to) != PYTHON_OP_SEND;
	return operation_at(bytecode, from) == PYTHON_OP_JUMP;
}

/* The index of the instruction that starts the frame, before which no line counts. */
static int64_t entry_of(const struct python_bytecode *bytecode)
{
	const uint16_t field = reader.layout->code_first_traceable;

	return field ? (int64_t)python_read_int(&reader, bytecode->code + field)
		     : PYTHON_NO_INSTRUCTION;
}

/* In 3.9, whether only an exception can have led from one to the other. */
static bool enters_handler(const struct python_bytecode *bytecode, int64_t from, int64_t to)
{
	while (operation_at(bytecode, from) == PYTHON_OP_EXTENDED_ARG)
		from++;

	const enum python_operation operation = operation_at(bytecode, from);
	const int64_t argument = python_whole_argument(bytecode, from) / PYTHON_UNIT;

	if (to == from + 1)
		return operation == PYTHON_OP_RAISE;
	if (operation == PYTHON_OP_BRANCH_BY)
		return to != from + 1 + argument;
	return to != argument || (operation != PYTHON_OP_BRANCH_TO && operation != PYTHON_OP_JUMP);
}

/* In 3.9 a handler arrives, unless the code's first line raised, or any line's first instruction.
 */
static bool counts_handler(const struct python_bytecode *bytecode, int64_t from, int64_t to)
{
	const uint32_t began = line_at(bytecode, from).began;

	return began && began != from * PYTHON_UNIT && enters_handler(bytecode, from, to);
}

static bool is_on_line(const struct python_bytecode *bytecode, int64_t index, uint32_t line)
{
	const struct python_line_cursor cursor = line_at(bytecode, index);

	return cursor.has_line && cursor.line == line;
}

/* From 3.14, a line that goes on behind a loop's two last instructions does not begin again. */
static bool spans_end_of_loop(const struct python_bytecode *bytecode, int64_t from, uint32_t line)
{
	return operation_at(bytecode, from) == PYTHON_OP_POP_ITER &&
	       is_on_line(bytecode, from - 2, line);
}

/* The line at which a frame arrives when it runs `to` straight after `from`, or 0. */
static int32_t arrival(const struct python_bytecode *bytecode, int64_t from, int64_t to)
{
	const enum python_operation operation = operation_at(bytecode, to);
	const struct python_line_cursor now = line_at(bytecode, to);

	if (!now.has_line || to <= entry_of(bytecode) || operation == PYTHON_OP_RESUME ||
	    operation == PYTHON_OP_END)
		return 0;

	const unsigned minor = reader.layout->minor;
	bool arrives;

	if (minor < 10)
		arrives = now.began == to * PYTHON_UNIT || to < from ||
			  (minor == 9 && counts_handler(bytecode, from, to));
	else if (from > entry_of(bytecode) && is_on_line(bytecode, from, now.line))
		arrives = loops(bytecode, from, to);
	else
		arrives = !spans_end_of_loop(bytecode, from, now.line);
	return arrives ? (int32_t)now.line : 0;
}

static bool waits_in_cache(struct python_instruction instruction)
{
	return instruction.operation == PYTHON_OP_CALL ||
	       instruction.operation == PYTHON_OP_FOR_ITER;
}

/* In 3.11 and 3.12 a frame waits there during a call, and a cache can look like any instruction. */
static bool is_last_cache(const struct python_bytecode *bytecode, int64_t index)
{
	static const uint8_t lengths[] = { 2, 4, 5, 10 };

	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		const struct python_instruction call =
			python_instruction_at(bytecode, index + 1 - lengths[i]);

		if (waits_in_cache(call) && call.length == lengths[i])
			return true;
	}
	return false;
}

/* In 3.12, when a loop's generator has ended, the frame is put on the last unit of the loop. */
static bool passes_loop(const struct python_bytecode *bytecode, int64_t from, int64_t to)
{
	const struct python_instruction loop = python_instruction_at(bytecode, from - 1);

	return loop.operation == PYTHON_OP_FOR_ITER && loop.argument == (uint8_t)(to - from) &&
	       operation_at(bytecode, to + 1) == PYTHON_OP_END &&
	       is_on_line(bytecode, to + 1, line_at(bytecode, from).line);
}

/* Whether the interpreter only notes where the frame is to go on, or where it was. */
static bool runs_nothing(const struct python_bytecode *bytecode, int64_t from, int64_t to)
{
	const struct python_instruction last = python_instruction_at(bytecode, from);

	if (to == from)
		return reader.layout->minor >= 10 || last.operation != PYTHON_OP_JUMP;
	if (last.operation == PYTHON_OP_YIELD_FROM)
		return to == from - 1;
	if (last.operation == PYTHON_OP_RERAISE && last.argument)
		return to != from + 1; /* which a cache that looks like it would give */
	if (waits_in_cache(last) && to == from + last.length - 1)
		return !is_last_cache(bytecode, from);
	return passes_loop(bytecode, from, to);
}

static int64_t jump_target(const struct python_bytecode *bytecode, int64_t jump)
{
	const uint64_t at = bytecode->start + (uint64_t)jump * PYTHON_UNIT;
	const int64_t distance = python_read_byte(&reader, at + 1);

	return jump + 1 +
	       (python_read_byte(&reader, at) >= OPCODE_FIRST_BACKWARD_IF ? -distance : distance);
}

/* The instruction that ran unseen between the two, or PYTHON_NO_INSTRUCTION. */
static int64_t skipped_between(const struct python_bytecode *bytecode, int64_t from, int64_t to)
{
	const struct python_instruction last = python_instruction_at(bytecode, from);
	const int64_t next = from + last.length;

	if (last.operation == PYTHON_OP_FUSED && to == next + 1)
		return next;
	if (last.operation == PYTHON_OP_COMPARE_AND_JUMP && (uint64_t)next < bytecode->units &&
	    to != next && (to == next + 1 || to == jump_target(bytecode, next)))
		return next;
	/* From 3.13 a yield moves on at once, so a compiler may drop the store of its own position.
	 */
	if (reader.layout->minor >= 13 && from != PYTHON_NO_INSTRUCTION &&
	    operation_at(bytecode, to) == PYTHON_OP_RESUME && to != from + 1)
		return to - 1;
	return PYTHON_NO_INSTRUCTION;
}

static struct python_move judge(const struct python_bytecode *bytecode, int64_t from, int64_t to)
{
	struct python_move move = { 0 };

	if (to == PYTHON_NO_INSTRUCTION || runs_nothing(bytecode, from, to))
		return move;

	const int64_t skipped = skipped_between(bytecode, from, to);
	const enum python_operation operation = operation_at(bytecode, to);

	if (skipped != PYTHON_NO_INSTRUCTION) {
		move.skipped_line = arrival(bytecode, from, skipped);
		move.has_left_skipped = (int32_t)line_at(bytecode, to).line != move.skipped_line;
		from = skipped;
	}
	move.line = arrival(bytecode, from, to);
	move.returns = operation == PYTHON_OP_RETURN_VALUE || operation == PYTHON_OP_RETURN_CONST;
	move.reraises = operation == PYTHON_OP_RERAISE && reader.layout->minor == 11;
	return move;
}

static int64_t index_of(const struct python_bytecode *bytecode, uint64_t position)
{
	return python_bytecode_index(bytecode, position - control.replay.python.gate.bias);
}

/* Code objects are more than 128 bytes apart, which leaves each room for 8 MiB of offsets. The low
 * bits spread them over the table. */
uint64_t python_moves_bias(uint64_t code)
{
	return (code << SLOT_BITS) + (code * HASH_MULTIPLIER >> (64 - SLOT_BITS));
}

struct python_move python_moves_judge(uint64_t frame)
{
	const struct python_gate *gate = &control.replay.python.gate;
	struct judged_move *slot =
		&judged[python_move_hash(gate->from, gate->to) * HASH_MULTIPLIER >>
			(64 - JUDGED_BITS)];

	if (LIKELY(slot->from == gate->from && slot->to == gate->to))
		return slot->move;

	const struct python_bytecode bytecode = python_frame_bytecode(&reader, frame);

	*slot = (struct judged_move){ gate->from, gate->to,
				      judge(&bytecode, index_of(&bytecode, gate->from),
					    index_of(&bytecode, gate->to)) };
	has_judged = true;
	return slot->move;
}

bool python_code_has_line(uint64_t code, int32_t line)
{
	if (searched.code == code)
		return searched.has_line;

	struct python_line_cursor cursor = python_lines_begin(&reader, code);
	const int64_t units = (int64_t)python_code_units(&reader, code);

	searched.code = code;
	searched.has_line = false;
	has_judged = true;
	for (int64_t index = 0; index < units && !searched.has_line; index++) {
		python_lines_seek(&reader, code, &cursor, index);
		searched.has_line = (int32_t)cursor.line == line;
	}
	return searched.has_line;
}

static bool has_index(const struct python_bytecode *bytecode, uint64_t position)
{
	return index_of(bytecode, position) != PYTHON_NO_INSTRUCTION;
}

void python_moves_pass(uint64_t frame)
{
	const struct python_gate *gate = &control.replay.python.gate;
	uint64_t *table = pointer_to(REGION_BASE + PYTHON_MOVES_AT);
	const struct python_bytecode bytecode = python_frame_bytecode(&reader, frame);

	/* A move from elsewhere, as from another copy, may share its slot with one in the code. */
	if (bytecode.units < PASSABLE_UNITS &&
	    (has_index(&bytecode, gate->from) || has_index(&bytecode, gate->from + PYTHON_UNIT)))
		table[python_move_hash(gate->from, gate->to) % LOOKUP_TABLE_SLOTS] = -gate->to;
}

void python_moves_reset(void)
{
	if (!has_judged)
		return;
	memset(pointer_to(REGION_BASE + PYTHON_MOVES_AT), 0, LOOKUP_TABLE_SLOTS * sizeof(uint64_t));
	memset(judged, 0, sizeof judged);
	searched.code = 0;
	has_judged = false;
}

void python_moves_forget(uint64_t code, bool may_be_marked)
{
	if (may_be_marked)
		python_moves_reset();
	if (!has_bookmarks)
		return;

	const uint64_t numbers = python_code_units(&reader, code) / BOOKMARK_UNITS;

	for (uint64_t number = 1; number <= MIN(numbers, COUNT_OF(bookmarks)); number++)
		if (bookmark_slot(code, number)->code == code)
			bookmark_slot(code, number)->code = 0;
}
