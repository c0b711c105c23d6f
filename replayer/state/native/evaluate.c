/* DWARF's stack machine. libdw decodes the operations, and leaves running them to its users. */
#include "common/symbols/variables/linking.h"
#include "replayer/state/native/private.h"

#include <limits.h>

enum {
	STACK_MAX = 64,
	STEPS_MAX = 1 << 14, /* for one location, with all that it refers to */
	DEPTH_MAX = 12,	     /* of expressions that need others */
	BRANCH_SIZE = 3,
};

struct machine {
	struct frame_reader *frame;
	struct expression expression;
	size_t next; /* an index in the operations */
	struct operand stack[STACK_MAX];
	size_t height;
	bool has_failed;  /* in this piece; the later ones may still be known */
	struct part part; /* this piece, once an operation has said what kind it is */
	struct part parts[PARTS_MAX];
	size_t part_count;
};

static bool push(struct machine *machine, struct operand operand)
{
	if (machine->height == STACK_MAX)
		return false;
	machine->stack[machine->height++] = operand;
	return true;
}

static bool push_word(struct machine *machine, uint64_t word)
{
	return push(machine, operand_word(word));
}

static bool pop(struct machine *machine, struct operand *operand)
{
	if (!machine->height)
		return false;
	*operand = machine->stack[--machine->height];
	return true;
}

static bool pick(struct machine *machine, uint64_t depth)
{
	return depth < machine->height &&
	       push(machine, machine->stack[machine->height - 1 - depth]);
}

/* Moves the top down past `depth` others. */
static bool sink(struct machine *machine, size_t depth)
{
	if (depth >= machine->height)
		return false;

	struct operand *bottom = &machine->stack[machine->height - 1 - depth];
	const struct operand top = bottom[depth];

	memmove(bottom + 1, bottom, depth * sizeof *bottom);
	*bottom = top;
	return true;
}

static bool entry_of(struct machine *machine, const Dwarf_Op *op, Dwarf_Die *die)
{
	return machine->expression.attribute.cu &&
	       dwarf_getlocation_die(&machine->expression.attribute, op, die) == 0;
}

static bool attribute_of(struct machine *machine, const Dwarf_Op *op, Dwarf_Attribute *attribute)
{
	return machine->expression.attribute.cu &&
	       dwarf_getlocation_attr(&machine->expression.attribute, op, attribute) == 0;
}

/* NULL if the operation names none. */
static struct type *base_type_of(struct machine *machine, const Dwarf_Op *op)
{
	Dwarf_Die die;

	return entry_of(machine, op, &die) ? type_at(machine->frame->catalog, &die) : NULL;
}

static bool push_as(struct machine *machine, const Dwarf_Op *op, struct operand operand)
{
	const struct type *type = base_type_of(machine, op);

	return type && operand_as(&operand, type) && push(machine, operand);
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	uint64_t word;

	return frame_read_register(machine->frame, number, 0, &word, sizeof word) &&
	       push_word(machine, word + offset);
}

static bool push_typed_register(struct machine *machine, const Dwarf_Op *op)
{
	struct type *type = base_type_of(machine, op);
	struct operand operand = { 0 };

	return type && type->size <= sizeof operand.bits &&
	       frame_read_register(machine->frame, op->number, 0, &operand.bits, type->size) &&
	       push_as(machine, op, operand);
}

static bool push_typed_constant(struct machine *machine, const Dwarf_Op *op)
{
	struct operand operand = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Block block;

	if (!attribute_of(machine, op, &attribute) || dwarf_formblock(&attribute, &block) != 0 ||
	    block.length > sizeof operand.bits)
		return false;
	memcpy(&operand.bits, block.data, block.length);
	return push_as(machine, op, operand);
}

static bool push_address(struct machine *machine, const Dwarf_Op *op)
{
	Dwarf_Attribute attribute;
	uint64_t address = op->number;

	if (op->atom != DW_OP_addr &&
	    !(attribute_of(machine, op, &attribute) && dwarf_formaddr(&attribute, &address) == 0))
		return false;
	return frame_static_address(machine->frame, address, &address) &&
	       push_word(machine, address);
}

