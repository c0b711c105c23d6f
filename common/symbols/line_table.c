/* Runs the program of a line table. libdw does too, but then sorts the rows of all sequences
 * together, which mixes those of discarded and folded functions with the rest. */
#include "common/symbols/line_table.h"

#include <dwarf.h>

enum {
	OLDEST_VERSION = 2,
	VERSION_WITH_OPERATIONS = 4,
	VERSION_WITH_SIZES = 5,
	LAST_OPCODE = UINT8_MAX,
	LEB_DIGIT_BITS = 7,
	WORD_BITS = 64,
};

struct machine {
	struct line_table *table;
	const address_list *live;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	bool starts_as_statement;
	const uint8_t *operand_counts; /* of the opcodes from 1 to below `opcode_base` */
	struct line_row row;
	size_t first_row; /* of the sequence that is being read */
};

static struct cursor take_part(struct cursor *bytes, uint64_t size)
{
	const uint8_t *at = cursor_take(bytes, size);

	return (struct cursor){ .at = at, .left = at ? size : 0 };
}

static uint64_t signed_leb(struct cursor *bytes)
{
	const size_t before = bytes->left;
	const uint64_t value = cursor_leb(bytes);
	const size_t bits = (before - bytes->left) * LEB_DIGIT_BITS;
	const uint64_t sign = bits && bits < WORD_BITS ? 1UL << (bits - 1) : 0;

	return (value ^ sign) - sign;
}

/* Returns the program, which is empty if the header is damaged. libdw reads the lists of files. */
static struct cursor read_header(struct machine *machine, struct cursor bytes)
{
	const uint64_t length = cursor_unsigned(&bytes, sizeof(uint32_t));
	const size_t offset_size =
		length == DWARF3_LENGTH_64_BIT ? sizeof(uint64_t) : sizeof(uint32_t);
	struct cursor program = take_part(&bytes, length == DWARF3_LENGTH_64_BIT
							  ? cursor_unsigned(&bytes, offset_size)
							  : length);
	const uint64_t version = cursor_unsigned(&program, sizeof(uint16_t));

	if (version == VERSION_WITH_SIZES)
		cursor_take(&program, 2); /* those of an address and of a segment selector */

	struct cursor header = take_part(&program, cursor_unsigned(&program, offset_size));

	machine->instruction_size = (uint8_t)cursor_unsigned(&header, 1);
	if (version >= VERSION_WITH_OPERATIONS)
		cursor_take(&header,
			    1); /* the operations in an instruction, of which x86 has one */
	machine->starts_as_statement = cursor_unsigned(&header, 1);
	machine->line_base = (int8_t)cursor_signed(&header, 1);
	machine->line_range = (uint8_t)cursor_unsigned(&header, 1);
	machine->opcode_base = (uint8_t)cursor_unsigned(&header, 1);
	machine->operand_counts = cursor_take(&header, machine->opcode_base - 1UL);
	if (version < OLDEST_VERSION || version > VERSION_WITH_SIZES || !machine->line_range ||
	    !machine->operand_counts)
		return (struct cursor){ 0 };
	return program;
}

static void begin_sequence(struct machine *machine)
{
	machine->first_row = machine->table->rows.count;
	machine->row = (struct line_row){ .file = 1,
					  .line = 1,
					  .is_statement = machine->starts_as_statement };
}

static void add_row(struct machine *machine)
{
	vec_push(&machine->table->rows, machine->row);
	machine->row.ends_prologue = false;
}

static bool is_worth_keeping(const struct machine *machine)
{
	const struct line_row *rows = machine->table->rows.items;
	const size_t end = machine->table->rows.count;

	if (end == machine->first_row || rows[end - 1].address > machine->row.address)
		return false;
	for (size_t i = machine->first_row + 1; i < end; i++)
		if (rows[i].address < rows[i - 1].address)
			return false;

	const uint64_t start = rows[machine->first_row].address;
	const struct address_entry *edge = address_list_around(machine->live, start, NULL);

	return edge && edge->value && start < machine->row.address;
}

