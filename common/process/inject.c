/* Makes a stopped tracee run the supervisor's calls. */
#include "common/process/inject.h"

#include <errno.h>
#include <string.h>

/* A signal that arrives meanwhile is blocked, which makes the kernel queue it again. */
static void run_until_host_stop(const struct process *process, struct tracee *tracee)
{
	struct stop stop = tracee_run(tracee, 0);
	uint64_t mask = 0;
	bool masked = false;

	while (stop.kind != STOP_HOST && stop.kind != STOP_GONE) {
		int signal = stop.kind == STOP_SIGNAL ? stop.signal : 0;
		siginfo_t info;

		if (signal) {
			tracee_get_siginfo(tracee, &info);
			if (siginfo_is_fault(&info)) {
				failure_set(process->failure, "the traced process crashed while "
							      "calltrace was setting it up");
				return;
			}
			mask = masked ? mask : tracee_get_sigmask(tracee);
			masked = true;
			tracee_set_sigmask(tracee, UINT64_MAX);
		}
		stop = tracee_run(tracee, signal);
	}
	if (masked)
		tracee_set_sigmask(tracee, mask);
}

int64_t inject(const struct process *process, struct tracee *tracee, uint64_t code, uint64_t what,
	       const uint64_t args[6])
{
	struct user_regs_struct saved, regs;

	if (failure_is_set(process->failure))
		return -ESRCH;
	tracee_get_regs(tracee, &saved);
	saved.orig_rax = UINT64_MAX;
	regs = saved;
	regs.rip = code;
	regs.rsp = SERVICE_STACK_TOP - SERVICE_DATA_SIZE;
	regs.eflags &= ~(uint64_t)UNUSUAL_FLAGS;
	regs.r12 = what;
	regs.rdi = args[0];
	regs.rsi = args[1];
	regs.rdx = args[2];
	regs.rcx = regs.r10 = args[3];
	regs.r8 = args[4];
	regs.r9 = args[5];
	tracee_set_regs(tracee, &regs);
	run_until_host_stop(process, tracee);
	tracee_get_regs(tracee, &regs);
	tracee_set_regs(tracee, &saved);
	return tracee->dead ? -ESRCH : (int64_t)regs.r12;
}

int64_t process_syscall(const struct process *process, struct tracee *tracee, uint64_t number,
			const uint64_t args[6])
{
	return inject(process, tracee, process->symbols->make_syscall, number, args);
}

void inject_expect_mapped(const struct process *process, const struct tracee *tracee,
			  int64_t result, uint64_t address)
{
	if ((uint64_t)result != address && !tracee->dead)
		failure_set(process->failure,
			    "cannot map calltrace's memory at %#lx in process %d: %s", address,
			    tracee->tid, strerror(result < 0 ? (int)-result : EEXIST));
}

int64_t inject_call(const struct process *process, struct tracee *tracee, uint64_t function,
		    const uint64_t args[6])
{
	return inject(process, tracee, process->symbols->call, function, args);
}