static bool push_indexed_constant(struct machine *machine, const Dwarf_Op *op)
{
	const unsigned next = machine->next < machine->expression.count ? op[1].atom : DW_OP_nop;
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	if (!attribute_of(machine, op, &attribute) || dwarf_formudata(&attribute, &number) != 0)
		return false;
	if ((next == DW_OP_form_tls_address || next == DW_OP_GNU_push_tls_address) &&
	    !linking_tls_offset(machine->frame->catalog, &number))
		return false;
	return push_word(machine, number);
}

static bool load(struct machine *machine, const Dwarf_Op *op, uint64_t size, bool is_typed)
{
	struct operand operand = operand_word(0);
	struct operand address;

	return size <= (is_typed ? sizeof operand.bits : WORD_SIZE) && pop(machine, &address) &&
	       frame_read_memory(machine->frame, (uint64_t)address.bits, &operand.bits, size) &&
	       (is_typed ? push_as(machine, op, operand) : push(machine, operand));
}

static bool convert(struct machine *machine, const Dwarf_Op *op, bool keeps_bits)
{
	const struct type *type = op->number ? base_type_of(machine, op) : NULL;
	struct operand operand;

	if ((op->number && !type) || !pop(machine, &operand))
		return false;
	if (!keeps_bits)
		return operand_convert(&operand, type) && push(machine, operand);
	return type ? push_as(machine, op, operand) : push_word(machine, (uint64_t)operand.bits);
}

static bool is_register(const Dwarf_Op *op, uint64_t *number)
{
	*number = op->atom == DW_OP_regx ? op->number : (uint64_t)op->atom - DW_OP_reg0;
	return op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31);
}

static bool push_entry_value(struct machine *machine, const Dwarf_Op *op)
{
	Dwarf_Attribute attribute;
	struct operand value;
	uint64_t number;

	if (!attribute_of(machine, op, &attribute))
		return false;

	const struct expression inner = expression_at(&attribute, 0);

	if (inner.count != 1)
		return false;
	if (inner.ops->atom == DW_OP_regval_type || inner.ops->atom == DW_OP_GNU_regval_type)
		return entry_value_of_register(machine->frame, inner.ops->number, &value) &&
		       push_as(machine, inner.ops, value);
	return is_register(inner.ops, &number) &&
	       entry_value_of_register(machine->frame, number, &value) &&
	       push_word(machine, (uint64_t)value.bits);
}

static bool push_parameter(struct machine *machine, const Dwarf_Op *op)
{
	struct operand value;
	Dwarf_Die parameter;

	return entry_of(machine, op, &parameter) &&
	       entry_value_of_parameter(machine->frame, &parameter, &value) &&
	       push_word(machine, (uint64_t)value.bits);
}

static bool push_variable(struct machine *machine, const Dwarf_Op *op)
{
	Dwarf_Die variable;
	uint128 number;

	return entry_of(machine, op, &variable) &&
	       datum_number(machine->frame, datum_of_entry(machine->frame, &variable), &number) &&
	       push_word(machine, (uint64_t)number);
}

static bool jump(struct machine *machine, const Dwarf_Op *op)
{
	const struct expression *expression = &machine->expression;
	const uint64_t target = op->offset + BRANCH_SIZE + (uint64_t)(int16_t)op->number;

	for (machine->next = 0; machine->next < expression->count; machine->next++)
		if (expression->ops[machine->next].offset >= target)
			return expression->ops[machine->next].offset == target;
	return true;
}

static void run(struct machine *machine);

static bool call(struct machine *machine, const Dwarf_Op *op) /* NOLINT(misc-no-recursion) */
{
	const struct expression caller = machine->expression;
	const size_t next = machine->next;
	Dwarf_Die procedure;

	if (!entry_of(machine, op, &procedure))
		return false;
	machine->expression = die_location_at(&procedure, machine->frame->address);
	machine->next = 0;
	machine->has_failed = !machine->expression.count;
	run(machine);
	machine->expression = caller;
	machine->next = next;
	return !machine->has_failed;
}

