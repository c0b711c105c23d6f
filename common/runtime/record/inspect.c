/* ptrace. A thread has one tracer, so the program cannot really use it. But a task may inspect
 * threads whose memory it shares, as LeakSanitizer does: keeping the turn holds them still. */
#include "common/runtime/record/record.h"

#include <elf.h>
#include <errno.h>
#include <linux/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

enum {
	STATUS_STOPPED = 0x137f /* by SIGSTOP */
};

static const struct runtime_thread *find_sibling(const struct runtime_thread *self, uint64_t tid)
{
	for (uint32_t slot = 0; slot < THREADS_MAX; slot++) {
		const struct runtime_thread *other =
			pointer_to(thread_area(slot) + THREAD_STACK_SIZE);

		if (control.recording.slots_used[slot] && other != self &&
		    other->recording.tid == (int32_t)tid)
			return other;
	}
	return NULL;
}

static int64_t store_registers(const struct guest_regs *regs, uint64_t address, uint64_t size)
{
	const uint64_t *gpr = regs->gpr;
	const struct user_regs_struct machine = {
		.r15 = gpr[GPR_R15],
		.r14 = gpr[GPR_R14],
		.r13 = gpr[GPR_R13],
		.r12 = gpr[GPR_R12],
		.rbp = gpr[GPR_RBP],
		.rbx = gpr[GPR_RBX],
		.r11 = gpr[GPR_R11],
		.r10 = gpr[GPR_R10],
		.r9 = gpr[GPR_R9],
		.r8 = gpr[GPR_R8],
		.rax = gpr[GPR_RAX],
		.rcx = gpr[GPR_RCX],
		.rdx = gpr[GPR_RDX],
		.rsi = gpr[GPR_RSI],
		.rdi = gpr[GPR_RDI],
		.rsp = gpr[GPR_RSP],
		.rip = regs->pc,
		.eflags = regs->flags,
	};

	return log_store(address, &machine, MIN(size, sizeof machine)) ? 0 : -EFAULT;
}

static int64_t store_register_set(const struct guest_regs *regs, uint64_t set, uint64_t buffer_at)
{
	struct iovec buffer;

	if (set != NT_PRSTATUS)
		return -EINVAL;
	if (!access_read(buffer_at, &buffer, sizeof buffer))
		return -EFAULT;
	buffer.iov_len = MIN(buffer.iov_len, sizeof(struct user_regs_struct));
	log_store(buffer_at, &buffer, sizeof buffer);
	return store_registers(regs, (uint64_t)buffer.iov_base, buffer.iov_len);
}

int64_t call_ptrace(struct runtime_thread *thread, struct syscall_call *call)
{
	const uint64_t *args = call->args;
	const struct runtime_thread *other = find_sibling(thread, args[1]);

	if (other && args[0] == PTRACE_ATTACH) {
		control.recording.inspector = thread->recording.serial;
		control.recording.inspected++;
		return 0;
	}
	if (other && control.recording.inspector) {
		if (args[0] == PTRACE_GETREGS)
			return store_registers(&other->regs, args[3],
					       sizeof(struct user_regs_struct));
		if (args[0] == PTRACE_GETREGSET)
			return store_register_set(&other->regs, args[2], args[3]);
		if (args[0] == PTRACE_DETACH) {
			if (!--control.recording.inspected)
				control.recording.inspector = 0;
			return 0;
		}
	}
	host_call(HOST_NOTICE, NOTICE_PTRACE, 0, 0);
	return -EPERM;
}

int64_t call_wait4(struct runtime_thread *thread, struct syscall_call *call)
{
	const int status = STATUS_STOPPED;

	if (!control.recording.inspector || !find_sibling(thread, call->args[0]))
		return call_by_table(thread, call);
	if (call->args[1] && !log_store(call->args[1], &status, sizeof status))
		return -EFAULT;
	return (int32_t)call->args[0];
}
