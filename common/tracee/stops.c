/* Attaching to tracees, waiting for them and resuming them. */
#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/macros.h"
#include "common/runtime/layout.h"
#include "common/tracee/tracee.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SYSCALL_STOP_SIGNAL = SIGTRAP | 0x80
};

/* Stops that came while we were waiting for another tracee. */
static _Thread_local VEC(struct stop) postponed;

int tracee_seize(struct tracee *tracee, pid_t pid)
{
	const long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACESECCOMP |
			     PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
			     PTRACE_O_TRACEVFORK;

	*tracee = (struct tracee){ .tid = pid };
	return ptrace(PTRACE_SEIZE, pid, 0, options) ? errno : 0;
}

int tracee_prepare_self(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, HOST_SYSCALL, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { COUNT_OF(filter), filter };
	const unsigned flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW; /* else some kernels slow it down */

	if (!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program))
		return 0;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program))
		return errno;
	return 0;
}

static struct stop decode_status(pid_t tid, int status)
{
	struct stop stop = { tid, STOP_GONE, WSTOPSIG(status), status };

	if (!WIFSTOPPED(status))
		return stop;
	switch (status >> 16) {
	case PTRACE_EVENT_SECCOMP:
		stop.kind = STOP_HOST;
		break;
	case PTRACE_EVENT_EXEC:
		stop.kind = STOP_EXEC;
		break;
	case PTRACE_EVENT_STOP:
		stop.kind = stop.signal == SIGTRAP ? STOP_TRAP : STOP_GROUP;
		break;
	case 0:
		stop.kind = stop.signal == SYSCALL_STOP_SIGNAL ? STOP_SYSCALL : STOP_SIGNAL;
		break;
	default:
		stop.kind = STOP_SPAWN;
	}
	return stop;
}

static int wait_for_kernel(struct stop *stop)
{
	int status;
	pid_t tid = waitpid(-1, &status, __WALL | __WNOTHREAD);

	if (tid < 0)
		return errno;
	*stop = decode_status(tid, status);
	return 0;
}

static struct stop take_postponed(struct stop *which)
{
	struct stop stop = *which;

	memmove(which, which + 1, (size_t)(vec_last(&postponed) - which) * sizeof *which);
	postponed.count--;
	return stop;
}

int tracee_wait_any(struct stop *stop)
{
	if (!postponed.count)
		return wait_for_kernel(stop);
	*stop = take_postponed(postponed.items);
	return 0;
}

/* The kernel reports a killed leader only after its other threads, so all must be waited for. */
struct stop tracee_wait(struct tracee *tracee)
{
	for (size_t seen = 0;; seen++) {
		struct stop stop;

		while (seen == postponed.count) {
			int error = wait_for_kernel(&stop);

			ENSURE(!error || error == EINTR);
			if (!error)
				vec_push(&postponed, stop);
		}
		stop = postponed.items[seen];
		if (stop.tid != tracee->tid)
			continue;
		if (stop.kind != STOP_GONE)
			return take_postponed(&postponed.items[seen]);
		tracee->dead = true;
		return stop;
	}
}

void tracee_kill(struct tracee *tracee)
{
	if (!tracee->dead)
		kill(tracee->tid, SIGKILL);
	while (tracee_wait(tracee).kind != STOP_GONE)
		continue;
	vec_each(stop, &postponed) {
		if (stop->tid == tracee->tid) {
			take_postponed(stop);
			break;
		}
	}
}

void tracee_interrupt(struct tracee *tracee)
{
	ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
}

void tracee_resume(struct tracee *tracee, int signal)
{
	if (tracee->owes_group_stop)
		tracee_interrupt(tracee);
	tracee->owes_group_stop = false;
	if (!tracee->dead)
		ptrace(PTRACE_CONT, tracee->tid, 0, signal);
}

void tracee_listen(struct tracee *tracee)
{
	ptrace(PTRACE_LISTEN, tracee->tid, 0, 0);
}

void tracee_detach(struct tracee *tracee)
{
	ptrace(PTRACE_DETACH, tracee->tid, 0, 0);
}

static struct stop run_with(struct tracee *tracee, enum __ptrace_request request, int signal)
{
	for (;;) {
		if (!tracee->dead)
			ptrace(request, tracee->tid, 0, signal);

		struct stop stop = tracee_wait(tracee);

		signal = stop.kind == STOP_SIGNAL ? stop.signal : 0;
		if (stop.kind == STOP_GROUP)
			tracee->owes_group_stop = true;
		else if (stop.kind != STOP_TRAP && signal != SIGSTOP)
			return stop;
	}
}

struct stop tracee_run(struct tracee *tracee, int signal)
{
	return run_with(tracee, PTRACE_CONT, signal);
}

struct stop tracee_finish_syscall(struct tracee *tracee)
{
	return run_with(tracee, PTRACE_SYSCALL, 0);
}

struct stop tracee_enter_handler(struct tracee *tracee, int signal)
{
	return run_with(tracee, PTRACE_SINGLESTEP, signal);
}
