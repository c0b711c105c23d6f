/* What the translator has to do about an instruction. */
#include "common/x86/classify.h"

#include <string.h>

#define BIT(reg) (1U << (reg))

enum {
	MODRM_XBEGIN = 0xf8,
	MODRM_XGETBV = 0xd0,
	MODRM_RDPKRU = 0xee,
	MODRM_RDTSCP = 0xf9,
	MODRM_RDPRU = 0xfd,
	MODRM_ENDBR64 = 0xfa,
	LEGACY_SYSCALL_VECTOR = 0x80,
	TIME_REGISTERS = BIT(GPR_RAX) | BIT(GPR_RDX),
};

static unsigned group_of(const struct insn *layout)
{
	return layout->modrm >> 3 & 7;
}

static enum gpr rm_of(const struct insn *layout)
{
	return (enum gpr)((layout->modrm & 7) | (layout->rex & REX_B ? 8 : 0));
}

static enum insn_class input(struct guest_insn *insn, enum input_kind kind, unsigned registers)
{
	insn->input = (struct input_instruction){ (uint8_t)kind, insn->layout.length,
						  (uint16_t)registers };
	return CLASS_INPUT;
}

/* Whether `lea` merely moves about in the frame that rsp or rbp points to. */
static bool is_based_on_frame(const struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;
	unsigned base = layout->modrm & 7;

	if (base == GPR_RSP)
		base = insn->bytes[layout->modrm_at + 1] & 7;
	return !(layout->rex & REX_B) &&
	       (base == GPR_RSP || (base == GPR_RBP && layout->modrm >> 6));
}

static bool loads_stack_pointer(const struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;
	bool to_reg = insn_reg(layout) == GPR_RSP;
	bool direct = insn_has_register_operand(layout), to_rm = direct && rm_of(layout) == GPR_RSP;

	switch (layout->opcode) {
	case 0x8b: /* mov reg, r/m */
		return to_reg && !(direct && rm_of(layout) == GPR_RBP);
	case 0x89: /* mov r/m, reg */
		return to_rm && insn_reg(layout) != GPR_RBP;
	case 0x87: /* xchg */
		return to_reg || to_rm;
	case 0x8d: /* lea */
		return to_reg && !is_based_on_frame(insn);
	case 0x5c: /* pop rsp */
	case 0x94: /* xchg rax, rsp */
	case 0xbc: /* mov rsp, constant */
		return !(layout->rex & REX_B);
	default:
		return false;
	}
}

static enum insn_class classify_one_byte(struct guest_insn *insn)
{
	static const enum insn_class group5[8] = {
		[2] = CLASS_CALL_INDIRECT,
		[3] = CLASS_UNSUPPORTED,
		[4] = CLASS_JUMP_INDIRECT,
		[5] = CLASS_UNSUPPORTED,
	};
	const struct insn *layout = &insn->layout;

	switch (layout->opcode) {
	case 0x70 ... 0x7f:
		return CLASS_JUMP_IF;
	case 0xe0 ... 0xe3:
		return CLASS_LOOP;
	case 0xe8:
		return CLASS_CALL;
	case 0xe9:
	case 0xeb:
		return CLASS_JUMP;
	case 0xc2:
	case 0xc3:
		return CLASS_RETURN;
	case 0xff:
		return group5[group_of(layout)];
	case 0xcf:
		return layout->rex & REX_W ? CLASS_INTERRUPT_RETURN : CLASS_UNSUPPORTED;
	case 0xca: /* far returns */
	case 0xcb:
		return CLASS_UNSUPPORTED;
	case 0xc7:
		return layout->modrm == MODRM_XBEGIN ? CLASS_UNSUPPORTED : CLASS_PLAIN;
	case 0xcd: /* int */
		return insn->bytes[layout->imm_at] == LEGACY_SYSCALL_VECTOR ? CLASS_UNSUPPORTED
									    : CLASS_TRAP;
	case 0xcc: /* int3, int1, hlt */
	case 0xf1:
	case 0xf4:
		return CLASS_TRAP;
	case 0x90:
		return layout->rex & REX_B || layout->prefixes & (PREFIX_REP | PREFIX_LOCK)
			       ? CLASS_PLAIN
			       : CLASS_PADDING;
	case 0xd9: /* fnstenv, fnsave */
	case 0xdd:
		if (group_of(layout) == 6 && !insn_has_register_operand(layout) &&
		    !(layout->prefixes & PREFIX_OPERAND_SIZE))
			return input(insn, INPUT_X87_ENVIRONMENT, 0);
		return CLASS_PLAIN;
	default:
		return loads_stack_pointer(insn) ? CLASS_LOADS_STACK_POINTER : CLASS_PLAIN;
	}
}

