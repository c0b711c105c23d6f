/* Instructions sorted into kinds, with capstone. */
#include "common/x86/disasm.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/macros.h"

static void start_capstone(struct disasm *disasm)
{
	int major;

	/* The numbers of instructions and the layout of their details differ between versions. */
	cs_version(&major, &(int){ 0 });
	if (major != CS_API_MAJOR)
		diag_fail("this calltrace was built with the headers of capstone %d, but is linked "
			  "with capstone %d; rebuild it with one version",
			  CS_API_MAJOR, major);
	ENSURE(cs_open(CS_ARCH_X86, CS_MODE_64, &disasm->handle) == CS_ERR_OK);
	ENSURE(cs_option(disasm->handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK);
	disasm->insn = cs_malloc(disasm->handle);
	ENSURE(disasm->insn);
}

void disasm_deinit(struct disasm *disasm)
{
	if (!disasm->insn)
		return;
	cs_free(disasm->insn, 1);
	cs_close(&disasm->handle);
}

static bool is_memory_at(const cs_x86_op *operand, x86_reg base)
{
	return operand->type == X86_OP_MEM && operand->mem.base == base;
}

static enum op_kind kind_of(const struct disasm *disasm)
{
	const cs_x86_op *first = &disasm->insn->detail->x86.operands[0];
	bool immediate = first->type == X86_OP_IMM;

	switch (disasm->insn->id) {
	case X86_INS_NOP:
		return OP_NOP;
	case X86_INS_ENDBR64:
		return OP_LANDING;
	case X86_INS_CALL:
		return immediate ? OP_CALL : OP_OTHER;
	case X86_INS_JMP:
		if (immediate)
			return OP_JUMP;
		return is_memory_at(first, X86_REG_RIP) ? OP_JUMP_SLOT : OP_STOP;
	case X86_INS_PUSH:
		if (immediate)
			return OP_PUSH_NUMBER;
		return is_memory_at(first, X86_REG_RIP) ? OP_PUSH_SLOT : OP_OTHER;
	case X86_INS_MOV:
		return is_memory_at(first, X86_REG_RSP) && !first->mem.disp ? OP_SET_RETURN
									    : OP_OTHER;
	case X86_INS_LEA:
		return first->reg == X86_REG_RSP ? OP_SET_RETURN : OP_OTHER;
	case X86_INS_PAUSE:
		return OP_PAUSE;
	case X86_INS_LFENCE:
		return OP_FENCE;
	case X86_INS_RET:
		return OP_RETURN;
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_UD2:
		return OP_STOP;
	default:
		return immediate && cs_insn_group(disasm->handle, disasm->insn,
						  CS_GRP_BRANCH_RELATIVE)
			       ? OP_BRANCH
			       : OP_OTHER;
	}
}

struct op disasm_next(struct disasm *disasm, struct cursor *code)
{
	if (!code->left)
		return (struct op){ .kind = OP_INVALID };
	if (!disasm->insn)
		start_capstone(disasm);
	if (!cs_disasm_iter(disasm->handle, &code->at, &code->left, &code->address, disasm->insn))
		return (struct op){ .kind = OP_INVALID };
	return (struct op){ kind_of(disasm), (uint64_t)disasm->insn->detail->x86.operands[0].imm };
}

static bool stops_flow(enum op_kind kind)
{
	return kind == OP_JUMP || kind == OP_JUMP_SLOT || kind == OP_RETURN || kind == OP_STOP;
}

uint64_t disasm_function_end(struct disasm *disasm, struct cursor code)
{
	uint64_t end = code.address + code.left;
	uint64_t reached = code.address;

	while (code.address < end) {
		struct op op = disasm_next(disasm, &code);

		if (op.kind == OP_INVALID)
			break;
		/* What is called is another function, even if this one seems to run into it. */
		if (op.kind == OP_CALL && op.target >= code.address)
			end = MIN(end, op.target);
		if (op.kind == OP_BRANCH && op.target < end)
			reached = MAX(reached, op.target);
		if (stops_flow(op.kind) && reached < code.address)
			return MIN(end, code.address);
	}
	return end;
}

bool disasm_list(struct disasm *disasm, struct cursor code, uint64_t last, struct listing *listing)
{
	struct cursor starts[LISTING_LINES];
	size_t count = 0;

	*listing = (struct listing){ 0 };
	while (code.address <= last) {
		starts[count++ % LISTING_LINES] = code;

		enum op_kind kind = disasm_next(disasm, &code).kind;

		if (kind == OP_INVALID)
			return false;
		if (code.address <= last && stops_flow(kind))
			count = 0;
	}
	if (!count || starts[(count - 1) % LISTING_LINES].address != last)
		return false;
	code = starts[(count - MIN(count, LISTING_LINES)) % LISTING_LINES];
	while (listing->count < MIN(count, LISTING_LINES)) {
		listing->is_conditional = disasm_next(disasm, &code).kind == OP_BRANCH;
		listing->lines[listing->count++] =
			xasprintf("%s%s%s", disasm->insn->mnemonic,
				  *disasm->insn->op_str ? " " : "", disasm->insn->op_str);
	}
	listing->end = code.address;
	return true;
}
