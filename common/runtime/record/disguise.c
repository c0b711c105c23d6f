/* Calls through which the program could notice the recorder, starve it or shut it out. */
#include "common/runtime/record/record.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/resource.h>
#include <linux/seccomp.h>

enum {
	PRCTL_GET_AUXV = 0x41555856
};

extern const struct runtime_symbols runtime_symbols;

static uint64_t shift_limit(uint64_t limit, int64_t shift)
{
	uint64_t shifted = limit + (uint64_t)shift;

	if (limit == RLIM64_INFINITY || (shift > 0 && shifted < limit))
		return RLIM64_INFINITY;
	return shift < 0 && shifted > limit ? limit : shifted;
}

static void shift_limits(struct rlimit64 *limits, int64_t shift)
{
	limits->rlim_cur = shift_limit(limits->rlim_cur, shift);
	limits->rlim_max = shift_limit(limits->rlim_max, shift);
}

/* The kernel's limit on the address space is the program's plus the size of our region. */
static int64_t limit_address_space(struct runtime_thread *thread, uint64_t pid, uint64_t new_at,
				   uint64_t old_at)
{
	const int64_t extra = (int64_t)control.recording.address_space_extra;
	struct rlimit64 new = { 0 }, old = { 0 };
	const uint64_t args[SYSCALL_ARGS] = { pid, RLIMIT_AS, new_at ? (uint64_t) & new : 0,
					      (uint64_t)&old };

	if (new_at && !access_read(new_at, &new, sizeof new))
		return -EFAULT;
	shift_limits(&new, extra);

	int64_t result = gate_pass(thread, __NR_prlimit64, args, NULL);

	shift_limits(&old, -extra);
	return !result && old_at && !log_store(old_at, &old, sizeof old) ? -EFAULT : result;
}

int64_t call_resource_limit(struct runtime_thread *thread, struct syscall_call *call)
{
	const uint64_t *args = call->args;
	bool has_pid = call->number == __NR_prlimit64;
	uint32_t resource = (uint32_t)args[has_pid];
	uint64_t new_at = has_pid ? args[2] : call->number == __NR_setrlimit ? args[1] : 0;
	uint64_t old_at = has_pid ? args[3] : call->number == __NR_getrlimit ? args[1] : 0;
	struct rlimit64 stack = { 0 };

	if (resource == RLIMIT_AS)
		return limit_address_space(thread, has_pid ? args[0] : 0, new_at, old_at);

	int64_t result = call_by_table(thread, call);

	if (!result && new_at && resource == RLIMIT_STACK &&
	    !own_syscall(__NR_getrlimit, RLIMIT_STACK, &stack))
		log_value(RECORD_STACK_LIMIT, stack.rlim_cur);
	return result;
}

/* Installs the program's filter behind a few instructions that let the runtime's calls through. */
static int64_t install_filter(struct runtime_thread *thread, struct syscall_call *call)
{
	const uint32_t pc_at = offsetof(struct seccomp_data, instruction_pointer);
	const uint32_t password_at = offsetof(struct seccomp_data, args[5]);
	const uint64_t own = runtime_symbols.own_return;
	const struct sock_filter prefix[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, password_at),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)HOST_PASSWORD, 0, 2),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, password_at + sizeof(uint32_t)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(HOST_PASSWORD >> 32), 4, 0),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, pc_at),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)own, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, pc_at + sizeof(uint32_t)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(own >> 32), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_LD | BPF_IMM, 0),
	};
	struct sock_filter *whole =
		pointer_to(thread_area(thread->recording.slot) + THREAD_SCRATCH_AT);
	struct sock_fprog program;

	if (!access_read(call->args[2], &program, sizeof program) || !program.len ||
	    program.len > BPF_MAXINSNS)
		return gate(thread, call);
	memcpy(whole, prefix, sizeof prefix);
	if (!access_read((uint64_t)program.filter, whole + COUNT_OF(prefix),
			 program.len * sizeof *whole))
		return -EFAULT;
	program = (struct sock_fprog){ (unsigned short)(program.len + COUNT_OF(prefix)), whole };
	call->args[2] = (uint64_t)&program;
	return gate(thread, call);
}

static int64_t refuse_strict_mode(void)
{
	host_call(HOST_NOTICE, NOTICE_STRICT_SECCOMP, 0, 0);
	return -EINVAL;
}

int64_t call_seccomp(struct runtime_thread *thread, struct syscall_call *call)
{
	if ((uint32_t)call->args[0] == SECCOMP_SET_MODE_FILTER)
		return install_filter(thread, call);
	if ((uint32_t)call->args[0] == SECCOMP_SET_MODE_STRICT && !call->args[1] && !call->args[2])
		return refuse_strict_mode();
	return call_by_table(thread, call);
}

int64_t call_prctl(struct runtime_thread *thread, struct syscall_call *call)
{
	int option = (int)call->args[0];
	uint64_t value = call->args[1];

	if (option == PR_SET_SECCOMP && value == SECCOMP_MODE_FILTER)
		return install_filter(thread, call);
	if (option == PR_SET_SECCOMP && value == SECCOMP_MODE_STRICT)
		return refuse_strict_mode();
	if (option == PRCTL_GET_AUXV) /* it would give the vDSO away */
		return -EINVAL;
	if (option == PR_GET_DUMPABLE && control.recording.undumpable)
		return 0;
	if (option == PR_SET_DUMPABLE && value <= 1) {
		control.recording.undumpable = !value;
		if (!value)
			return 0;
	}
	return call_by_table(thread, call);
}
