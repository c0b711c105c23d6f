/* Calls that change the address space. Each is logged as a call that replay can make itself. */
#include "common/runtime/record/record.h"

#include <asm/prctl.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>

enum {
	FIXED_ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE,
	FIRST_GUARD_ADVICE = 102,
	ADVICE_DONTNEED_LOCKED = 24,
	TYPE_DROPPABLE = 8,
};

static void log_call(uint64_t number, const uint64_t args[5], int64_t result)
{
	struct record_memory *record = log_begin(RECORD_MEMORY, (unsigned)number, sizeof *record);

	for (unsigned i = 0; i < COUNT_OF(record->args); i++)
		record->args[i] = args[i];
	record->result = result;
	log_commit(&record->head);
	lookup_note_memory_call(number, args, result);
}

/* Comes before a call that may unmap, replace or protect the range, or drop its pages. */
static void prepare_change(uint64_t address, uint64_t size)
{
	clocks_forget_memory(address, size);
	sharing_report_writes(address, size);
	if (size <= INT64_MAX && region_overlaps(address, size))
		host_call(HOST_NOTICE, NOTICE_REGION_OVERLAP, address, size);
}

static bool may_be_shared(uint64_t address, uint64_t size)
{
	return address < control.recording.shared_high &&
	       address + MAX(size, 1) > control.recording.shared_low;
}

static void tell_supervisor(const struct syscall_call *call, int64_t result)
{
	host_call(HOST_MAPPED, call->number, (uint64_t)result, (uint64_t)call->args);
}

/* For a mapping that the kernel has placed. Returns its address. */
static int64_t keep_out_of_region(int64_t result, uint64_t size)
{
	size = ALIGN_UP(size, PAGE_BYTES);
	if (is_error(result) || LIKELY(!region_overlaps((uint64_t)result, size)))
		return result;
	return host_call(HOST_LEAVE_REGION, (uint64_t)result, size, 0);
}

/* The kernel would drop its pages at a time of its own choosing. Never doing so is allowed. */
static void replace_droppable(uint64_t address, uint64_t size, uint64_t protection)
{
	own_syscall(__NR_mmap, address, size, protection, FIXED_ANONYMOUS, -1);
	own_syscall(__NR_madvise, address, size, MADV_DONTDUMP);
	own_syscall(__NR_madvise, address, size, MADV_WIPEONFORK);
	log_call(__NR_madvise, (uint64_t[5]){ address, size, MADV_WIPEONFORK }, 0);
}

int64_t call_mmap(struct runtime_thread *thread, struct syscall_call *call)
{
	uint64_t *args = call->args, flags = args[3];

	if (flags & MAP_FIXED)
		prepare_change(args[0], args[1]);
	else if (region_overlaps(args[0], args[1]) && flags & MAP_FIXED_NOREPLACE)
		return -EEXIST;
	else if (region_overlaps(args[0], args[1]))
		args[0] = 0;

	int64_t result = keep_out_of_region(gate(thread, call), args[1]);
	bool plain = flags & MAP_ANONYMOUS && !(flags & MAP_SHARED);

	if (is_error(result))
		return result;
	if (!lock_new_mapping((uint64_t)result, args[1])) {
		own_syscall(__NR_munmap, result, args[1]);
		return -EAGAIN;
	}
	if (plain)
		log_call(__NR_mmap,
			 (uint64_t[]){ (uint64_t)result, args[1], args[2],
				       FIXED_ANONYMOUS | (flags & MAP_GROWSDOWN), UINT64_MAX },
			 result);
	if ((flags & MAP_TYPE) == TYPE_DROPPABLE)
		replace_droppable((uint64_t)result, args[1], args[2]);
	if (!plain || may_be_shared((uint64_t)result, args[1]))
		tell_supervisor(call, result);
	return result;
}

int64_t call_munmap(struct runtime_thread *thread, struct syscall_call *call)
{
	prepare_change(call->args[0], call->args[1]);

	int64_t result = gate(thread, call);

	if (result)
		return result;
	log_call(__NR_munmap, call->args, 0);
	if (may_be_shared(call->args[0], call->args[1]))
		tell_supervisor(call, 0);
	return 0;
}

/* One that fails may have changed the mappings before the obstacle. */
int64_t call_mprotect(struct runtime_thread *thread, struct syscall_call *call)
{
	prepare_change(call->args[0], call->args[1]);

	const int64_t result = gate(thread, call);

	if (!result) {
		log_call(__NR_mprotect, call->args, 0);
	} else if (result > RESTART_IF_ASKED && call->args[1] > PAGE_BYTES) {
		lookup_note_change(call->args[0], call->args[1], CODE_PROTECTED);
		tell_supervisor(call, result);
	}
	return result;
}

int64_t call_mremap(struct runtime_thread *thread, struct syscall_call *call)
{
	const uint64_t *args = call->args;

	prepare_change(args[0], args[1]);
	if (args[3] & MREMAP_FIXED)
		prepare_change(args[4], args[2]);
	turn_hold_memory(thread);

	int64_t result = keep_out_of_region(gate(thread, call), args[2]);
	uint64_t address = (uint64_t)result;
	uint64_t flags = address == args[0] ? 0 : args[3] | MREMAP_MAYMOVE | MREMAP_FIXED;

	turn_end_hold();
	if (is_error(result))
		return result;
	log_call(__NR_mremap, (uint64_t[]){ args[0], args[1], args[2], flags, address }, result);
	if ((args[2] > args[1] && control.recording.maps_part_of_file) ||
	    may_be_shared(args[0], args[1]) || may_be_shared(address, args[2]))
		tell_supervisor(call, result);
	return result;
}