/* The operations that say what kind of piece this is. */
static bool describe(struct machine *machine, const Dwarf_Op *op)
{
	struct part *part = &machine->part;
	struct operand top;
	Dwarf_Block block;

	if (is_register(op, &part->number)) {
		part->kind = PART_REGISTER;
	} else if (op->atom == DW_OP_stack_value && pop(machine, &top)) {
		*part = (struct part){ PART_COMPUTED, top.size, .computed = top.bits };
	} else if (op->atom == DW_OP_implicit_value && machine->expression.attribute.cu &&
		   !dwarf_getlocation_implicit_value(&machine->expression.attribute, op, &block)) {
		*part = (struct part){ PART_CONSTANT, block.length, .bytes = block.data };
	} else if ((op->atom == DW_OP_implicit_pointer || op->atom == DW_OP_GNU_implicit_pointer) &&
		   entry_of(machine, op, &part->target)) {
		part->kind = PART_POINTER;
		part->number = op->number2;
	} else {
		return false;
	}
	return true;
}

static bool calculate(struct machine *machine, unsigned atom)
{
	struct operand right;

	if (atom == DW_OP_abs || atom == DW_OP_neg || atom == DW_OP_not)
		return machine->height && operand_unary(atom, &machine->stack[machine->height - 1]);
	return pop(machine, &right) && machine->height &&
	       operand_binary(atom, &machine->stack[machine->height - 1], right);
}

/* The operations that ask the frame. */
static bool execute_in_frame(struct machine *machine, const Dwarf_Op *op)
{
	struct frame_reader *frame = machine->frame;
	struct operand top;
	uint64_t word;

	switch (op->atom) {
	case DW_OP_addr:
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return push_address(machine, op);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, op->number, op->number2);
	case DW_OP_regval_type:
	case DW_OP_GNU_regval_type:
		return push_typed_register(machine, op);
	case DW_OP_fbreg:
		return frame_base(frame, &word) && push_word(machine, word + op->number);
	case DW_OP_call_frame_cfa:
		return frame_cfa(frame, &word) && push_word(machine, word);
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		return pop(machine, &top) && frame_tls_address(frame, (uint64_t)top.bits, &word) &&
		       push_word(machine, word);
	case DW_OP_deref:
		return load(machine, op, WORD_SIZE, false);
	case DW_OP_deref_size:
		return load(machine, op, op->number, false);
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
		return load(machine, op, op->number, true);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return push_entry_value(machine, op);
	case DW_OP_GNU_parameter_ref:
		return push_parameter(machine, op);
	case DW_OP_GNU_variable_value:
		return push_variable(machine, op);
	default:
		return describe(machine, op);
	}
}

static bool execute(struct machine *machine, const Dwarf_Op *op) /* NOLINT(misc-no-recursion) */
{
	struct operand top;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push_word(machine, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push_word(machine, op->number);
	case DW_OP_constx:
	case DW_OP_GNU_const_index:
		return push_indexed_constant(machine, op);
	case DW_OP_const_type:
	case DW_OP_GNU_const_type:
		return push_typed_constant(machine, op);
	case DW_OP_dup:
	case DW_OP_over:
		return pick(machine, op->atom == DW_OP_over);
	case DW_OP_pick:
		return pick(machine, op->number);
	case DW_OP_drop:
		return pop(machine, &top);
	case DW_OP_swap:
	case DW_OP_rot:
		return sink(machine, op->atom == DW_OP_swap ? 1 : 2);
	case DW_OP_abs ... DW_OP_plus:
	case DW_OP_shl ... DW_OP_xor:
	case DW_OP_eq ... DW_OP_ne:
		return calculate(machine, op->atom);
	case DW_OP_plus_uconst:
		return push_word(machine, op->number) && calculate(machine, DW_OP_plus);
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		return convert(machine, op, false);
	case DW_OP_reinterpret:
	case DW_OP_GNU_reinterpret:
		return convert(machine, op, true);
	case DW_OP_skip:
		return jump(machine, op);
	case DW_OP_bra:
		return pop(machine, &top) && (!top.bits || jump(machine, op));
	case DW_OP_call2:
	case DW_OP_call4:
	case DW_OP_call_ref:
		return call(machine, op);
	case DW_OP_nop:
		return true;
	default:
		return execute_in_frame(machine, op);
	}
}

