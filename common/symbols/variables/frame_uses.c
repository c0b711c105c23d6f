/* A function's uses of its frame, from a disassembly. */
#include "common/symbols/variables/frame_uses.h"

#include "common/base/macros.h"
#include "common/x86/decode.h"
#include "common/x86/disasm.h"

enum {
	CODE_SIZE_MAX = 1 << 20,
	XMM_COUNT = 16,
};

/* The names of each general register's low parts, in DWARF's order. */
static const x86_reg register_parts[][4] = {
	{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL },
	{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL },
	{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL },
	{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL },
	{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
	{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
	{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
	{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
	{ X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B },
	{ X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B },
};

/* How the mnemonics begin that write their first operand without reading it. */
static const char *const storing[] = { "mov", "vmov", "fst", "fist", "set", "pextr", "vpextr" };

struct scan {
	struct catalog *catalog;
	struct disasm disasm;
	struct frame_rules rules;
	uint64_t rules_end;
};

static uint8_t source_of(const cs_insn *insn)
{
	const cs_x86_op *from = &insn->detail->x86.operands[1];

	if (insn->detail->x86.op_count != 2 || from->type != X86_OP_REG ||
	    strstr(insn->mnemonic, "movh"))
		return DWARF_NO_REGISTER;
	if (from->reg >= X86_REG_XMM0 && from->reg < X86_REG_XMM0 + XMM_COUNT)
		return (uint8_t)(DWARF_XMM0 + from->reg - X86_REG_XMM0);
	for (size_t number = 0; number < COUNT_OF(register_parts); number++)
		for (size_t part = 0; part < COUNT_OF(*register_parts); part++)
			if (from->reg == register_parts[number][part])
				return (uint8_t)number;
	return DWARF_NO_REGISTER;
}

static bool is_store(const cs_insn *insn)
{
	for (size_t i = 0; i < COUNT_OF(storing); i++)
		if (strncmp(insn->mnemonic, storing[i], strlen(storing[i])) == 0)
			return true;
	return false;
}

static bool find_slot(struct scan *scan, const cs_x86_op *operand, struct frame_use *use)
{
	if (operand->type != X86_OP_MEM ||
	    (operand->mem.base != X86_REG_RBP && operand->mem.base != X86_REG_RSP))
		return false;
	if (use->address >= scan->rules_end) {
		free(scan->rules.frame);
		scan->rules = frame_rules_read(scan->catalog, use->address, &scan->rules_end);
	}
	use->slot = slot_at(&scan->rules, operand->mem.base == X86_REG_RBP ? DWARF_RBP : DWARF_RSP,
			    operand->mem.disp);
	return true;
}

static bool classify_data(struct scan *scan, struct frame_use *use)
{
	const cs_insn *insn = scan->disasm.insn;
	const cs_x86_op *operands = insn->detail->x86.operands;

	if (insn->id == X86_INS_LEA) {
		use->kind = USE_ADDRESS;
		return find_slot(scan, &operands[1], use);
	}
	/* The address of the slot at the top of the stack needs no lea. */
	if (insn->id == X86_INS_MOV && operands[1].type == X86_OP_REG &&
	    operands[1].reg == X86_REG_RSP && operands[0].type == X86_OP_REG &&
	    operands[0].reg != X86_REG_RBP) {
		use->kind = USE_ADDRESS;
		return find_slot(scan, &(cs_x86_op){ .type = X86_OP_MEM, .mem.base = X86_REG_RSP },
				 use);
	}
	use->kind = operands[0].mem.index == X86_REG_INVALID ? USE_STORE : USE_ADDRESS;
	use->size = operands[0].size;
	use->source = source_of(insn);
	return is_store(insn) && find_slot(scan, &operands[0], use);
}

static bool classify(struct scan *scan, struct op op, struct frame_use *use)
{
	use->target = op.target;
	if (scan->disasm.insn->id == X86_INS_CALL)
		use->kind = USE_CALL;
	else if (op.kind == OP_JUMP || op.kind == OP_BRANCH)
		use->kind = op.kind == OP_JUMP ? USE_JUMP : USE_BRANCH;
	else if (op.kind == OP_RETURN || scan->disasm.insn->id == X86_INS_JMP)
		use->kind = USE_EXIT;
	else
		return classify_data(scan, use);
	return true;
}

/* Capstone does not know every instruction, but the translator's decoder can step over any. */
static bool skip_unknown(struct cursor *code)
{
	struct insn insn;

	return insn_decode(code->at, code->left, &insn) == DECODE_OK &&
	       cursor_take(code, insn.length);
}

void frame_uses_read(frame_uses *uses, struct catalog *catalog, struct span code)
{
	struct cursor bytes = elf_file_span(catalog->symtab->elf, code);
	struct scan scan = { .catalog = catalog };

	bytes.left = MIN(bytes.left, CODE_SIZE_MAX);
	while (bytes.left) {
		struct frame_use use = { .address = bytes.address };
		const struct op op = disasm_next(&scan.disasm, &bytes);

		use.next = bytes.address;
		if (op.kind == OP_INVALID && !skip_unknown(&bytes))
			break;
		if (op.kind != OP_INVALID && classify(&scan, op, &use))
			vec_push(uses, use);
	}
	free(scan.rules.frame);
	disasm_deinit(&scan.disasm);
}
