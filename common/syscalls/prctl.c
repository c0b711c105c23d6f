/* The calls that set a process's own modes: prctl, arch_prctl and seccomp.
 *
 * An option with no row fails with EINVAL, as on a kernel that lacks it. Comparing memory would not
 * make it safe, since options can change how the program runs from then on. That covers shadow
 * stacks, address tagging, syscall user dispatch, mapping a vDSO, and denying executable memory. */
#include <asm/prctl.h>
#include <linux/errno.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "common/syscalls/families.h"
#include "common/syscalls/rules.h"

enum {
	TASK_NAME_BYTES = 16,
	/* Newer than the oldest headers that we build with. */
	OPTION_SCHED_CORE = 62,
	OPTION_GET_MDWE = 66,
	OPTION_SET_MEMORY_MERGE = 67,
	OPTION_GET_MEMORY_MERGE = 68,
	OPTION_TIMER_RESTORE_IDS = 77,
	OPTION_FUTEX_HASH = 78,
	OPTION_GET_AUXV = 0x41555856,
	OPTION_SET_VMA = 0x53564d41,
	OPTION_GET_XCOMP_SUPP = 0x1021,
	OPTION_GET_XCOMP_PERM = 0x1022,
	OPTION_REQ_XCOMP_PERM = 0x1023,
	OPTION_GET_XCOMP_GUEST_PERM = 0x1024,
};

static const struct command_row prctl_options[] = {
	COMMAND(PR_SET_NAME),
	COMMAND_OUT(PR_GET_NAME, BYTES(2, TASK_NAME_BYTES)),
	COMMAND(PR_SET_PDEATHSIG),
	COMMAND_OUT(PR_GET_PDEATHSIG, OBJECT(2, int)),
	COMMAND(PR_SET_DUMPABLE),
	COMMAND(PR_GET_DUMPABLE),
	COMMAND(PR_SET_KEEPCAPS),
	COMMAND(PR_GET_KEEPCAPS),
	COMMAND(PR_SET_TIMING),
	COMMAND(PR_GET_TIMING),
	COMMAND(PR_SET_SECCOMP),
	COMMAND(PR_GET_SECCOMP),
	COMMAND(PR_CAPBSET_READ),
	COMMAND(PR_CAPBSET_DROP),
	COMMAND(PR_CAP_AMBIENT),
	COMMAND_REFUSED(PR_SET_TSC, EINVAL),
	COMMAND_OUT(PR_GET_TSC, OBJECT(2, int)),
	COMMAND(PR_SET_SECUREBITS),
	COMMAND(PR_GET_SECUREBITS),
	COMMAND(PR_SET_TIMERSLACK),
	COMMAND(PR_GET_TIMERSLACK),
	COMMAND(PR_TASK_PERF_EVENTS_DISABLE),
	COMMAND(PR_TASK_PERF_EVENTS_ENABLE),
	COMMAND(PR_MCE_KILL),
	COMMAND(PR_MCE_KILL_GET),
	COMMAND_REFUSED(PR_SET_MM, EPERM),
	COMMAND(PR_SET_PTRACER),
	COMMAND(PR_SET_CHILD_SUBREAPER),
	COMMAND_OUT(PR_GET_CHILD_SUBREAPER, OBJECT(2, int)),
	COMMAND(PR_SET_NO_NEW_PRIVS),
	COMMAND(PR_GET_NO_NEW_PRIVS),
	COMMAND_OUT(PR_GET_TID_ADDRESS, OBJECT(2, uint64_t)),
	COMMAND(PR_SET_THP_DISABLE),
	COMMAND(PR_GET_THP_DISABLE),
	COMMAND(PR_SET_SPECULATION_CTRL),
	COMMAND(PR_GET_SPECULATION_CTRL),
	COMMAND(PR_SET_IO_FLUSHER),
	COMMAND(PR_GET_IO_FLUSHER),
	COMMAND_OUT(OPTION_SCHED_CORE, AT_MOST(5, sizeof(uint64_t), WHEN_SUCCESS)),
	COMMAND(OPTION_GET_MDWE),
	COMMAND(OPTION_SET_MEMORY_MERGE),
	COMMAND(OPTION_GET_MEMORY_MERGE),
	COMMAND(OPTION_TIMER_RESTORE_IDS),
	COMMAND(OPTION_FUTEX_HASH),
	COMMAND_OUT(OPTION_GET_AUXV, FILLED(2, 3, 1, 0)),
	COMMAND(OPTION_SET_VMA),
};

void syscall_prepare_prctl(struct syscall_call *call, const struct syscall_memory *memory)
{
	if (!syscall_apply_command(call, memory, prctl_options, COUNT_OF(prctl_options),
				   (uint32_t)syscall_arg(call, 1)))
		call->refusal = EINVAL;
}

static const struct command_row arch_options[] = {
	COMMAND(ARCH_SET_FS),
	COMMAND(ARCH_SET_GS),
	COMMAND_OUT(ARCH_GET_FS, OBJECT(2, uint64_t)),
	COMMAND_OUT(ARCH_GET_GS, OBJECT(2, uint64_t)),
	COMMAND(ARCH_GET_CPUID),
	COMMAND_REFUSED(ARCH_SET_CPUID, ENODEV),
	COMMAND_OUT(OPTION_GET_XCOMP_SUPP, OBJECT(2, uint64_t)),
	COMMAND_OUT(OPTION_GET_XCOMP_PERM, OBJECT(2, uint64_t)),
	COMMAND_OUT(OPTION_GET_XCOMP_GUEST_PERM, OBJECT(2, uint64_t)),
	COMMAND_REFUSED(OPTION_REQ_XCOMP_PERM, EOPNOTSUPP),
};

void syscall_prepare_arch_prctl(struct syscall_call *call, const struct syscall_memory *memory)
{
	if (!syscall_apply_command(call, memory, arch_options, COUNT_OF(arch_options),
				   (uint32_t)syscall_arg(call, 1)))
		call->refusal = EINVAL;
}

static const struct command_row seccomp_operations[] = {
	COMMAND(SECCOMP_SET_MODE_STRICT),
	COMMAND(SECCOMP_SET_MODE_FILTER),
	COMMAND(SECCOMP_GET_ACTION_AVAIL),
	COMMAND_OUT(SECCOMP_GET_NOTIF_SIZES, OBJECT(3, struct seccomp_notif_sizes)),
};

void syscall_prepare_seccomp(struct syscall_call *call, const struct syscall_memory *memory)
{
	if (!syscall_apply_command(call, memory, seccomp_operations, COUNT_OF(seccomp_operations),
				   (uint32_t)syscall_arg(call, 1)))
		call->refusal = EINVAL;
}
