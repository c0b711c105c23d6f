/* Lists a thread's native frames, and gets past those that unwind tables do not describe. */
#include "replayer/state/native_stack.h"

#include <string.h>
#include <sys/ucontext.h>

enum {
	FRAMES_MAX = 1 << 20,
	ADDRESS_SIZE = sizeof(uint64_t),
	SIGRETURN_SYSCALL_AT = 7,
};

/* What a handler returns to: mov $SYS_rt_sigreturn, %rax; syscall. */
static const uint8_t sigreturn_code[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };

/* All that follows the call in a trampoline of `python -X perf`, which has no tables. */
static const uint8_t drop_and_return[] = { 0x48, 0x83, 0xc4, 0x08, 0xc3 }; /* add $8, %rsp; ret */
static const uint8_t pop_and_return[] = { 0x5d, 0xc3 };			   /* pop %rbp; ret */

/* In DWARF's order: a register's number in instructions, and its index in a signal's context. */
static const struct {
	uint8_t gpr, saved;
} registers[UNWINDER_PC] = {
	{ GPR_RAX, REG_RAX }, { GPR_RDX, REG_RDX }, { GPR_RCX, REG_RCX }, { GPR_RBX, REG_RBX },
	{ GPR_RSI, REG_RSI }, { GPR_RDI, REG_RDI }, { GPR_RBP, REG_RBP }, { GPR_RSP, REG_RSP },
	{ GPR_R8, REG_R8 },   { GPR_R9, REG_R9 },   { GPR_R10, REG_R10 }, { GPR_R11, REG_R11 },
	{ GPR_R12, REG_R12 }, { GPR_R13, REG_R13 }, { GPR_R14, REG_R14 }, { GPR_R15, REG_R15 },
};

struct frame_registers frame_registers_of(const struct guest_regs *regs)
{
	struct frame_registers all = { .known = ALL_REGISTERS };

	for (size_t i = 0; i < COUNT_OF(registers); i++)
		all.values[i] = regs->gpr[registers[i].gpr];
	return all;
}

enum gpr frame_register_gpr(unsigned number)
{
	return registers[number].gpr;
}

struct walk {
	struct unwinder *unwinder;
	struct peek *peek;
	const struct code_space *space;
	uint64_t registers[UNWINDER_REGISTERS];
	uint32_t known; /* as in struct frame_registers */
	bool is_caller; /* so the pc is a return address */
	struct native_stack stack;
};

static bool has_code(struct walk *walk, uint64_t address, const uint8_t *code, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (peek_number(walk->peek, address + i, 1) != code[i])
			return false;
	return true;
}

static bool is_in_sigreturn(struct walk *walk, uint64_t pc)
{
	return has_code(walk, pc, sigreturn_code, sizeof sigreturn_code) ||
	       has_code(walk, pc - SIGRETURN_SYSCALL_AT, sigreturn_code, sizeof sigreturn_code);
}