static enum insn_class classify_system_group(struct guest_insn *insn)
{
	switch (insn->layout.modrm) {
	case MODRM_XGETBV:
	case MODRM_RDPKRU:
		return input(insn, INPUT_REGISTERS, TIME_REGISTERS);
	case MODRM_RDPRU:
		return input(insn, INPUT_REGISTERS_AND_FLAGS, TIME_REGISTERS);
	case MODRM_RDTSCP:
		return input(insn, INPUT_REGISTERS, TIME_REGISTERS | BIT(GPR_RCX));
	default:
		return CLASS_PLAIN;
	}
}

static enum input_kind random_kind(const struct insn *layout)
{
	if (layout->prefixes & PREFIX_REP) /* rdpid */
		return INPUT_REGISTERS;
	if (layout->rex & REX_W)
		return INPUT_RANDOM_64;
	return layout->prefixes & PREFIX_OPERAND_SIZE ? INPUT_RANDOM_16 : INPUT_RANDOM_32;
}

static enum insn_class classify_two_byte(struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;
	bool plain_memory = !insn_has_register_operand(layout) &&
			    !(layout->prefixes & (PREFIX_OPERAND_SIZE | PREFIX_REP | PREFIX_REPNE));
	unsigned group = group_of(layout);

	switch (layout->opcode) {
	case 0x80 ... 0x8f:
		return CLASS_JUMP_IF;
	case 0x05:
		return layout->length == 2 ? CLASS_SYSCALL : CLASS_UNSUPPORTED;
	case 0x34: /* sysenter */
		return CLASS_UNSUPPORTED;
	case 0x0b: /* ud2 */
		return CLASS_TRAP;
	case 0x1e:
		return layout->modrm == MODRM_ENDBR64 ? CLASS_PADDING : CLASS_PLAIN;
	case 0x1f:
		return layout->prefixes & PREFIX_LOCK ? CLASS_PLAIN : CLASS_PADDING;
	case 0xa2:
		return input(insn, INPUT_CPUID, TIME_REGISTERS | BIT(GPR_RBX) | BIT(GPR_RCX));
	case 0x31: /* rdtsc, rdpmc */
	case 0x33:
		return input(insn, INPUT_REGISTERS, TIME_REGISTERS);
	case 0x01:
		return classify_system_group(insn);
	case 0x02: /* lar, lsl */
	case 0x03:
		return input(insn, INPUT_REGISTERS_AND_FLAGS, BIT(insn_reg(layout)));
	case 0xc7: /* rdrand, rdseed, rdpid; xsavec */
		if (insn_has_register_operand(layout) && group >= 6)
			return input(insn, random_kind(layout), BIT(rm_of(layout)));
		return plain_memory && group == 4 ? input(insn, INPUT_XSAVE, 0) : CLASS_PLAIN;
	case 0xae: /* xrstor; fxsave; xsave, xsaveopt */
		if (plain_memory && group == 5)
			return CLASS_XRSTOR;
		if (plain_memory && (group == 0 || group == 4 || group == 6))
			return input(insn, group ? INPUT_XSAVE : INPUT_FXSAVE, 0);
		return CLASS_PLAIN;
	default:
		return CLASS_PLAIN;
	}
}

