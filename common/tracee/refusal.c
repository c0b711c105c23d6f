/* Where tracing is forbidden: finds out by what, and says what to change. */
#include "common/tracee/refusal.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	YAMA_ADMIN_ONLY = 2,
	YAMA_NO_ATTACH = 3,
	LINE_MAX_BYTES = 256,
};

#define ALLOW_DEBUGGING                                                                            \
	"In a container, add --cap-add=SYS_PTRACE or allow the call in its seccomp profile; in a " \
	"systemd unit, add it to SystemCallFilter"
#define ALLOW_FILTERS                                                                              \
	"Allow the call in the container's seccomp profile, or in the systemd unit's "             \
	"SystemCallFilter"

/* With its other arguments zero, each does nothing, and the kernel's own answer is known. */
static const struct probe {
	const char *name;
	long number, first_argument;
	int usual_error;
	const char *remedy;
} probes[] = {
	{ "ptrace", SYS_ptrace, PTRACE_SEIZE, ESRCH, ALLOW_DEBUGGING },
	{ "process_vm_readv", SYS_process_vm_readv, 0, 0, ALLOW_DEBUGGING },
	{ "process_vm_writev", SYS_process_vm_writev, 0, 0, ALLOW_DEBUGGING },
	{ "seccomp", SYS_seccomp, SECCOMP_SET_MODE_FILTER, EFAULT, ALLOW_FILTERS },
};

struct finding {
	const struct probe *refused; /* or NULL */
	int error;		     /* 0 if the call killed the process */
};

/* What follows `key` on the first line that starts with it, or "". The caller frees it. */
static char *read_field(const char *path, const char *key)
{
	FILE *file = fopen(path, "re");
	char line[LINE_MAX_BYTES], *value = NULL;

	while (file && !value && fgets(line, sizeof line, file)) {
		line[strcspn(line, "\n")] = '\0';
		if (!strncmp(line, key, strlen(key)))
			value = xstrdup(line + strlen(key));
	}
	if (file)
		fclose(file);
	return value ? value : xstrdup("");
}

static long read_number(const char *path, const char *key)
{
	AUTO_FREE char *text = read_field(path, key);

	return strtol(text, NULL, 10);
}

static long tracer_of(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/status", pid);

	return read_number(path, "TracerPid:");
}

static bool fail_traced(long tracer, struct failure *failure)
{

	AUTO_FREE char *path = xasprintf("/proc/%ld/comm", tracer);
	AUTO_FREE char *name = read_field(path, "");

	return failure_set(
		failure,
		"cannot trace: process %ld (%s) already traces calltrace and its children, and a "
		"process can have only one tracer. Run calltrace outside it",
		tracer, name);
}

static _Noreturn void run_probes(volatile struct finding *finding)
{
	prctl(PR_SET_DUMPABLE, 0); /* so that being killed leaves no core file */
	for (const struct probe *probe = probes; probe < probes + COUNT_OF(probes); probe++) {
		finding->refused = probe;
		if (syscall(probe->number, probe->first_argument, 0L, 0L, 0L, 0L, 0L) < 0 &&
		    errno != probe->usual_error) {
			finding->error = errno;
			_exit(EXIT_FAILURE);
		}
	}
	finding->refused = NULL;
	_exit(EXIT_SUCCESS);
}

/* In a child, as the filter may kill. It sends no SIGCHLD, which the user may be ignoring. */
static struct finding probe_filter(void)
{
	struct finding found = { 0 };
	struct finding *shared =
		mmap(NULL, sizeof found, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return found;

	pid_t child = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);

	if (!child)
		run_probes(shared);
	while (child > 0 && waitpid(child, NULL, __WALL) < 0 && errno == EINTR)
		continue;
	found = *shared;
	munmap(shared, sizeof found);
	return found;
}

bool refusal_check_filter(struct failure *failure)
{
	if (!prctl(PR_GET_SECCOMP))
		return true;

	struct finding found = probe_filter();

	if (!found.refused)
		return true;

	/* Another calltrace that records this one has a filter, and refuses ptrace itself. */
	if (found.refused->number == SYS_ptrace && tracer_of(getpid()))
		return fail_traced(tracer_of(getpid()), failure);
	return failure_set(
		failure, "cannot trace: a seccomp filter forbids the %s system call (%s). %s",
		found.refused->name, found.error ? strerror(found.error) : "it kills the caller",
		found.refused->remedy);
}

bool refusal_fail_to_seize(pid_t child, int error, struct failure *failure)
{
	long tracer = tracer_of(child);
	long scope = read_number("/proc/sys/kernel/yama/ptrace_scope", "");

	kill(child, SIGKILL);
	if (tracer)
		return fail_traced(tracer, failure);
	if (error == ENOSYS)
		return failure_set(
			failure,
			"cannot trace: this kernel or emulator has no ptrace. Run calltrace on "
			"x86-64 Linux itself, or in a full virtual machine");
	if (scope == YAMA_NO_ATTACH)
		return failure_set(
			failure,
			"cannot trace: kernel.yama.ptrace_scope is 3, which forbids ptrace until "
			"the next boot. Set it to 1 in /etc/sysctl.d, and reboot");
	if (scope == YAMA_ADMIN_ONLY)
		return failure_set(
			failure,
			"cannot trace: kernel.yama.ptrace_scope is 2, which keeps ptrace for users "
			"with CAP_SYS_PTRACE. Run: sudo sysctl kernel.yama.ptrace_scope=1");
	if (prctl(PR_GET_DUMPABLE) != 1)
		return failure_set(
			failure,
			"cannot trace: calltrace's own file is set-user-ID, set-group-ID or "
			"unreadable. Give it mode 755");
	return failure_set(
		failure,
		"cannot trace: ptrace failed (%s), probably by a security policy. Allow it in "
		"the AppArmor profile, or turn off SELinux's deny_ptrace; in a container, add "
		"--cap-add=SYS_PTRACE",
		strerror(error));
}
