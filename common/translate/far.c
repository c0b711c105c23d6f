/* Operands relative to rip. The cache is too far from the program for a 32-bit displacement, so
 * most of them borrow a register to hold the address. */
#include "common/translate/batch.h"

enum {
	OPCODE_LAST_ARITHMETIC = 0x3f,
	OPCODE_LOAD_SIGNED_32 = 0x63,
	OPCODE_TEST_BYTE = 0x84,
	OPCODE_STORE_BYTE = 0x88,
	OPCODE_LOAD = 0x8b,
	OPCODE_LEA = 0x8d,
	OPCODE_0F_COMPARE_EXCHANGE_BYTE = 0xb0,
	OPCODE_0F_LOAD_EXTENDED = 0xb6, /* and with these bits, from a word and with the sign */
	EXTENDED_VARIANTS = 0x09,
	OPCODE_0F_EXCHANGE_ADD_BYTE = 0xc0,
	RM_SIB = 4,
	HIGH_REGISTERS = 0xff00,
	GROWTH_MAX = 2,	    /* of an instruction that gets a base */
	BORROWING_COST = 3, /* in instructions */
	GROUP_MAX = 24,
};

static bool is_one_byte(const struct insn *layout, unsigned first, unsigned last)
{
	return layout->encoding == ENCODING_LEGACY && layout->map == MAP_ONE_BYTE &&
	       layout->opcode >= first && layout->opcode <= last;
}

static bool is_lea(const struct insn *layout)
{
	return is_one_byte(layout, OPCODE_LEA, OPCODE_LEA) && !layout->prefixes &&
	       layout->rex & REX_W && insn_reg(layout) != GPR_RSP;
}

static bool is_move_of_rax(const struct insn *layout)
{
	return is_one_byte(layout, OPCODE_STORE_BYTE, OPCODE_LOAD) &&
	       !(layout->prefixes & ~PREFIX_OPERAND_SIZE) && insn_reg(layout) == GPR_RAX;
}

/* Whether it overwrites all of its register, without reading it. */
static bool is_load(const struct insn *layout)
{
	const bool extends = layout->encoding == ENCODING_LEGACY && layout->map == MAP_0F &&
			     (layout->opcode & ~EXTENDED_VARIANTS) == OPCODE_0F_LOAD_EXTENDED;

	return !layout->prefixes && insn_reg(layout) != GPR_RSP &&
	       (extends || is_one_byte(layout, OPCODE_LOAD, OPCODE_LOAD) ||
		is_one_byte(layout, OPCODE_LOAD_SIGNED_32, OPCODE_LOAD_SIGNED_32));
}

/* No instruction with a ModRM memory operand uses rsi, rdi or rbp without naming it. */
static enum gpr spare_register(const struct insn *layout)
{
	unsigned named = 1U << (insn_reg(layout) & 7) | 1U << (layout->vvvv & 7);

	if (!(named >> GPR_RSI & 1))
		return GPR_RSI;
	return named >> GPR_RDI & 1 ? GPR_RBP : GPR_RDI;
}

static void emit_borrow(struct unit *out, enum gpr spare, uint64_t address)
{
	emit_store(out, SLOT(spill_other), spare);
	emit_load_address(out, spare, address);
}

static void mark_borrowed(struct unit *out, uint64_t pc, enum gpr spare)
{
	emit_mark(out, pc, FIX_OTHER | spare << FIX_REGISTER_SHIFT);
}

/*   mov [spill_other], spare
 *   mov spare, address
 *   the instruction, on [spare]
 *   mov spare, [spill_other]       unless the instruction loads that register */
static void emit_through_spare(struct unit *out, const struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;
	const enum gpr spare = is_load(layout) ? insn_reg(layout) : spare_register(layout);

	emit_borrow(out, spare, insn_operand_address(insn));
	mark_borrowed(out, insn->pc, spare);
	emit_with_base(out, layout, insn->bytes, spare, 0);
	if (!is_load(layout))
		emit_load(out, spare, SLOT(spill_other));
}

void far_emit(struct unit *out, const struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;
	const uint64_t address = insn_operand_address(insn);

	if (is_lea(layout)) {
		emit_load_address(out, insn_reg(layout), address);
	} else if (unit_is_low(out) && address <= INT32_MAX && layout->length < INSN_MAX_LENGTH) {
		emit_mark(out, insn->pc, FIX_NOTHING);
		emit_with_absolute(out, layout, insn->bytes, (uint32_t)address);
	} else if (is_move_of_rax(layout)) {
		emit_mark(out, insn->pc, FIX_NOTHING);
		emit_move_with_rax(out, layout, address);
	} else {
		emit_through_spare(out, insn);
	}
}

