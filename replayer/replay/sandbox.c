/* The processes that replay runs in: emptied of all but the runtime and confined, or forked. */
#include "common/base/diag.h"
#include "common/tracee/refusal.h"
#include "replayer/replay/session.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

extern const uint8_t replay_runtime[], replay_runtime_end[];

enum {
	CHILD_STACK_SIZE = 64 << 10,
	FALLBACK_DESCRIPTOR_LIMIT = 1024,
};

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define KILL BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)
#define ALLOW_IF(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), ALLOW

/* It can manage its memory and copy itself. Its one descriptor leads to the supervisor. */
static const struct sock_filter confinement[] = {
	LOAD(arch),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
	KILL,
	LOAD(nr),
	ALLOW_IF(HOST_SYSCALL),
	ALLOW_IF(SYS_mmap),
	ALLOW_IF(SYS_munmap),
	ALLOW_IF(SYS_mprotect),
	ALLOW_IF(SYS_mremap),
	ALLOW_IF(SYS_arch_prctl),
	ALLOW_IF(SYS_recvmsg),
	ALLOW_IF(SYS_close),
	ALLOW_IF(SYS_dup2),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 4),
	LOAD(args[2]),
	BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, MADV_POPULATE_WRITE, 1, 0),
	ALLOW,
	KILL,
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
	LOAD(args[0]),
	ALLOW_IF(REPLAY_FORK_FLAGS),
	KILL,
};

struct child_plan {
	int go, socket;
};

/* It shares our memory until exec, which saves copying the page tables of a large tree. */
static int run_child(void *argument)
{
	const struct child_plan *plan = argument;
	char *const words[] = { "calltrace-replay", NULL };
	char byte;

	if (read(plan->go, &byte, 1) != 1 || dup2(plan->socket, STDIN_FILENO) < 0 ||
	    fcntl(STDIN_FILENO, F_SETFD, 0))
		return 1;
	if (syscall(SYS_close_range, STDOUT_FILENO, UINT32_MAX, 0))
		for (int fd = STDOUT_FILENO; fd < FALLBACK_DESCRIPTOR_LIMIT; fd++)
			close(fd);
	setsid();
	if (!tracee_prepare_self())
		execve("/proc/self/exe", words, words + 1);
	return 1;
}

/* Processes run at the same time, so each gets descriptors over a socket of its own. */
static void make_sockets(int sockets[2])
{
	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, sockets))
		diag_fail("cannot make a socket pair: %s", strerror(errno));
}

static void start_process(struct replayed *image, int socket)
{
	AUTO_FREE char *stack = xmalloc(CHILD_STACK_SIZE);
	int go[2];

	refusal_check_filter();
	if (pipe2(go, O_CLOEXEC))
		diag_fail("cannot make a pipe: %s", strerror(errno));

	struct child_plan plan = { go[0], socket };
	pid_t pid = clone(run_child, stack + CHILD_STACK_SIZE, CLONE_VM | SIGCHLD, &plan);

	if (pid < 0)
		diag_fail("cannot start a process: %s", strerror(errno));

	int error = tracee_seize(&image->tracee, pid);

	if (error || write(go[1], "", 1) != 1)
		refusal_fail_to_seize(pid, error ? error : errno);

	struct stop stop = tracee_wait(&image->tracee);

	while (stop.kind != STOP_EXEC && stop.kind != STOP_GONE)
		stop = tracee_run(&image->tracee, 0);
	if (stop.kind == STOP_GONE)
		diag_fail(
			"cannot start a process to replay in: it needs seccomp, and /proc mounted");
	close(go[0]);
	close(go[1]);
}

static int64_t unmap(struct replayed *image, uint64_t start, uint64_t end)
{
	return process_syscall(&image->process, &image->tracee, SYS_munmap,
			       (uint64_t[6]){ start, end - start });
}

static void empty(struct replayed *image)
{
	struct mapping mapping;
	struct maps maps;

	if (!unmap(image, 0, REGION_BASE) &&
	    !unmap(image, REGION_BASE + REGION_SIZE, USER_SPACE_END))
		return;

	/* Some kernels seal the vDSO, and then refuse any range that holds it. */
	maps_init(&maps, &image->tracee);
	while (maps_next(&maps, &mapping))
		if (!mapping.hidden)
			unmap(image, mapping.start, mapping.end);
	maps_deinit(&maps);
}

static void confine(struct replayed *image)
{
	const uint64_t program_at = REGION_BASE + LOG_AT;
	const struct sock_fprog program = { COUNT_OF(confinement),
					    (struct sock_filter *)(program_at + sizeof program) };
	uint8_t *view = image->process.memory.view + (LOG_AT - CONTROL_AT);
	const uint64_t args[6] = { SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
				   program_at };

	memcpy(mempcpy(view, &program, sizeof program), confinement, sizeof confinement);

	int64_t result = process_syscall(&image->process, &image->tracee, SYS_seccomp, args);

	if (result)
		diag_fail("cannot confine the replayed process: %s", strerror((int)-result));
}

void blank_start(struct replayed *image)
{
	const struct replay *replay = image->replay;
	const struct runtime_binary runtime = { replay_runtime,
						(size_t)(replay_runtime_end - replay_runtime) };
	struct process *process = &image->process;
	struct user_regs_struct machine;
	int sockets[2];

	make_sockets(sockets);
	start_process(image, sockets[1]);
	close(sockets[1]);
	process_init(process, &image->tracee, runtime, REPLAY_CONTROL_SIZE, replay->cache,
		     sockets[0]);
	process->control->thread = process_map_thread(process, &image->tracee, 0).value;
	empty(image);
	confine(image);
	feeder_start(image);
	tracee_get_regs(&image->tracee, &machine);
	process_enter_runtime(process, &image->tracee, &machine, &(struct guest_regs){ 0 },
			      ENTRY_RESUME);
}

void blank_fork(struct replayed *image)
{
	struct replayed *parent = image->parent;
	int64_t pid = process_syscall(&parent->process, &parent->tracee, SYS_clone,
				      (uint64_t[6]){ REPLAY_FORK_FLAGS });
	int sockets[2];

	if (pid <= 0)
		diag_fail("cannot start a process: %s", strerror((int)-pid));
	image->tracee.tid = (pid_t)pid;
	tracee_wait(&image->tracee);
	process_init_fork(&image->process, &image->tracee, &parent->process);
	make_sockets(sockets);
	process_change_socket(&image->process, &image->tracee, sockets);
	close(sockets[1]);
	feeder_start(image);
}
