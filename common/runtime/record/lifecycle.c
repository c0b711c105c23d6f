/* Calls that start and end threads and programs, and the return from a signal handler. */
#include "common/runtime/record/record.h"

#include <asm/signal.h>
#include <errno.h>
#include <linux/sched.h>
#include <sys/mman.h>

/* Reads the request, and takes out the flag that would hide the child from the supervisor.
 * Returns 0 or a negative errno. */
static int read_request(struct syscall_call *call, struct spawn_request *request,
			struct clone_args *copy)
{
	uint64_t *args = call->args;

	*request = (struct spawn_request){ 0 };
	if (call->number == __NR_vfork) {
		request->flags = CLONE_VM | CLONE_VFORK;
	} else if (call->number == __NR_clone) {
		args[0] &= ~(uint64_t)CLONE_UNTRACED;
		*request = (struct spawn_request){ (uint32_t)args[0], args[1], args[2],
						   args[3],	      args[2], 0 };
	} else if (call->number == __NR_clone3) {
		if (args[1] < CLONE_ARGS_SIZE_VER0)
			return -EINVAL;
		args[1] = MIN(args[1], sizeof *copy);
		if (!access_read(args[0], copy, args[1]))
			return -EFAULT;
		copy->flags &= ~(uint64_t)CLONE_UNTRACED;
		args[0] = (uint64_t)copy;
		*request = (struct spawn_request){ copy->flags,	     copy->stack + copy->stack_size,
						   copy->parent_tid, copy->child_tid,
						   copy->pidfd,	     0 };
	}
	return 0;
}

/* The supervisor marks the slot as used once the child exists, and frees it when it is gone. */
static struct runtime_thread *make_thread(struct runtime_thread *parent,
					  struct spawn_request *request)
{
	uint32_t slot = 0;

	while (slot < THREADS_MAX && control.recording.slots_used[slot])
		slot++;
	if (slot == THREADS_MAX)
		return NULL;

	const int fixed = control.recording.region_is_plugged ? MAP_FIXED : MAP_FIXED_NOREPLACE;
	int64_t mapped =
		own_syscall(__NR_mmap, thread_area(slot), THREAD_AREA_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | fixed, -1);

	if (is_error(mapped) && mapped != -EEXIST)
		return NULL;

	struct runtime_thread *child = pointer_to(thread_area(slot) + THREAD_STACK_SIZE);

	memcpy(child, parent, sizeof *child);
	child->signal_pending = 0;
	child->recording.muffling.until = 0;
	child->recording.slot = request->slot = slot;
	if (!(request->flags & CLONE_FILES)) {
		memcpy(&child->recording.roles, descriptor_roles(parent),
		       sizeof child->recording.roles);
		child->recording.has_own_roles = true;
	}
	return child;
}

static void prepare_child(struct runtime_thread *child, const struct spawn_request *request,
			  uint64_t random, uint64_t chaos_random)
{
	if (request->stack)
		child->regs.gpr[GPR_RSP] = request->stack;
	child->recording.clear_tid_at =
		request->flags & CLONE_CHILD_CLEARTID ? request->child_tid_at : 0;
	child->recording.robust_list = 0;
	child->recording.random = random;
	child->recording.chaos_random = chaos_random;
}

/* The supervisor logs the child, and the ids that the kernel stores, when the child appears. */
int64_t call_spawn(struct runtime_thread *thread, struct syscall_call *call)
{
	struct spawn_request request;
	struct clone_args copy = { 0 };
	struct runtime_thread *child = NULL;
	int error = read_request(call, &request, &copy);

	if (error)
		return error;
	if (!(request.flags & CLONE_VM))
		turn_hold_memory(thread);
	park(thread, PARKED_IN_CALL); /* the child starts out with this too */
	if (request.flags & CLONE_VM && !(child = make_thread(thread, &request)))
		return -EAGAIN;

	/* Time that it had to itself must not decide whether its first child runs before it goes
	 * on. */
	if (!turn_is_contended())
		turn_start_quantum(thread);

	uint64_t state = thread->recording.random, random = random_next(&state);
	uint64_t chaos_random = random_next(&thread->recording.chaos_random);

	if (child)
		prepare_child(child, &request, random, chaos_random);
	control.recording.spawn = request;
	if (!(request.flags & CLONE_THREAD) && control.recording.chaos)
		global.has_forked = true;

	int64_t result = gate_pass(thread, call->number, call->args, child);

	if (!result) {
		control.recording.timed_waits = 0;
		clocks_forget_pages();
		prepare_child(thread, &request, random, chaos_random);
		thread->recording.tid = (int32_t)own_syscall(__NR_gettid);
	} else if (result > 0) {
		thread->recording.random = state;
	}
	turn_take(thread);
	turn_end_hold();
	if (result < 0 && request.flags & CLONE_PIDFD) /* it is stored before the last checks */
		log_memory(request.pidfd_at, sizeof(int), RANGE_UNPROVEN);
	return result;
}

/* The turn is kept, so the threads that exec kills are all at known points. */
int64_t call_exec(struct runtime_thread *thread, struct syscall_call *call)
{
	turn_hold_memory(thread);
	sharing_report_writes(0, UINT64_MAX);
	memcpy(&control.recording.exec_roles, descriptor_roles(thread),
	       sizeof(struct descriptor_roles));
	control.recording.exec_random = thread->recording.random;
	log_path(call->args[call->number == __NR_execveat], false);

	const int64_t error = gate(thread, call);

	turn_end_hold();
	return error;
}

int64_t call_exit(struct runtime_thread *thread, struct syscall_call *call)
{
	const uint64_t all = UINT64_MAX;
	const uint64_t block_all[SYSCALL_ARGS] = { SIG_BLOCK, (uint64_t)&all, 0, sizeof all };

	/* From here on, a signal for the process has to go to another thread. */
	if (gate_pass(thread, __NR_rt_sigprocmask, block_all, NULL) == RESTART_ALWAYS)
		return RESTART_ALWAYS;
	turn_share(thread);
	futex_release_at_exit(thread);
	if (control.recording.thread_count == 1)
		sharing_report_writes(0, UINT64_MAX);
	log_value(RECORD_THREAD_END, 0);
	control.recording.last_thread = 0;
	thread->recording.parked = PARKED_FOR_GOOD;
	if (control.recording.inspector == thread->recording.serial)
		control.recording.inspector = 0;
	turn_release();
	return own_syscall(__NR_exit, call->args[0]);
}

int64_t call_exit_group(struct runtime_thread *thread, struct syscall_call *call)
{
	sharing_report_writes(0, UINT64_MAX);
	return call_by_table(thread, call);
}

int64_t call_set_tid_address(struct runtime_thread *thread, struct syscall_call *call)
{
	int64_t result = gate(thread, call);

	if (result > 0)
		thread->recording.clear_tid_at = call->args[0];
	return result;
}

int64_t call_set_robust_list(struct runtime_thread *thread, struct syscall_call *call)
{
	int64_t result = gate(thread, call);

	if (!result)
		thread->recording.robust_list = call->args[0];
	return result;
}

int64_t call_signal_return(struct runtime_thread *thread, struct syscall_call *call)
{
	(void)thread, (void)call;
	host_call(HOST_SIGNAL_RETURN, 0, 0, 0);
	return RESTART_ALWAYS;
}

int64_t call_sched_yield(struct runtime_thread *thread, struct syscall_call *call)
{
	thread->recording.quantum = 0;
	return gate(thread, call);
}