/* How many instructions far_emit adds. */
static unsigned cost_alone(const struct insn *layout)
{
	if (!layout->rip_relative || is_lea(layout) || is_move_of_rax(layout))
		return 0;
	return is_load(layout) ? BORROWING_COST - 1 : BORROWING_COST;
}

/* A REX prefix would turn ah to bh into other registers. */
static bool names_high_byte(const struct insn *layout)
{
	const bool of_bytes =
		layout->map == MAP_0F
			? layout->opcode == OPCODE_0F_COMPARE_EXCHANGE_BYTE ||
				  layout->opcode == OPCODE_0F_EXCHANGE_ADD_BYTE
			: !(layout->opcode & 1) &&
				  (is_one_byte(layout, 0, OPCODE_LAST_ARITHMETIC) ||
				   is_one_byte(layout, OPCODE_TEST_BYTE, OPCODE_LOAD));

	return of_bytes && !layout->rex && insn_reg(layout) >= GPR_RSP;
}

static bool can_join(const struct guest_insn *insn, uint64_t base)
{
	const struct insn *layout = &insn->layout;

	if (insn->class != CLASS_PLAIN || layout->encoding != ENCODING_LEGACY)
		return false;
	if (!layout->rip_relative)
		return true;

	const int64_t offset = (int64_t)(insn_operand_address(insn) - base);

	return offset == (int32_t)offset && !(layout->prefixes & PREFIX_ADDRESS_SIZE) &&
	       layout->length + GROWTH_MAX <= INSN_MAX_LENGTH && !names_high_byte(layout);
}

/* A bit for each register from r8 up that it may use. A plain instruction names all of those, each
 * with a bit of its REX prefix. */
static unsigned high_registers_of(const struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;
	const unsigned rm = layout->modrm_at ? layout->modrm : layout->opcode;
	const bool has_sib =
		layout->modrm_at && (rm & 7) == RM_SIB && !insn_has_register_operand(layout);
	const unsigned sib = has_sib ? insn->bytes[layout->modrm_at + 1] : 0;

	return (layout->rex & REX_R ? 1U << insn_reg(layout) : 0) |
	       (layout->rex & REX_X ? 1U << (GPR_R8 + (sib >> 3 & 7)) : 0) |
	       (layout->rex & REX_B ? 1U << (GPR_R8 + ((has_sib ? sib : rm) & 7)) : 0);
}

struct group {
	struct guest_insn members[GROUP_MAX];
	unsigned count, cost_alone;
	unsigned unused; /* registers */
};

/* It ends with a far operand, and nothing is known to jump into it. */
static void gather(struct batch *batch, struct group *group, uint64_t base)
{
	unsigned unused = HIGH_REGISTERS;

	for (unsigned count = 1;; count++) {
		const struct guest_insn *last = &group->members[count - 1];
		const uint64_t next = insn_next(last);

		if (!can_join(last, base) || !(unused &= ~high_registers_of(last)))
			return;
		if (cost_alone(&last->layout)) {
			group->count = count;
			group->cost_alone += cost_alone(&last->layout);
			group->unused = unused;
		}
		if (count == GROUP_MAX || survey_is_target(batch, next) ||
		    batch_leaves_function(batch, last->pc, next) ||
		    batch_decode(batch, next, &group->members[count]) != DECODE_OK)
			return;
	}
}

/*   mov [spill_other], spare
 *   mov spare, the first address
 *   the instructions, those with far operands on [spare + offset]
 *   mov spare, [spill_other] */
bool far_emit_group(struct batch *batch, struct guest_insn *insn)
{
	struct unit *out = batch->out;

	if (!cost_alone(&insn->layout) || unit_is_low(out) || batch->hooks ||
	    batch->sees_accesses || batch->may_pause || batch->source->spots)
		return false;

	const uint64_t base = insn_operand_address(insn);
	struct group group = { .members[0] = *insn };

	gather(batch, &group, base);
	if (group.cost_alone <= BORROWING_COST)
		return false;

	const enum gpr spare = (enum gpr)__builtin_ctz(group.unused);

	emit_borrow(out, spare, base);
	for (unsigned i = 0; i < group.count; i++) {
		*insn = group.members[i];
		branch_note_registers(batch, insn);
		mark_borrowed(out, insn->pc, spare);
		if (insn->layout.rip_relative)
			emit_with_base(out, &insn->layout, insn->bytes, spare,
				       (int32_t)(insn_operand_address(insn) - base));
		else
			emit_bytes(out, insn->bytes, insn->layout.length);
	}
	emit_load(out, spare, SLOT(spill_other));
	return true;
}
