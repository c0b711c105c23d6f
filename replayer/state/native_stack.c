/* Lists a thread's native frames, and gets past those that unwind tables do not describe. */
#include "replayer/state/native_stack.h"

#include "replayer/state/unwinder.h"

#include <string.h>
#include <sys/ucontext.h>

enum {
	FRAMES_MAX = 1 << 20,
	ADDRESS_SIZE = sizeof(uint64_t),
	SIGRETURN_SYSCALL_AT = 7,
};

/* What a handler returns to: mov $SYS_rt_sigreturn, %rax; syscall. */
static const uint8_t sigreturn_code[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };

/* In DWARF's order: a register's number in instructions, and its index in a signal's context. */
static const struct {
	uint8_t gpr, saved;
} registers[UNWINDER_PC] = {
	{ GPR_RAX, REG_RAX }, { GPR_RDX, REG_RDX }, { GPR_RCX, REG_RCX }, { GPR_RBX, REG_RBX },
	{ GPR_RSI, REG_RSI }, { GPR_RDI, REG_RDI }, { GPR_RBP, REG_RBP }, { GPR_RSP, REG_RSP },
	{ GPR_R8, REG_R8 },   { GPR_R9, REG_R9 },   { GPR_R10, REG_R10 }, { GPR_R11, REG_R11 },
	{ GPR_R12, REG_R12 }, { GPR_R13, REG_R13 }, { GPR_R14, REG_R14 }, { GPR_R15, REG_R15 },
};

struct walk {
	struct peek *peek;
	const struct code_space *space;
	uint64_t registers[UNWINDER_REGISTERS];
	native_stack frames;
};

static bool is_sigreturn(struct peek *peek, uint64_t address)
{
	uint8_t code[sizeof sigreturn_code];

	return peek_bytes(peek, address, code, sizeof code) &&
	       !memcmp(code, sigreturn_code, sizeof code);
}

static void load_interrupted(struct walk *walk, uint64_t context)
{
	gregset_t saved;

	peek_bytes(walk->peek, context + offsetof(ucontext_t, uc_mcontext.gregs), saved,
		   sizeof saved);
	for (size_t i = 0; i < COUNT_OF(registers); i++)
		walk->registers[i] = (uint64_t)saved[registers[i].saved];
	walk->registers[UNWINDER_PC] = (uint64_t)saved[REG_RIP];
}

/* Whether the return address is likely to be on top of the stack: after a call through a bad
 * pointer, or around the C library's clone, where the unwind table has a hole. */
static bool is_bare(struct walk *walk, uint64_t pc)
{
	const struct code_area *area = space_area_at(walk->space, GUEST(pc));

	if (!area)
		return !peek_word(walk->peek, pc);
	return area->origin && module_is_c_library(area->origin->module) &&
	       !module_unwind_entry(area->origin->module, pc - area->bias);
}

/* A new thread's stack may begin with the address of its function, which is none. */
static bool is_return_address(const struct walk *walk, uint64_t address)
{
	const struct code_area *area = space_area_at(walk->space, GUEST(address));

	return area &&
	       (!area->origin || module_code_at(area->origin->module, address - area->bias).start !=
					 address - area->bias);
}

static void leave_bare_frame(struct walk *walk)
{
	uint64_t *pc = &walk->registers[UNWINDER_PC];
	uint64_t *sp = &walk->registers[UNWINDER_SP];
	const uint64_t after = peek_word(walk->peek, *sp);

	if (!is_bare(walk, *pc) || !is_return_address(walk, after))
		return;
	vec_push(&walk->frames, (struct native_frame){ *pc, *sp, *sp, after, false });
	*pc = after - 1;
	*sp += ADDRESS_SIZE;
}

/* Adds frames up to the outermost, or to a signal's; then it returns true, with new registers. */
static bool unwind_to_signal(struct walk *walk, struct unwinder *unwinder)
{
	leave_bare_frame(walk);

	uint64_t pc = walk->registers[UNWINDER_PC];
	uint64_t sp = walk->registers[UNWINDER_SP];

	unwinder_start(unwinder, walk->registers);
	for (bool is_caller = false; walk->frames.count < FRAMES_MAX; is_caller = true) {
		vec_push(&walk->frames, (struct native_frame){ .pc = pc - is_caller, .sp = sp });

		struct native_frame *frame = vec_last(&walk->frames);

		if (is_sigreturn(walk->peek, pc) ||
		    is_sigreturn(walk->peek, pc - SIGRETURN_SYSCALL_AT)) {
			*frame = (struct native_frame){ pc, sp, sp, 0, true };
			load_interrupted(walk, sp);
			return true;
		}
		if (!unwinder_step(unwinder, &pc, &sp) || sp <= frame->sp ||
		    !space_area_at(walk->space, GUEST(pc - 1)))
			break;
		frame->slot = sp - ADDRESS_SIZE;
		frame->after = pc;
	}
	return false;
}

native_stack native_unwind(struct peek *peek, const struct code_space *space,
			   const struct guest_regs *regs)
{
	struct unwinder *unwinder = unwinder_open(peek->tracee, space);
	struct walk walk = { .peek = peek, .space = space };

	for (size_t i = 0; i < COUNT_OF(registers); i++)
		walk.registers[i] = regs->gpr[registers[i].gpr];
	walk.registers[UNWINDER_PC] = regs->pc;
	while (unwind_to_signal(&walk, unwinder))
		continue;
	unwinder_close(unwinder);
	return walk.frames;
}
