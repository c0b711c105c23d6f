/* Makes the program's system calls and logs what they did, with no stop for the common ones. */
#include "common/runtime/record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

static syscall_handler *const handlers[] = {
	[__NR_mmap] = call_mmap,
	[__NR_munmap] = call_munmap,
	[__NR_mprotect] = call_mprotect,
	[__NR_pkey_mprotect] = call_mprotect,
	[__NR_mremap] = call_mremap,
	[__NR_madvise] = call_madvise,
	[__NR_brk] = call_brk,
	[__NR_mlockall] = call_mlockall,
	[__NR_munlockall] = call_munlockall,
	[__NR_shmat] = call_shmat,
	[__NR_shmdt] = call_shmdt,
	[__NR_arch_prctl] = call_arch_prctl,
	[__NR_close] = call_close,
	[__NR_close_range] = call_close_range,
	[__NR_dup] = call_dup,
	[__NR_dup2] = call_dup,
	[__NR_dup3] = call_dup,
	[__NR_fcntl] = call_fcntl,
	[__NR_recvmsg] = call_recvmsg,
	[__NR_recvmmsg] = call_recvmmsg,
	[__NR_pidfd_getfd] = call_pidfd_getfd,
	[__NR_clone] = call_spawn,
	[__NR_clone3] = call_spawn,
	[__NR_fork] = call_spawn,
	[__NR_vfork] = call_spawn,
	[__NR_execve] = call_exec,
	[__NR_execveat] = call_exec,
	[__NR_exit] = call_exit,
	[__NR_exit_group] = call_exit_group,
	[__NR_set_tid_address] = call_set_tid_address,
	[__NR_set_robust_list] = call_set_robust_list,
	[__NR_rt_sigreturn] = call_signal_return,
	[__NR_sched_yield] = call_sched_yield,
	[__NR_futex] = call_futex,
	[__NR_clock_gettime] = call_clock,
	[__NR_gettimeofday] = call_clock,
	[__NR_time] = call_clock,
	[__NR_getrlimit] = call_resource_limit,
	[__NR_setrlimit] = call_resource_limit,
	[__NR_prlimit64] = call_resource_limit,
	[__NR_seccomp] = call_seccomp,
	[__NR_prctl] = call_prctl,
	[__NR_ptrace] = call_ptrace,
	[__NR_wait4] = call_wait4,
};

static int64_t pass_gate(struct runtime_thread *thread, uint64_t number, const uint64_t *args,
			 struct write_watch *watch)
{
	if (!watch->lock)
		return retry_past_ignored_signals(thread, number, args);
	if (!output_lock(thread, watch))
		return RESTART_ALWAYS;

	int64_t result = retry_past_ignored_signals(thread, number, args);

	output_unlock(watch);
	return result;
}

