/* The processes that replay runs in: emptied of all but the runtime and confined, or forked. */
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
	ALLOW_IF(SYS_sched_yield),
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
	if (!tracee_prepare_self(HOST_SYSCALL, HOST_PASSWORD))
		execve("/proc/self/exe", words, words + 1);
	return 1;
}

/* Processes run at the same time, so each gets descriptors over a socket of its own. */
static bool make_sockets(const struct replayed *image, int sockets[2])
{
	return !socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, sockets) ||
	       failure_set(image->replay->failure, "cannot make a socket pair: %s",
			   strerror(errno));
}

/* A group of the replay's own lets it wait for them alone, and keeps the terminal's signals away.
 */
static void adopt(struct replayed *image, pid_t pid)
{
	struct replay *replay = image->replay;

	if (!replay->group_size++)
		replay->group = pid;
	image->tracee.tid = pid;
}

static bool run_to_exec(struct replayed *image, int go)
{
	struct replay *replay = image->replay;
	struct tracee *tracee = &image->tracee;
	const int error = tracee_seize(tracee);

	if (error || setpgid(tracee->tid, replay->group) || write(go, "", 1) != 1)
		return refusal_fail_to_seize(tracee->tid, error ? error : errno, replay->failure);

	struct stop stop = tracee_wait(tracee);

	while (stop.kind != STOP_EXEC && stop.kind != STOP_GONE)
		stop = tracee_run(tracee, 0);
	return stop.kind == STOP_EXEC ||
	       failure_set(
		       replay->failure,
		       "cannot start a process to replay in: it needs seccomp, and /proc mounted");
}

static bool start_process(struct replayed *image, int socket)
{
	struct failure *failure = image->replay->failure;
	AUTO_FREE char *stack = xmalloc(CHILD_STACK_SIZE);
	int go[2];

	if (!refusal_check_filter(failure))
		return false;
	if (pipe2(go, O_CLOEXEC))
		return failure_set(failure, "cannot make a pipe: %s", strerror(errno));

	AUTO_CLOSE int reading = go[0];
	AUTO_CLOSE int writing = go[1];
	struct child_plan plan = { reading, socket };
	pid_t pid = clone(run_child, stack + CHILD_STACK_SIZE, CLONE_VM | SIGCHLD, &plan);

	if (pid < 0)
		return failure_set(failure, "cannot start a process: %s", strerror(errno));
	adopt(image, pid);
	if (run_to_exec(image, writing))
		return true;
	tracee_kill(&image->tracee); /* while it still has its stack */
	return false;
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
		failure_set(image->replay->failure, "cannot confine the replayed process: %s",
			    strerror((int)-result));
}

bool sandbox_start(struct replayed *image)
{
	const struct replay *replay = image->replay;
	struct process_plan plan = {
		.runtime = { replay_runtime, (size_t)(replay_runtime_end - replay_runtime) },
		.control_size = REPLAY_CONTROL_SIZE,
		.cache = source_cache(image->source, replay_flavour(replay), replay->failure),
		.failure = replay->failure,
	};
	struct process *process = &image->process;
	struct user_regs_struct machine;
	int sockets[2];

	if (!plan.cache || !make_sockets(image, sockets))
		return false;

	AUTO_CLOSE int theirs = sockets[1];

	plan.socket = process->socket = sockets[0];
	if (!start_process(image, theirs) || !process_init(process, &image->tracee, &plan))
		return false;
	process->control->thread = process_map_thread(process, &image->tracee, 0).value;
	empty(image);
	confine(image);
	feeder_start(image);
	tracee_get_regs(&image->tracee, &machine);
	process_enter_runtime(process, &image->tracee, &machine, &(struct guest_regs){ 0 },
			      ENTRY_RESUME);
	return !failure_is_set(replay->failure);
}

bool sandbox_fork(struct replayed *image, struct replayed *original)
{
	struct failure *failure = image->replay->failure;
	int sockets[2];

	if (!make_sockets(image, sockets))
		return false;

	AUTO_CLOSE int theirs = sockets[1];
	const int64_t pid = process_syscall(&original->process, &original->tracee, SYS_clone,
					    (uint64_t[6]){ REPLAY_FORK_FLAGS });

	if (pid <= 0) {
		close(sockets[0]);
		return failure_set(failure, "cannot start a process: %s", strerror((int)-pid));
	}
	adopt(image, (pid_t)pid);
	tracee_wait(&image->tracee);
	process_init_fork(&image->process, &image->tracee, &original->process, failure);
	process_change_socket(&image->process, &image->tracee, (int[2]){ sockets[0], theirs });
	if (failure_is_set(failure))
		return false;
	feeder_start(image);
	image->main = original->main;
	image->python = original->python;
	shared_files_fork(image, original);
	moved_code_fork(image, original);
	return !failure_is_set(failure);
}
