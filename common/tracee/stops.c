/* Attaching to tracees, waiting for them and resuming them. */
#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/macros.h"
#include "common/tracee/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SYSCALL_STOP_SIGNAL = SIGTRAP | 0x80,
	ANY_CHILD = -1,
	OPTIONS = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACESECCOMP |
		  PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
		  PTRACE_O_TRACEVFORK,
};

int tracee_seize(const struct tracee *tracee)
{
	return ptrace(PTRACE_SEIZE, tracee->tid, 0, (long)OPTIONS) ? errno : 0;
}

void tracee_stop_at_exit(const struct tracee *tracee)
{
	ptrace(PTRACE_SETOPTIONS, tracee->tid, 0, (long)(OPTIONS | PTRACE_O_TRACEEXIT));
}

bool tracee_is_exiting(struct tracee *tracee)
{
	siginfo_t info;

	tracee_get_siginfo(tracee, &info);
	return info.si_code >> 8 == PTRACE_EVENT_EXIT;
}

bool tracee_has_sibling(const struct tracee *tracee, pid_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d", tracee->tid, tid);

	return !access(path, F_OK);
}

int tracee_prepare_self(uint32_t number, uint64_t password)
{
	const uint32_t password_at = offsetof(struct seccomp_data, args[5]);
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 5),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, password_at),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)password, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, password_at + sizeof(uint32_t)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(password >> 32), 0, 1),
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
	case PTRACE_EVENT_EXIT:
		stop.kind = STOP_EXITING;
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

static int wait_for_kernel(pid_t whom, struct stop *stop)
{
	int status;
	pid_t tid = waitpid(whom, &status, __WALL | __WNOTHREAD);

	if (tid < 0)
		return errno;
	*stop = decode_status(tid, status);
	return 0;
}

static struct stop wait_through_signals(pid_t whom)
{
	struct stop stop;
	int error;

	while ((error = wait_for_kernel(whom, &stop)) == EINTR)
		continue;
	ENSURE(!error);
	return stop;
}

static struct stop take_postponed(struct tracee_family *family, size_t at)
{
	struct stop *which = &family->postponed.items[at], stop = *which;

	memmove(which, which + 1, (--family->postponed.count - at) * sizeof *which);
	return stop;
}

int tracee_wait_any(struct tracee_family *family, struct stop *stop)
{
	if (!family->postponed.count)
		return wait_for_kernel(ANY_CHILD, stop);
	*stop = take_postponed(family, 0);
	return 0;
}

int tracee_wait_in_group(pid_t group, struct stop *stop)
{
	return wait_for_kernel(-group, stop);
}

bool tracee_any_has_stopped(const struct tracee *tracee)
{
	siginfo_t info = { 0 };

	return (tracee->family && tracee->family->postponed.count) ||
	       waitid(P_ALL, 0, &info,
		      WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) ||
	       info.si_pid;
}

void tracee_note_stop(struct tracee *tracee, const struct stop *stop)
{
	if (stop->kind == STOP_GONE)
		tracee->dead = tracee->reaped = true;
}

/* A death stays among the postponed stops, for tracee_wait_any to report too. */
static struct stop wait_in_family(struct tracee *tracee)
{
	struct tracee_family *family = tracee->family;

	for (size_t seen = 0;; seen++) {
		if (seen == family->postponed.count)
			vec_push(&family->postponed, wait_through_signals(ANY_CHILD));
		const struct stop stop = family->postponed.items[seen];

		if (stop.kind == STOP_EXITING && tracee_has_sibling(tracee, stop.tid)) {
			ptrace(PTRACE_CONT, take_postponed(family, seen--).tid, 0, 0);
			continue;
		}
		if (stop.tid != tracee->tid)
			continue;
		if (stop.kind != STOP_GONE)
			return take_postponed(family, seen);
		tracee->dead = true;
		return stop;
	}
}

struct stop tracee_wait(struct tracee *tracee)
{
	if (tracee->family)
		return wait_in_family(tracee);
	if (tracee->reaped)
		return (struct stop){ .tid = tracee->tid, .kind = STOP_GONE };
	const struct stop stop = wait_through_signals(tracee->tid);

	tracee_note_stop(tracee, &stop);
	return stop;
}

void tracee_kill(struct tracee *tracee)
{
	if (!tracee->reaped)
		kill(tracee->tid, SIGKILL);
	while (tracee_wait(tracee).kind != STOP_GONE)
		continue;
}

void tracee_interrupt(struct tracee *tracee)
{
	ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
}

void tracee_resume(struct tracee *tracee, int signal)
{
	if (tracee->owes_group_stop)
		tracee_interrupt(tracee);
	tracee->owes_group_stop = tracee->can_make_calls = false;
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
