/* Puts the runtime and the shared memory into a process, after exec or fork. */
#include "common/process/inject.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Where a page can be borrowed while the region's surroundings are rearranged. */
#define SPARE_PAGE (REGION_BASE - 8 * REGION_SIZE)

/* The code that makes calls before there is a runtime. */
extern const uint8_t first_call[], first_call_end[];

enum {
	FIRST_CALL_MAX = 32,
};

/* A few bytes of the program's code, in place of which first_call stands for a while. */
struct foothold {
	guest_addr code;
	uint8_t saved[FIRST_CALL_MAX];
};

static bool place_first_call(struct tracee *tracee, guest_addr at)
{
	return tracee_write_forced(tracee, at, first_call, (size_t)(first_call_end - first_call));
}

static bool foothold_init(struct foothold *hold, const struct process *process,
			  struct tracee *tracee)
{
	struct user_regs_struct regs;

	tracee_get_regs(tracee, &regs);
	hold->code = GUEST(ALIGN_DOWN(regs.rip, PAGE_BYTES));
	if (tracee_peek(tracee, hold->code, hold->saved, sizeof hold->saved) ==
		    sizeof hold->saved &&
	    place_first_call(tracee, hold->code))
		return true;
	tracee_get_regs(tracee, &regs);
	if (!tracee->dead)
		failure_set(process->failure,
			    "cannot reach the memory of process %d: is its program unreadable?",
			    tracee->tid);
	return false;
}

static void foothold_deinit(const struct foothold *hold, struct tracee *tracee)
{
	tracee_write_forced(tracee, hold->code, hold->saved, sizeof hold->saved);
}

static void map_private(const struct process *process, struct tracee *tracee, guest_addr code,
			uint64_t address, uint64_t size)
{
	const uint64_t args[6] = { address, size, PROT_READ | PROT_WRITE | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, UINT64_MAX };

	inject_expect_mapped(process, tracee, inject(process, tracee, code.value, SYS_mmap, args),
			     address);
}

static void load_runtime(struct process *process, struct tracee *tracee,
			 struct runtime_binary runtime)
{
	struct foothold hold;

	if (!foothold_init(&hold, process, tracee))
		return;

	/* The loader and the vDSO lie where the kernel starts to place mappings. */
	const bool is_near = hold.code.value - (REGION_BASE - REGION_SIZE) < 3 * REGION_SIZE;
	const guest_addr code = is_near ? GUEST(SPARE_PAGE) : hold.code;

	if (is_near) {
		map_private(process, tracee, hold.code, SPARE_PAGE, PAGE_BYTES);
		foothold_deinit(&hold, tracee);
		place_first_call(tracee, code);
		region_clear(process, tracee, code.value);
	}
	map_private(process, tracee, code, REGION_BASE, PRIVATE_SIZE);
	inject(process, tracee, code.value, SYS_madvise,
	       (uint64_t[6]){ REGION_BASE, PRIVATE_SIZE, MADV_HUGEPAGE });
	tracee_write(tracee, GUEST(REGION_BASE), runtime.bytes, runtime.size);
	if (is_near)
		process_syscall(process, tracee, SYS_munmap,
				(uint64_t[6]){ SPARE_PAGE, PAGE_BYTES });
	else
		foothold_deinit(&hold, tracee);
}

static bool make_control(struct process *process, struct tracee *tracee, size_t size)
{
	if (!shared_memory_init(&process->memory, size, process->failure))
		return false;
	process->control = (struct control *)process->memory.view;
	process_attach(process, tracee, &process->memory, CONTROL_AT, PROT_READ | PROT_WRITE);
	shared_memory_seal(&process->memory);
	return true;
}

bool process_init(struct process *process, struct tracee *tracee, const struct process_plan *plan)
{
	*process = (struct process){
		.symbols = (const void *)(plan->runtime.bytes + RUNTIME_SYMBOLS_AT),
		.socket = plan->socket,
		.failure = plan->failure,
	};
	load_runtime(process, tracee, plan->runtime);
	channel_start_proxy(process, tracee);
	if (!make_control(process, tracee, plan->control_size))
		return false;
	process_attach(process, tracee, &plan->cache->memory, CACHE_AT, PROT_READ | PROT_EXEC);
	space_init(&process->space, plan->cache, process->control, plan->failure);
	return !failure_is_set(plan->failure);
}

bool process_init_fork(struct process *process, struct tracee *tracee, const struct process *parent,
		       struct failure *failure)
{
	*process = (struct process){ .symbols = parent->symbols,
				     .socket = parent->socket,
				     .failure = failure };
	channel_start_proxy(process, tracee);
	if (!make_control(process, tracee, parent->memory.size))
		return false;
	memcpy(process->control, parent->control, offsetof(struct control, windows));
	space_init_copy(&process->space, &parent->space, process->control, failure);
	return !failure_is_set(failure);
}

void process_deinit(struct process *process)
{
	if (process->control)
		space_deinit(&process->space);
	if (process->proxy.open && process->proxy.memory >= 0)
		close(process->proxy.memory);
	shared_memory_deinit(&process->memory);
}

guest_addr process_map_thread(const struct process *process, struct tracee *tracee, uint32_t slot)
{
	const uint64_t args[6] = { thread_area(slot), THREAD_AREA_SIZE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, UINT64_MAX };

	inject_expect_mapped(process, tracee, process_syscall(process, tracee, SYS_mmap, args),
			     args[0]);
	return GUEST(thread_area(slot) + THREAD_STACK_SIZE);
}