void insn_classify(struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;

	if (layout->encoding != ENCODING_LEGACY || layout->map > MAP_0F)
		insn->class = CLASS_PLAIN;
	else
		insn->class =
			layout->map == MAP_0F ? classify_two_byte(insn) : classify_one_byte(insn);

	/* Processors disagree about branches with a 16-bit operand size. */
	if (insn->class >= CLASS_JUMP && layout->prefixes & PREFIX_OPERAND_SIZE &&
	    !(layout->rex & REX_W))
		insn->class = CLASS_UNSUPPORTED;
}

bool insn_only_reads_operand(const struct insn *layout)
{
	const unsigned opcode = layout->opcode;

	if (layout->map == MAP_0F)
		return opcode == 0x10 || opcode == 0x28 || opcode == 0x2a || opcode == 0x2e ||
		       opcode == 0x2f ||			  /* vector loads */
		       (opcode >= 0x40 && opcode <= 0x6f) ||	  /* cmov, and vector arithmetic */
		       opcode == 0xaf || (opcode & 0xf6) == 0xb6; /* imul, movzx, movsx */
	if (layout->map != MAP_ONE_BYTE || layout->encoding != ENCODING_LEGACY)
		return false;
	if (opcode < 0x40) /* arithmetic into a register, and cmp */
		return opcode & 2 || opcode >= 0x38;
	if (opcode >= 0x80 && opcode <= 0x83) /* cmp with a constant */
		return group_of(layout) == 7;
	if (opcode == 0xf6 || opcode == 0xf7) /* all but not and neg */
		return group_of(layout) != 2 && group_of(layout) != 3;
	return opcode == 0x63 || opcode == 0x69 || opcode == 0x6b || opcode == 0x84 ||
	       opcode == 0x85 || opcode == 0x8a || opcode == 0x8b ||
	       opcode == 0x8d; /* movsxd, imul, test, mov, lea */
}

bool insn_may_store(const struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;
	const unsigned opcode = layout->opcode;

	if (!layout->modrm_at) /* mov to an absolute address, movs, stos */
		return layout->map == MAP_ONE_BYTE &&
		       ((opcode >= 0xa2 && opcode <= 0xa5) || opcode == 0xaa || opcode == 0xab);
	if (insn_has_register_operand(layout))
		return layout->map == MAP_0F && opcode == 0xf7; /* maskmovdqu */

	bool by_stack = (layout->modrm & 7) == GPR_RSP && !(layout->rex & REX_B) &&
			(insn->bytes[layout->modrm_at + 1] & 7) == GPR_RSP;

	return !by_stack && !insn_only_reads_operand(layout);
}

static int64_t signed_at(const uint8_t *bytes, size_t size)
{
	int32_t value;

	if (size == 1)
		return (int8_t)bytes[0];
	memcpy(&value, bytes, sizeof value);
	return value;
}

int64_t insn_constant(const struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;

	return signed_at(insn->bytes + layout->imm_at, (size_t)(layout->length - layout->imm_at));
}

uint64_t insn_branch_target(const struct guest_insn *insn)
{
	return insn_next(insn) + (uint64_t)insn_constant(insn);
}

uint64_t insn_operand_address(const struct guest_insn *insn)
{
	return insn_next(insn) +
	       (uint64_t)signed_at(insn->bytes + insn->layout.modrm_at + 1, sizeof(int32_t));
}

bool insn_is_spin_hint(const struct insn *layout)
{
	return layout->encoding == ENCODING_LEGACY && layout->map == MAP_ONE_BYTE &&
	       layout->opcode == 0x90 && layout->prefixes == PREFIX_REP && !(layout->rex & REX_B);
}

bool insn_may_write_r11(const struct insn *layout)
{
	const unsigned low_bits = GPR_R11 & 7;

	if (!layout->modrm_at)
		return layout->rex & REX_B && (layout->opcode & 7) == low_bits;

	/* A move from a control or debug register ignores the mode bits. */
	const bool names_register = insn_has_register_operand(layout) ||
				    (layout->map == MAP_0F && (layout->opcode & ~1) == 0x20);

	return insn_reg(layout) == GPR_R11 || layout->vvvv == GPR_R11 ||
	       (layout->rex & REX_B && names_register && (layout->modrm & 7) == low_bits);
}
