/* What the supervisor does for a translated process, whether it records or replays. */
#include "common/process/process.h"

#include "common/base/diag.h"

#include <string.h>
#include <sys/mman.h>

#define MACHINE(name) offsetof(struct user_regs_struct, name)

static const size_t machine_offsets[GPR_COUNT] = {
	MACHINE(rax), MACHINE(rcx), MACHINE(rdx), MACHINE(rbx), MACHINE(rsp), MACHINE(rbp),
	MACHINE(rsi), MACHINE(rdi), MACHINE(r8),  MACHINE(r9),	MACHINE(r10), MACHINE(r11),
	MACHINE(r12), MACHINE(r13), MACHINE(r14), MACHINE(r15),
};

void regs_from_machine(struct guest_regs *regs, const struct user_regs_struct *machine)
{
	for (size_t i = 0; i < GPR_COUNT; i++)
		memcpy(&regs->gpr[i], (const char *)machine + machine_offsets[i], sizeof(uint64_t));
	regs->flags = machine->eflags;
	regs->pc = machine->rip;
}

void regs_to_machine(const struct guest_regs *regs, struct user_regs_struct *machine)
{
	for (size_t i = 0; i < GPR_COUNT; i++)
		memcpy((char *)machine + machine_offsets[i], &regs->gpr[i], sizeof(uint64_t));
	machine->eflags = regs->flags;
	machine->rip = regs->pc;
	machine->orig_rax = UINT64_MAX;
}

bool siginfo_is_fault(const siginfo_t *info)
{
	int number = info->si_signo;

	return info->si_code > 0 && (number == SIGSEGV || number == SIGBUS || number == SIGILL ||
				     number == SIGFPE || number == SIGTRAP);
}

void process_saved_regs(const struct process *process, struct tracee *tracee,
			struct guest_regs *regs)
{
	tracee_read(tracee, GUEST(process->control->thread), regs, sizeof *regs);
}

bool process_fault_regs(const struct process *process, const struct user_regs_struct *machine,
			struct guest_regs *regs)
{
	regs_from_machine(regs, machine);
	return !region_overlaps(regs->pc, 1) || space_recover(&process->space, regs);
}

void process_enter_runtime(const struct process *process, struct tracee *tracee,
			   const struct user_regs_struct *machine, const struct guest_regs *regs,
			   enum runtime_entry entry)
{
	const struct runtime_thread thread = { .regs = *regs };
	struct user_regs_struct entering = *machine;

	tracee_write(tracee, GUEST(process->control->thread), &thread,
		     offsetof(struct runtime_thread, signal_pending));
	process->control->replay.fs_base = machine->fs_base;
	entering.rip = process->symbols->reenter;
	entering.rsp = process->control->thread;
	entering.rsi = entry;
	entering.eflags = regs->flags & ~(uint64_t)UNUSUAL_FLAGS;
	entering.orig_rax = UINT64_MAX;
	tracee_set_regs(tracee, &entering);
}

/* Lets the processor itself find that the program's pc cannot be run. */
static void jump_natively(const struct process *process, struct tracee *tracee)
{
	struct user_regs_struct machine;
	struct guest_regs regs;

	process_saved_regs(process, tracee, &regs);
	tracee_get_regs(tracee, &machine);
	regs_to_machine(&regs, &machine);
	tracee_set_regs(tracee, &machine);
}

void process_change_cache(struct process *process, struct tracee *tracee, struct code_cache *cache)
{
	process_attach(process, tracee, &cache->memory, CACHE_AT, PROT_READ | PROT_EXEC);
	space_change_cache(&process->space, cache);
}

static bool move_to_new_cache(struct process *process, struct tracee *tracee)
{
	const struct code_cache *full = process->space.cache;
	struct code_cache *cache =
		cache_create(full->flavour, full->hooks, full->memory.size, process->failure);

	if (!cache)
		return false;
	process_change_cache(process, tracee, cache);
	cache_release(cache);
	return true;
}

cache_addr process_translate_step(struct process *process, struct tracee *tracee, guest_addr pc,
				  guest_addr limit)
{
	cache_addr code = { 0 };

	if (!space_translate_step(&process->space, tracee, pc, limit, &code) &&
	    cache_is_crowded(process->space.cache) && move_to_new_cache(process, tracee))
		space_translate_step(&process->space, tracee, pc, limit, &code);
	return code;
}

static void serve_translation(struct process *process, struct tracee *tracee, guest_addr pc,
			      enum runtime_entry arrival)
{
	cache_addr code = { 0 };
	enum space_result result = space_translate(&process->space, tracee, pc, arrival, &code);

	if (result == SPACE_CACHE_FULL && move_to_new_cache(process, tracee)) {
		result = space_translate(&process->space, tracee, pc, arrival, &code);
		ENSURE(result != SPACE_CACHE_FULL);
	}
	if (result == SPACE_HIDDEN)
		failure_set(
			process->failure,
			"the program jumped to %#lx, in the vDSO, the vsyscall page or calltrace's "
			"own memory, where it cannot be recorded",
			pc.value);
	if (result == SPACE_NOT_EXECUTABLE)
		jump_natively(process, tracee);
	process->control->reply = (int64_t)code.value;
}

void process_serve_code(struct process *process, struct tracee *tracee)
{
	const uint64_t *args = process->control->request_args;
	uint64_t address = args[0], detail = args[1];

	if (process->control->request == HOST_CODE_CHANGED)
		space_change(&process->space, GUEST(address), GUEST(detail),
			     args[2] ? CODE_PROTECTED : CODE_UNMAPPED);
	else if (detail <= ENTRY_STALE)
		serve_translation(process, tracee, GUEST(address), (enum runtime_entry)detail);
	else
		failure_set(
			process->failure,
			"the program runs an instruction at %#lx that cannot be recorded: a 32-bit "
			"system call, a far branch or a hardware transaction",
			address);
}