static void load_interrupted(struct walk *walk, uint64_t context)
{
	gregset_t saved;

	peek_bytes(walk->peek, context + offsetof(ucontext_t, uc_mcontext.gregs), saved,
		   sizeof saved);
	for (size_t i = 0; i < COUNT_OF(registers); i++)
		walk->registers[i] = (uint64_t)saved[registers[i].saved];
	walk->registers[UNWINDER_PC] = (uint64_t)saved[REG_RIP];
	walk->known = ALL_REGISTERS;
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

static void doubt(struct walk *walk, enum stack_trust trust)
{
	walk->stack.trust = MIN(walk->stack.trust, trust);
}

static uint64_t pop(struct walk *walk)
{
	walk->registers[UNWINDER_SP] += ADDRESS_SIZE;
	return peek_word(walk->peek, walk->registers[UNWINDER_SP] - ADDRESS_SIZE);
}

/* If the code at the pc does no more than return, does what it would. */
static bool leave_by_epilogue(struct walk *walk)
{
	const uint64_t pc = walk->registers[UNWINDER_PC];

	if (has_code(walk, pc, pop_and_return, sizeof pop_and_return))
		walk->registers[UNWINDER_FP] = pop(walk);
	else if (has_code(walk, pc, drop_and_return, sizeof drop_and_return))
		pop(walk);
	else
		return false;
	walk->registers[UNWINDER_PC] = pop(walk);
	return true;
}

static bool leave_bare_frame(struct walk *walk)
{
	if (walk->is_caller || !is_bare(walk, walk->registers[UNWINDER_PC]) ||
	    !is_return_address(walk, peek_word(walk->peek, walk->registers[UNWINDER_SP])))
		return false;
	doubt(walk, STACK_GUESSED);
	walk->registers[UNWINDER_PC] = pop(walk);
	return true;
}

static enum unwind_step leave_frame(struct walk *walk, const struct native_frame *frame)
{
	const struct code_area *area = space_area_at(walk->space, GUEST(frame->pc));

	if ((!(area && area->origin) && leave_by_epilogue(walk)) || leave_bare_frame(walk))
		return STEP_BY_TABLES;
	walk->registers[UNWINDER_PC] = frame->pc;
	return unwinder_step(walk->unwinder, walk->registers);
}

/* Go has frame pointers and no tables, so nothing marks the outermost frame of a goroutine. */
static bool is_in_go(const struct walk *walk, uint64_t pc)
{
	const struct code_area *area = space_area_at(walk->space, GUEST(pc));

	return area && area->origin && module_is_go(area->origin->module);
}

/* Adds the frame that has the walk's registers. Returns true if they are now those of the next. */
static bool take_frame(struct walk *walk)
{
	const uint64_t *pc = &walk->registers[UNWINDER_PC], *sp = &walk->registers[UNWINDER_SP];

	vec_push(&walk->stack.frames,
		 (struct native_frame){ .pc = *pc - walk->is_caller, .sp = *sp });

	struct native_frame *frame = vec_last(&walk->stack.frames);

	if (is_in_sigreturn(walk, *pc)) {
		*frame = (struct native_frame){
			.pc = *pc, .sp = *sp, .slot = *sp, .is_signal = true
		};
		load_interrupted(walk, *sp);
		walk->is_caller = false;
		return true;
	}

	frame->registers.known = walk->known;
	memcpy(frame->registers.values, walk->registers, sizeof frame->registers.values);

	const enum unwind_step step = leave_frame(walk, frame);

	if (step == STEP_OUTERMOST)
		return false;
	if (step == STEP_FAILED || *sp <= frame->sp ||
	    !space_area_at(walk->space, GUEST(*pc - 1))) {
		doubt(walk, is_in_go(walk, frame->pc) ? STACK_GUESSED : STACK_SHORT);
		return false;
	}
	if (step == STEP_BY_FRAME_POINTER)
		doubt(walk, STACK_GUESSED);
	walk->known &=
		step == STEP_BY_TABLES ? KEPT_REGISTERS : 1 << UNWINDER_FP | 1 << UNWINDER_SP;
	frame->slot = *sp - ADDRESS_SIZE;
	frame->after = *pc;
	walk->is_caller = true;
	return true;
}

struct native_stack native_unwind(struct unwinder *unwinder, struct peek *peek,
				  const struct code_space *space, const struct guest_regs *regs)
{
	struct walk walk = { unwinder, peek, space, .known = ALL_REGISTERS,
			     .stack.trust = STACK_SURE };

	for (size_t i = 0; i < COUNT_OF(registers); i++)
		walk.registers[i] = regs->gpr[registers[i].gpr];
	walk.registers[UNWINDER_PC] = regs->pc;
	while (take_frame(&walk))
		if (walk.stack.frames.count == FRAMES_MAX) {
			doubt(&walk, STACK_SHORT);
			break;
		}
	return walk.stack;
}

/* The index in a stack of the outermost frame that was seen; or the number of frames. */
static size_t find_outermost(const struct native_stack *stack, const struct native_stack *seen)
{
	const struct native_frame *outermost = vec_last(&seen->frames);
	size_t i = 0;

	while (i < stack->frames.count && (stack->frames.items[i].pc != outermost->pc ||
					   stack->frames.items[i].sp != outermost->sp))
		i++;
	return i;
}

/* Whether every return address of `part` is in `whole` too, on the same slot. */
static bool includes(const struct native_stack *whole, const struct native_stack *part)
{
	size_t matched = 0;

	vec_each(frame, &whole->frames) {
		const struct native_frame *wanted = &part->frames.items[matched];

		matched += wanted != vec_last(&part->frames) && frame->slot == wanted->slot &&
			   frame->after == wanted->after;
	}
	return matched + 1 == part->frames.count;
}

/* Gives the inner frames of `seen` their registers, as far out as unwinding agrees with them. */
static void keep_registers(struct native_stack *seen, const struct native_stack *unwound)
{
	for (size_t i = 0; i < MIN(seen->frames.count, unwound->frames.count); i++) {
		const struct native_frame *from = &unwound->frames.items[i];
		struct native_frame *to = &seen->frames.items[i];

		if (to->sp != from->sp || (to->pc != from->pc && !from->is_signal))
			return;
		to->registers = from->registers;
	}
}

/* A chain of frame pointers may skip calls, but those that it has are real. A JIT that rewrites its
 * frames can hide them from the replay. */
void native_correct(struct native_stack *stack, const struct native_stack *seen)
{
	const size_t count = stack->frames.count;
	const size_t joint = seen->trust == STACK_SHORT ? find_outermost(stack, seen) : count;
	struct native_stack corrected = { .trust = joint < count ? stack->trust : seen->trust };

	vec_copy(&corrected.frames, &seen->frames);
	keep_registers(&corrected, stack);
	corrected.frames.count -= joint < count;
	for (size_t i = joint; i < count; i++)
		vec_push(&corrected.frames, stack->frames.items[i]);
	if (stack->trust == STACK_SHORT || includes(&corrected, stack)) {
		corrected.trust = MAX(corrected.trust, stack->trust);
		vec_free(&stack->frames);
		*stack = corrected;
	} else {
		vec_free(&corrected.frames);
	}
}