static void end_sequence(struct machine *machine)
{
	struct line_table *table = machine->table;
	const size_t first = machine->first_row;

	if (is_worth_keeping(machine)) {
		const struct span code = { table->rows.items[first].address, machine->row.address };

		address_list_add(&table->starts, code.start, table->sequences.count);
		vec_push(&table->sequences,
			 (struct line_sequence){ code, first, table->rows.count - first });
	} else {
		table->rows.count = first;
	}
	begin_sequence(machine);
}

static void advance(struct machine *machine, uint64_t instructions)
{
	machine->row.address += instructions * machine->instruction_size;
}

static void run_special(struct machine *machine, int opcode)
{
	const int step = opcode - machine->opcode_base;

	advance(machine, (uint64_t)(step / machine->line_range));
	machine->row.line += (uint32_t)(machine->line_base + step % machine->line_range);
	add_row(machine);
}

static void run_extended(struct machine *machine, struct cursor bytes)
{
	const uint64_t opcode = cursor_unsigned(&bytes, 1);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(machine);
	else if (opcode == DW_LNE_set_address)
		machine->row.address = cursor_unsigned(&bytes, sizeof(uint64_t));
}

static void run_standard(struct machine *machine, int opcode, struct cursor *program)
{
	struct line_row *row = &machine->row;

	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		advance(machine, cursor_leb(program));
		break;
	case DW_LNS_const_add_pc:
		advance(machine,
			(uint64_t)((LAST_OPCODE - machine->opcode_base) / machine->line_range));
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_unsigned(program, sizeof(uint16_t));
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)signed_leb(program);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)cursor_leb(program);
		break;
	case DW_LNS_set_column:
		row->column = (uint32_t)cursor_leb(program);
		break;
	case DW_LNS_negate_stmt:
		row->is_statement = !row->is_statement;
		break;
	case DW_LNS_set_prologue_end:
		row->ends_prologue = true;
		break;
	default:
		for (unsigned i = 0; i < machine->operand_counts[opcode - 1]; i++)
			cursor_leb(program);
	}
}

void line_table_init(struct line_table *table, struct cursor bytes, const address_list *live)
{
	struct machine machine = { .table = table, .live = live };
	struct cursor program = read_header(&machine, bytes);

	*table = (struct line_table){ 0 };
	begin_sequence(&machine);
	while (program.left) {
		const int opcode = (int)cursor_unsigned(&program, 1);

		if (opcode >= machine.opcode_base)
			run_special(&machine, opcode);
		else if (opcode)
			run_standard(&machine, opcode, &program);
		else
			run_extended(&machine, take_part(&program, cursor_leb(&program)));
	}
	table->rows.count = machine.first_row;
	address_list_sort(&table->starts);
}

void line_table_deinit(struct line_table *table)
{
	vec_free(&table->rows);
	vec_free(&table->sequences);
	vec_free(&table->starts);
}

/* Linkers fold whole sections, so sequences that overlap have one start. */
const struct line_sequence *line_table_next_at(const struct line_table *table, uint64_t address,
					       size_t *position)
{
	const struct address_entry *start;

	while ((start = address_list_next_around(&table->starts, address, position)))
		if (span_holds(table->sequences.items[start->value].code, address))
			return &table->sequences.items[start->value];
	return NULL;
}

const struct line_row *line_table_row(const struct line_table *table,
				      const struct line_sequence *sequence, uint64_t address)
{
	const struct line_row *rows = &table->rows.items[sequence->first_row];
	size_t low = 0;
	size_t high = sequence->row_count;

	while (high - low > 1) {
		const size_t middle = low + (high - low) / 2;

		if (rows[middle].address <= address)
			low = middle;
		else
			high = middle;
	}
	return &rows[low];
}