static void *take_scratch(struct runtime_thread *thread, uint64_t size)
{
	struct recording_thread *own = &thread->recording;
	uint64_t place = own->slot % BIG_SCRATCH_PLACES;

	if (size <= THREAD_AREA_SIZE - THREAD_SCRATCH_AT)
		return pointer_to(thread_area(own->slot) + THREAD_SCRATCH_AT);

	int64_t mapped = own_syscall(
		__NR_mmap, REGION_BASE + BIG_SCRATCH_AT + place * BIG_SCRATCH_STRIDE, size,
		PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

	if (is_error(mapped))
		return NULL;
	if (region_overlaps((uint64_t)mapped, size))
		mapped = host_call(HOST_LEAVE_REGION, (uint64_t)mapped, size, 0);
	own_syscall(__NR_madvise, mapped, size, MADV_DONTFORK);
	own->big_scratch = (uint64_t)mapped;
	own->big_scratch_size = size;
	return pointer_to(own->big_scratch);
}

static void release_scratch(struct recording_thread *own)
{
	if (own->big_scratch)
		own_syscall(__NR_munmap, own->big_scratch, own->big_scratch_size);
	own->big_scratch = 0;
}

/* Other threads may run meanwhile, so the kernel writes to scratch memory. */
static void make_blocking_call(struct runtime_thread *thread, struct syscall_call *call,
			       struct write_watch *watch)
{
	size_t size = syscall_scratch_size(call, &checked_memory);
	void *scratch = take_scratch(thread, size);
	uint64_t redirected[SYSCALL_ARGS];

	if (!scratch) {
		call->result = -ENOMEM;
		return;
	}
	if (size)
		syscall_redirect(call, &checked_memory, scratch, size, redirected);
	turn_lend(thread,
		  call->flags & SYSCALL_SLEEPS || (control.recording.hands_over &&
						   turn_is_wanted() && call_will_wait(call)));
	call->result = pass_gate(thread, call->number, size ? redirected : call->args, watch);
	turn_take(thread);
	if (size)
		syscall_copy_back(call, &checked_memory, scratch);
	release_scratch(&thread->recording);
}

static void make_call(struct runtime_thread *thread, struct syscall_call *call,
		      struct write_watch *watch)
{
	if (call->flags & SYSCALL_UNKNOWN) {
		host_call(HOST_SNAPSHOT, false, call->number,
			  call->args[call->number != __NR_prctl]);
		call->result = gate(thread, call);
		host_call(HOST_SNAPSHOT, true, 0, 0);
	} else if (call->flags & SYSCALL_MAY_BLOCK && !watch->watched &&
		   watch->role != ROLE_MEMORY && turn_is_contended()) {
		make_blocking_call(thread, call, watch);
	} else {
		if (call->flags & SYSCALL_MAY_BLOCK)
			futex_guard_robust_locks(thread);
		call->result = pass_gate(thread, call->number, call->args, watch);
	}
}

static void log_range(void *seeded_thread, uint64_t address, uint64_t size, unsigned flags)
{
	if (seeded_thread && !(flags & RANGE_UNPROVEN))
		random_fill(seeded_thread, address, size);
	log_memory(address, size, flags);
}

static bool reads_random_bytes(struct runtime_thread *thread, const struct syscall_call *call)
{
	return control.recording.has_seed &&
	       (call->number == __NR_getrandom ||
		((call->number == __NR_read || call->number == __NR_readv) &&
		 descriptor_role(thread, call->args[0]) == ROLE_RANDOM));
}

static void log_call_path(struct runtime_thread *thread, const struct syscall_call *call,
			  uint64_t address)
{
	int64_t result = call->result;
	bool may_be_gone = call->flags & SYSCALL_MAY_BLOCK && turn_is_contended();
	bool was_read = result >= 0 || result == -ENOENT || result == -ENODATA;
	const char *path = log_path(address, was_read && !may_be_gone);

	if (path && result >= 0 && call->flags & SYSCALL_OPENS)
		descriptor_opened(thread, (int)result, path);
	output_note_path_call(thread, call);
}

int64_t call_by_table(struct runtime_thread *thread, struct syscall_call *call)
{
	const struct syscall_row *row = syscall_row(call->number);
	uint64_t written_fd = row->written_fd_arg ? call->args[row->written_fd_arg - 1] : 0;
	struct write_watch watch = { 0 };
	int refusal = row->written_fd_arg ? output_prepare(thread, call, written_fd, &watch) : 0;

	if (refusal)
		return -refusal;
	make_call(thread, call, &watch);
	if (syscall_may_overfill(call) &&
	    own_syscall(__NR_fcntl, call->args[0], F_GETFL) & O_DIRECT)
		call->flags |= SYSCALL_DIRECT_IO;
	syscall_outputs(call, &checked_memory, log_range,
			reads_random_bytes(thread, call) ? thread : NULL);
	if (row->path_arg)
		log_call_path(thread, call, call->args[row->path_arg - 1]);
	if (watch.role || watch.watched)
		output_log(thread, call, written_fd, &watch);
	return call->result;
}

uint64_t call_record(struct runtime_thread *thread)
{
	const uint64_t *gpr = thread->regs.gpr;
	struct syscall_call call;
	int64_t result;

	call.number = (uint32_t)gpr[GPR_RAX];
	call.args[0] = gpr[GPR_RDI];
	call.args[1] = gpr[GPR_RSI];
	call.args[2] = gpr[GPR_RDX];
	call.args[3] = gpr[GPR_R10];
	call.args[4] = gpr[GPR_R8];
	call.args[5] = gpr[GPR_R9];
	log_syscall(&thread->regs, &call);
	syscall_prepare(&call, &checked_memory);
	if (call.refusal) {
		if (!syscall_row(call.number))
			host_call(HOST_NOTICE, NOTICE_UNKNOWN_CALL, call.number, 0);
		result = -call.refusal;
	} else if (call.number < COUNT_OF(handlers) && handlers[call.number]) {
		result = handlers[call.number](thread, &call);
	} else {
		result = call_by_table(thread, &call);
	}
	log_value(RECORD_RESULT, (uint64_t)result);
	guest_finish_syscall(thread, result);
	return call.number;
}
