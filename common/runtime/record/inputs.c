/* Instructions whose results are inputs, and the seeded stand-in for random bytes. */
#include "common/runtime/record/record.h"

#include <cpuid.h>

enum {
	MXCSR_MASK_AT = 28,
	CARRY_FLAG = 1,
};

/* Features that cannot be repeated, or that the decoder does not know. */
static const struct {
	uint32_t leaf, subleaf;
	enum gpr reg;
	uint32_t bits;
} hidden_features[] = {
	{ 7, 0, GPR_RBX, 1 << 4 | 1 << 11 },	      /* HLE, RTM */
	{ 7, 0, GPR_RCX, 1 << 5 },		      /* WAITPKG */
	{ 7, 1, GPR_RDX, 1 << 21 },		      /* APX */
	{ 13, 1, GPR_RAX, 1 << 0 | 1 << 1 | 1 << 3 }, /* xsaveopt, xsavec, xsaves */
};

void random_fill(struct runtime_thread *thread, uint64_t address, uint64_t size)
{
	for (uint64_t done = 0; done < size; done += sizeof(uint64_t)) {
		uint64_t value = random_next(&thread->recording.random);

		memcpy(pointer_to(address + done), &value, MIN(size - done, sizeof value));
	}
}

static void run_cpuid(uint64_t *gpr)
{
	uint32_t leaf = (uint32_t)gpr[GPR_RAX], subleaf = (uint32_t)gpr[GPR_RCX], a, b, c, d;

	__cpuid_count(leaf, subleaf, a, b, c, d);
	gpr[GPR_RAX] = a;
	gpr[GPR_RBX] = b;
	gpr[GPR_RCX] = c;
	gpr[GPR_RDX] = d;
	for (unsigned i = 0; i < COUNT_OF(hidden_features); i++)
		if (hidden_features[i].leaf == leaf && hidden_features[i].subleaf == subleaf)
			gpr[hidden_features[i].reg] &= ~(uint64_t)hidden_features[i].bits;
}

static void seed_register(struct runtime_thread *thread, struct input_instruction input)
{
	uint64_t *reg = &thread->regs.gpr[__builtin_ctz(input.registers)];
	uint64_t value = random_next(&thread->recording.random);

	if (input.kind == INPUT_RANDOM_16)
		*reg = (*reg & ~0xffffUL) | (uint16_t)value;
	else
		*reg = input.kind == INPUT_RANDOM_32 ? (uint32_t)value : value;
	thread->regs.flags |= CARRY_FLAG;
}

static void log_registers(const struct guest_regs *regs, struct input_instruction input)
{
	struct record_input *record = log_begin(RECORD_INPUT, input.registers,
						sizeof *record + GPR_COUNT * sizeof(uint64_t));
	bool sets_flags = input.kind >= INPUT_REGISTERS_AND_FLAGS && input.kind <= INPUT_RANDOM_64;
	uint32_t count = 0;

	record->flags = sets_flags ? regs->flags & ARITHMETIC_FLAGS : INPUT_KEEPS_FLAGS;
	for (unsigned i = 0; i < GPR_COUNT; i++)
		if (input.registers >> i & 1)
			record->values[count++] = regs->gpr[i];
	record->head.size = (uint32_t)(sizeof *record + count * sizeof(uint64_t));
	log_commit(&record->head);
}

void input_record(struct runtime_thread *thread)
{
	const struct input_instruction input = control.input;
	const uint64_t saved_at = control.input_address;

	if (input.kind >= INPUT_X87_ENVIRONMENT)
		guest_clean_saved_state(input.kind, saved_at);
	if (input.kind == INPUT_X87_ENVIRONMENT)
		return;
	log_point(POINT_INPUT, &thread->regs);
	if (input.kind == INPUT_CPUID)
		run_cpuid(thread->regs.gpr);
	if (input.kind >= INPUT_RANDOM_16 && input.kind <= INPUT_RANDOM_64 &&
	    control.recording.has_seed)
		seed_register(thread, input);

	/* Which parts of the state count as in use depends on the kernel's last task switch. */
	if (input.kind >= INPUT_FXSAVE)
		log_memory(saved_at + MXCSR_MASK_AT, sizeof(uint32_t), 0);
	if (input.kind == INPUT_XSAVE)
		log_memory(saved_at + XSAVE_HEADER_AT, sizeof(uint64_t), 0);
	log_registers(&thread->regs, input);
}