static bool changes_content(uint64_t advice)
{
	return advice == MADV_DONTNEED || advice == MADV_REMOVE || advice == MADV_DONTFORK ||
	       advice == MADV_DOFORK || advice == MADV_WIPEONFORK || advice == MADV_KEEPONFORK;
}

/* With ENOMEM, it has passed over holes and done the rest. */
static bool was_taken(int64_t result)
{
	return !result || result == -ENOMEM;
}

/* Advice that one mapping refuses has been given to those before it. Giving it again does no harm,
 * so a search finds how far it got. Shortens the call to that, and returns what that call gives. */
static int64_t shorten_to_taken(uint64_t *args)
{
	uint64_t taken = 0, refused = (args[1] - 1) / PAGE_BYTES + 1;
	int64_t result = 0;

	while (refused - taken > 1) {
		const uint64_t pages = taken + (refused - taken) / 2;
		const int64_t tried =
			own_syscall(__NR_madvise, args[0], pages * PAGE_BYTES, args[2]);

		*(was_taken(tried) ? &taken : &refused) = pages;
		result = was_taken(tried) ? tried : result;
	}
	args[1] = taken * PAGE_BYTES;
	return result;
}

/* It changes shared memory, and leaves no sign of that in the page tables. */
static int64_t remove_pages(struct runtime_thread *thread, const struct syscall_call *call)
{
	host_call(HOST_REMOVES_PAGES, call->args[0], call->args[1], false);

	const int64_t result = gate(thread, call);

	host_call(HOST_REMOVES_PAGES, call->args[0], call->args[1], true);
	return result;
}

int64_t call_madvise(struct runtime_thread *thread, struct syscall_call *call)
{
	uint64_t *args = call->args;
	const uint64_t advice = (uint32_t)args[2];
	const uint64_t replayed =
		advice == MADV_FREE || advice == ADVICE_DONTNEED_LOCKED ? MADV_DONTNEED : advice;

	if (advice >= FIRST_GUARD_ADVICE)
		return -EINVAL;
	prepare_change(args[0], args[1]);

	const int64_t result =
		advice == MADV_REMOVE ? remove_pages(thread, call) : gate(thread, call);

	/* A range that runs off the end of the address space is refused before anything is done. */
	if (result <= RESTART_IF_ASKED || !changes_content(replayed) || !args[1] ||
	    (!was_taken(result) && args[1] > USER_SPACE_END))
		return result;

	const int64_t logged = was_taken(result) ? result : shorten_to_taken(args);

	if (!args[1])
		return result;
	/* The kernel would drop freed pages at a time of its own choosing. */
	if (advice == MADV_FREE)
		own_syscall(__NR_madvise, args[0], args[1], MADV_DONTNEED);
	args[2] = replayed;
	log_call(__NR_madvise, args, logged);
	control.recording.has_fork_advice |= advice == MADV_DONTFORK;
	if (replayed == MADV_DONTNEED && may_be_shared(args[0], args[1]))
		tell_supervisor(call, logged);
	return result;
}

int64_t call_brk(struct runtime_thread *thread, struct syscall_call *call)
{
	if (!control.recording.brk)
		control.recording.brk = (uint64_t)own_syscall(__NR_brk, 0);

	int64_t result = gate(thread, call);
	uint64_t from = ALIGN_UP(control.recording.brk, PAGE_BYTES);
	uint64_t to = ALIGN_UP((uint64_t)result, PAGE_BYTES);

	if (is_error(result))
		return result;
	if (to > from && !lock_new_mapping(from, to - from))
		return own_syscall(__NR_brk, control.recording.brk);
	control.recording.brk = (uint64_t)result;
	if (to > from)
		log_call(__NR_mmap,
			 (uint64_t[]){ from, to - from, PROT_READ | PROT_WRITE, FIXED_ANONYMOUS,
				       UINT64_MAX },
			 (int64_t)from);
	else if (to < from)
		log_call(__NR_munmap, (uint64_t[5]){ to, from - to }, 0);
	if (to < from)
		clocks_forget_pages();
	return result;
}

int64_t call_shmat(struct runtime_thread *thread, struct syscall_call *call)
{
	struct shmid_ds segment = { 0 };

	own_syscall(__NR_shmctl, call->args[0], IPC_STAT, &segment);
	if (call->args[1])
		prepare_change(call->args[1], segment.shm_segsz);

	const int64_t result = keep_out_of_region(gate(thread, call), segment.shm_segsz);

	if (is_error(result))
		return result;
	if (!lock_new_mapping((uint64_t)result, segment.shm_segsz)) {
		own_syscall(__NR_shmdt, result);
		return -EAGAIN;
	}
	tell_supervisor(call, result);
	return result;
}

int64_t call_shmdt(struct runtime_thread *thread, struct syscall_call *call)
{
	clocks_forget_pages();
	sharing_report_writes(call->args[0], UINT64_MAX);

	const int64_t result = gate(thread, call);

	if (!result)
		tell_supervisor(call, result);
	return result;
}

int64_t call_arch_prctl(struct runtime_thread *thread, struct syscall_call *call)
{
	int64_t result = call_by_table(thread, call);
	int option = (int)call->args[0];

	if (!result && (option == ARCH_SET_FS || option == ARCH_SET_GS))
		log_call(__NR_arch_prctl, (uint64_t[5]){ (uint64_t)option, call->args[1] }, 0);
	return result;
}
