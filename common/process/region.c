/* Keeps the program's mappings out of the region, where the kernel is free to place them. */
#include "common/process/inject.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#define REGION_END (REGION_BASE + REGION_SIZE)
#define SHIFT (3 * REGION_SIZE)

static bool is_near(const struct mapping *mapping)
{
	return mapping->end > REGION_BASE - REGION_SIZE &&
	       mapping->start < REGION_END + REGION_SIZE;
}

/* Nothing has run yet, so the loader can go anywhere as long as it stays in one piece. */
void region_clear(struct process *process, struct tracee *tracee, uint64_t code)
{
	struct user_regs_struct regs;
	struct mapping mapping;
	struct maps maps;

	maps_init(&maps, tracee);
	while (maps_next(&maps, &mapping)) {
		const uint64_t size = mapping.end - mapping.start;

		if (!is_near(&mapping))
			continue;
		inject(process, tracee, code, SYS_mremap,
		       (uint64_t[6]){ mapping.start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
				      mapping.start - SHIFT });
		if (!process->moved_end)
			process->moved_start = mapping.start;
		process->moved_end = mapping.end;
	}
	maps_deinit(&maps);
	tracee_get_regs(tracee, &regs);
	regs.rip = process_address_after_exec(process, regs.rip);
	tracee_set_regs(tracee, &regs);
}

uint64_t process_address_after_exec(const struct process *process, uint64_t address)
{
	return address >= process->moved_start && address < process->moved_end ? address - SHIFT
									       : address;
}

/* As shared memory, it is never joined with a neighbour of the program's. */
static void plug(const struct process *process, struct tracee *tracee, uint64_t start, uint64_t end)
{
	const uint64_t flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;

	if (start < end)
		process_syscall(process, tracee, SYS_mmap,
				(uint64_t[6]){ start, end - start, PROT_NONE, flags, UINT64_MAX });
}

static void plug_holes(const struct process *process, struct tracee *tracee)
{
	uint64_t covered = REGION_BASE;
	struct mapping mapping;
	struct maps maps;

	maps_init(&maps, tracee);
	while (maps_next(&maps, &mapping)) {
		plug(process, tracee, covered, MIN(mapping.start, REGION_END));
		covered = MAX(covered, mapping.end);
	}
	maps_deinit(&maps);
}

int64_t process_move_out_of_region(const struct process *process, struct tracee *tracee,
				   uint64_t address, uint64_t size)
{
	plug_holes(process, tracee);

	int64_t result = process_syscall(
		process, tracee, SYS_mmap,
		(uint64_t[6]){ 0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX });

	if (result > 0)
		result = process_syscall(process, tracee, SYS_mremap,
					 (uint64_t[6]){ address, size, size,
							MREMAP_MAYMOVE | MREMAP_FIXED,
							(uint64_t)result });
	plug_holes(process, tracee);
	return result;
}