static void end_piece(struct machine *machine, uint64_t bit_size, uint64_t bit_offset)
{
	struct part part = machine->part;
	struct operand address;

	if (machine->has_failed)
		part.kind = PART_DROPPED;
	else if (part.kind == PART_DROPPED && pop(machine, &address))
		part = (struct part){ PART_MEMORY, .number = (uint64_t)address.bits };
	part.bit_size = bit_size;
	part.bit_offset = bit_offset;
	if (machine->part_count < PARTS_MAX)
		machine->parts[machine->part_count++] = part;
	machine->part = (struct part){ .kind = PART_DROPPED };
	machine->has_failed = false;
	machine->height = 0;
}

static void run(struct machine *machine) /* NOLINT(misc-no-recursion): DEPTH_MAX bounds it */
{
	struct inquiry *inquiry = machine->frame->inquiry;

	if (!inquiry->depth)
		inquiry->steps = 0;
	inquiry->depth++;
	while (machine->next < machine->expression.count) {
		const Dwarf_Op *op = &machine->expression.ops[machine->next++];

		if (inquiry->depth > DEPTH_MAX || ++inquiry->steps > STEPS_MAX) {
			machine->has_failed = true;
			break;
		}
		if (op->atom == DW_OP_piece)
			end_piece(machine, op->number * CHAR_BIT, 0);
		else if (op->atom == DW_OP_bit_piece)
			end_piece(machine, op->number, op->number2);
		else if (!machine->has_failed)
			machine->has_failed = !execute(machine, op);
	}
	inquiry->depth--;
}

/* The arrays are large, and are left as they are. */
static void machine_init(struct machine *machine, struct frame_reader *frame,
			 const struct expression *expression)
{
	machine->frame = frame;
	machine->expression = *expression;
	machine->next = machine->height = machine->part_count = 0;
	machine->has_failed = false;
	machine->part = (struct part){ .kind = PART_DROPPED };
}

bool evaluate_value(struct frame_reader *frame, const struct expression *expression,
		    const uint64_t *first, struct operand *value)
{
	struct machine machine;

	machine_init(&machine, frame, expression);
	if (first)
		push_word(&machine, *first);
	run(&machine);
	if (machine.has_failed || machine.part_count || !expression->count)
		return false;
	if (machine.part.kind == PART_DROPPED)
		return pop(&machine, value);

	/* LLVM writes some values as locations. */
	*value = operand_word((uint64_t)machine.part.computed);
	if (machine.part.kind == PART_REGISTER) {
		value->bits = 0;
		return frame_read_register(frame, machine.part.number, 0, &value->bits, WORD_SIZE);
	}
	return machine.part.kind == PART_COMPUTED;
}

static struct part constant_part(Dwarf_Attribute attribute)
{
	const char *text = dwarf_formstring(&attribute);
	Dwarf_Block block;
	uint128 number;

	if (text)
		return (struct part){ PART_CONSTANT, strlen(text) + 1,
				      .bytes = (const uint8_t *)text };
	if (dwarf_formblock(&attribute, &block) == 0)
		return (struct part){ PART_CONSTANT, block.length, .bytes = block.data };
	if (attribute_constant(&attribute, &number))
		return (struct part){ PART_COMPUTED, sizeof number, .computed = number };
	return (struct part){ .kind = PART_DROPPED };
}

const struct location *evaluate_location(struct frame_reader *frame,
					 const struct expression *expression)
{
	struct machine machine;

	machine_init(&machine, frame, expression);
	if (expression_is_constant(expression))
		machine.part = constant_part(expression->attribute);
	run(&machine);
	if (!machine.part_count)
		end_piece(&machine, UINT64_MAX, 0);

	const size_t size = machine.part_count * sizeof *machine.parts;
	struct location *location = xmalloc(sizeof *location + size);

	location->count = machine.part_count;
	memcpy(location->parts, machine.parts, size);
	vec_push(&frame->inquiry->owned, location);
	return location;
}
