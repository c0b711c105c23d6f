/* What the translator has to do about an instruction. */
#pragma once

#include "common/x86/decode.h"
#include "common/x86/inputs.h"
#include "common/x86/registers.h"

enum insn_class {
	CLASS_PLAIN,
	CLASS_PADDING, /* does nothing, and need not be copied */
	CLASS_TRAP,    /* always raises a signal */
	CLASS_LOADS_STACK_POINTER,
	CLASS_XRSTOR,
	CLASS_INPUT,
	CLASS_SYSCALL,
	CLASS_JUMP,
	CLASS_JUMP_IF,
	CLASS_LOOP, /* loop, loopcc, jrcxz */
	CLASS_JUMP_INDIRECT,
	CLASS_CALL,
	CLASS_CALL_INDIRECT,
	CLASS_RETURN,
	CLASS_INTERRUPT_RETURN, /* iretq */
	CLASS_UNSUPPORTED, /* leaves 64-bit mode, or branches in a way that cannot be followed */
	CLASS_INVALID,
};

/* One of the program's instructions. */
struct guest_insn {
	uint64_t pc;
	const uint8_t *bytes;
	struct insn layout;
	enum insn_class class;
	struct input_instruction input; /* for CLASS_INPUT */
};

/* Fills in `class` and `input` from the layout. */
void insn_classify(struct guest_insn *insn);

/* Whether it is sure not to write to the memory that its ModRM byte names. */
bool insn_only_reads_operand(const struct insn *layout);

/* Whether it may write to memory other than by way of rsp. In doubt, it may. */
bool insn_may_store(const struct guest_insn *insn);

/* Whether it is `pause`, which marks a loop that waits for another thread. */
bool insn_is_spin_hint(const struct insn *layout);

/* In doubt, it may. `syscall`, which does so without naming it, is left out. */
bool insn_may_write_r11(const struct insn *layout);

/* Its immediate, which must have one byte or four. */
int64_t insn_constant(const struct guest_insn *insn);

/* The target of a direct branch. */
uint64_t insn_branch_target(const struct guest_insn *insn);

/* The address of an operand that is relative to rip. */
uint64_t insn_operand_address(const struct guest_insn *insn);

static inline uint64_t insn_next(const struct guest_insn *insn)
{
	return insn->pc + insn->layout.length;
}

/* The register that the middle field of ModRM names. */
static inline enum gpr insn_reg(const struct insn *layout)
{
	return (enum gpr)((layout->modrm >> 3 & 7) | (layout->rex & REX_R ? 8 : 0));
}

static inline bool insn_has_register_operand(const struct insn *layout)
{
	return layout->modrm >> 6 == 3;
}
