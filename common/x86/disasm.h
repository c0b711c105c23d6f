/* Instructions, sorted into the few kinds that tell stubs and the ends of functions. */
#pragma once

#include <capstone/capstone.h>

#include "common/base/cursor.h"
#include "common/x86/listing.h"

enum op_kind {
	OP_INVALID, /* not an instruction, or past the last */
	OP_OTHER,
	OP_NOP,
	OP_LANDING,	/* endbr64 */
	OP_CALL,	/* call TARGET */
	OP_JUMP,	/* jmp TARGET */
	OP_BRANCH,	/* jcc TARGET */
	OP_JUMP_SLOT,	/* jmp [rip + N] */
	OP_PUSH_SLOT,	/* push [rip + N] */
	OP_PUSH_NUMBER, /* push N */
	OP_SET_RETURN,	/* mov [rsp], REG or lea rsp, [rsp + N] */
	OP_PAUSE,
	OP_FENCE,
	OP_RETURN,
	OP_STOP, /* anything else that never goes on to the next instruction */
};

struct op {
	enum op_kind kind;
	uint64_t target; /* of OP_CALL, OP_JUMP and OP_BRANCH */
};

/* All zeros is a disassembler that has not been used. Capstone starts on first need. */
struct disasm {
	csh handle;
	cs_insn *insn;
};

void disasm_deinit(struct disasm *disasm);

/* Decodes the instruction at the cursor and steps over it. */
struct op disasm_next(struct disasm *disasm, struct cursor *code);

/* Where the function that starts at the cursor ends: after the first instruction that stops the
 * flow and that no conditional branch passes over, or else at the end of the code. */
uint64_t disasm_function_end(struct disasm *disasm, struct cursor code);

/* Lists the code from the cursor that ends with the instruction at `last`. False, with the listing
 * empty, if no instruction starts there. */
bool disasm_list(struct disasm *disasm, struct cursor code, uint64_t last, struct listing *listing);
