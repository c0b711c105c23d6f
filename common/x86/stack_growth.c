/* Knows the common instructions that leave memory alone. Any other counts as unknown. */
#include "common/x86/stack_growth.h"

enum {
	OPCODE_PUSH = 0x50,
	OPCODE_POP = 0x58,
	OPCODE_WITH_CONSTANT = 0x81,
	OPCODE_WITH_SHORT_CONSTANT = 0x83,
	MODRM_ADD_TO_RSP = 0xc4,
	MODRM_SUBTRACT_FROM_RSP = 0xec,
	SLOT_SIZE = 8,
	FRAME_SIZE_MAX = 1 << 16,
};

static bool is_one_byte(const struct insn *layout)
{
	return layout->encoding == ENCODING_LEGACY && layout->map == MAP_ONE_BYTE;
}

/* For three bits that REX.B extends. */
static bool is_rsp(const struct insn *layout, unsigned bits)
{
	return (bits & 7) == GPR_RSP && !(layout->rex & REX_B);
}

static bool moves_stack(const struct guest_insn *insn, int32_t *growth)
{
	const struct insn *layout = &insn->layout;
	const unsigned opcode = layout->opcode;

	if (!is_one_byte(layout) || layout->prefixes)
		return false;
	if ((opcode & ~7U) == OPCODE_PUSH || (opcode & ~7U) == OPCODE_POP) {
		*growth = opcode < OPCODE_POP ? SLOT_SIZE : -SLOT_SIZE;
		return !is_rsp(layout, opcode);
	}
	if ((opcode != OPCODE_WITH_CONSTANT && opcode != OPCODE_WITH_SHORT_CONSTANT) ||
	    layout->rex != (REX_PRESENT | REX_W) ||
	    (layout->modrm != MODRM_ADD_TO_RSP && layout->modrm != MODRM_SUBTRACT_FROM_RSP))
		return false;

	const int64_t constant = insn_constant(insn);

	if (constant <= -FRAME_SIZE_MAX || constant >= FRAME_SIZE_MAX)
		return false;
	*growth = (int32_t)(layout->modrm == MODRM_ADD_TO_RSP ? -constant : constant);
	return true;
}

/* For an instruction with no ModRM byte. */
static bool is_harmless_alone(const struct insn *layout)
{
	const unsigned opcode = layout->opcode;

	if (layout->map == MAP_0F) /* bswap */
		return opcode >= 0xc8 && opcode <= 0xcf && !is_rsp(layout, opcode);
	if (opcode >= 0xb0 && opcode <= 0xbf) /* mov of a constant */
		return !is_rsp(layout, opcode);
	return opcode < 0x40 ? (opcode & 6) == 4 /* arithmetic on rax */
			     : opcode == 0x98 || opcode == 0x99 || opcode == 0xa8 || opcode == 0xa9;
}

/* Whether the middle field of ModRM only chooses an operation on the other operand. */
static bool is_harmless_group(const struct insn *layout)
{
	const unsigned group = insn_reg(layout) & 7;

	switch (is_one_byte(layout) ? layout->opcode : 0) {
	case 0x80 ... 0x83: /* arithmetic with a constant */
	case 0xc0 ... 0xc1: /* shifts */
	case 0xd0 ... 0xd3:
	case 0xf6 ... 0xf7: /* test, not, neg, mul, div */
		return true;
	case 0xc6 ... 0xc7: /* mov */
		return group == 0;
	case 0xfe ... 0xff: /* inc, dec */
		return group <= 1;
	default:
		return false;
	}
}

/* For one whose operands are all registers: whether it changes only those that it names, and rax,
 * rdx or rcx. */
static bool is_harmless_on_registers(const struct insn *layout)
{
	const unsigned opcode = layout->opcode;

	if (layout->map == MAP_ONE_BYTE)
		return is_harmless_group(layout) || opcode < 0x40 || opcode == 0x63 ||
		       opcode == 0x69 || opcode == 0x6b || (opcode >= 0x84 && opcode <= 0x8b);
	if (layout->map != MAP_0F)
		return layout->map <= MAP_0F3A;
	return (opcode >= 0x10 && opcode <= 0x17) || (opcode >= 0x28 && opcode <= 0xa5) ||
	       (opcode >= 0xaf && opcode <= 0xc6) || (opcode >= 0xd0 && opcode <= 0xf6) ||
	       opcode >= 0xf8;
}

static bool is_harmless(const struct insn *layout)
{
	if (layout->encoding == ENCODING_XOP)
		return false;
	if (!layout->modrm_at)
		return layout->encoding == ENCODING_LEGACY && is_harmless_alone(layout);
	if ((insn_reg(layout) == GPR_RSP && !is_harmless_group(layout)) || layout->vvvv == GPR_RSP)
		return false;
	return insn_has_register_operand(layout)
		       ? !is_rsp(layout, layout->modrm) && is_harmless_on_registers(layout)
		       : insn_only_reads_operand(layout);
}

bool insn_stack_growth(const struct guest_insn *insn, int32_t *growth)
{
	if (insn->class == CLASS_PLAIN && moves_stack(insn, growth))
		return true;
	*growth = 0;
	return insn->class == CLASS_PADDING ||
	       (insn->class == CLASS_PLAIN && is_harmless(&insn->layout));
}
