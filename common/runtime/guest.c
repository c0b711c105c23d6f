/* Effects on the program's state that recording and replay must agree on. */
#include "common/runtime/runtime.h"

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

/* Where the last opcode and the instruction and data pointers are in each layout. */
enum {
	FNSTENV_POINTERS_AT = 12,
	FNSTENV_POINTERS_SIZE = 14,
	FXSAVE_POINTERS_AT = 6,
	FXSAVE_POINTERS_SIZE = 18,
};

void guest_finish_syscall(struct runtime_thread *thread, int64_t result)
{
	struct guest_regs *regs = &thread->regs;

	regs->pc += SYSCALL_INSN_LENGTH;
	regs->gpr[GPR_RAX] = (uint64_t)result;
	regs->gpr[GPR_RCX] = regs->pc;
	regs->gpr[GPR_R11] = regs->flags;
}

void guest_clean_saved_state(enum input_kind kind, uint64_t address)
{
	if (kind == INPUT_X87_ENVIRONMENT)
		memset(pointer_to(address + FNSTENV_POINTERS_AT), 0, FNSTENV_POINTERS_SIZE);
	else
		memset(pointer_to(address + FXSAVE_POINTERS_AT), 0, FXSAVE_POINTERS_SIZE);
}

static uint64_t mix(uint64_t digest, uint64_t word)
{
	digest = (digest ^ word) * 0x9e3779b97f4a7c15U;
	return digest ^ digest >> 32;
}

uint64_t guest_bytes_digest(uint64_t address, uint64_t size)
{
	const uint64_t end = address + size;
	uint64_t even = size, odd = 0;

	for (; end - address >= 2 * sizeof(uint64_t); address += 2 * sizeof(uint64_t)) {
		const unaligned_word *words = pointer_to(address);

		even = mix(even, words[0]);
		odd = mix(odd, words[1]);
	}
	for (; address < end; address++)
		even = mix(even, *(const uint8_t *)pointer_to(address));
	return mix(mix(0, even), odd);
}
