/* Making a tracee run the supervisor's calls: how the runtime and shared memory get in. */
#include "common/process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SERVICE_STACK_TOP (REGION_BASE + SERVICE_STACK_TOP_AT)

enum {
	SERVICE_DATA_SIZE = 64, /* above the service stack */
};

/*   mov rax, r12
 *   syscall
 *   mov r12, rax
 *   mov eax, HOST_SYSCALL
 *   syscall */
static const uint8_t first_call[] = { 0x4c,
				      0x89,
				      0xe0,
				      0x0f,
				      0x05,
				      0x49,
				      0x89,
				      0xc4,
				      0xb8,
				      HOST_SYSCALL & 0xff,
				      HOST_SYSCALL >> 8 & 0xff,
				      HOST_SYSCALL >> 16,
				      0,
				      0x0f,
				      0x05 };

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

/* Runs code that takes `what` in r12 and leaves its result there. */
static int64_t inject(const struct process *process, struct tracee *tracee, uint64_t code,
		      uint64_t what, const uint64_t args[6])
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

static void expect_mapped(const struct process *process, const struct tracee *tracee,
			  int64_t result, uint64_t address)
{
	if ((uint64_t)result != address && !tracee->dead)
		failure_set(process->failure,
			    "cannot map calltrace's memory at %#lx in process %d: %s", address,
			    tracee->tid, strerror(result < 0 ? (int)-result : EEXIST));
}

static void load_runtime(const struct process *process, struct tracee *tracee,
			 struct runtime_binary runtime)
{
	const uint64_t args[6] = { REGION_BASE, PRIVATE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, UINT64_MAX };
	struct user_regs_struct regs;
	uint8_t saved[sizeof first_call];

	tracee_get_regs(tracee, &regs);

	guest_addr code = GUEST(ALIGN_DOWN(regs.rip, PAGE_BYTES));

	if (tracee_peek(tracee, code, saved, sizeof saved) != sizeof saved ||
	    !tracee_write_forced(tracee, code, first_call, sizeof first_call)) {
		tracee_get_regs(tracee, &regs);
		if (!tracee->dead)
			failure_set(
				process->failure,
				"cannot reach the memory of process %d: is its program unreadable?",
				tracee->tid);
		return;
	}
	expect_mapped(process, tracee, inject(process, tracee, code.value, SYS_mmap, args),
		      REGION_BASE);
	inject(process, tracee, code.value, SYS_madvise,
	       (uint64_t[6]){ REGION_BASE, PRIVATE_SIZE, MADV_HUGEPAGE });
	tracee_write_forced(tracee, code, saved, sizeof saved);
	tracee_write(tracee, GUEST(REGION_BASE), runtime.bytes, runtime.size);
}

void process_send_descriptor(int socket, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof fd)];
	} rights = { .header = { CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec part = { "", 1 };
	const struct msghdr message = { .msg_iov = &part,
					.msg_iovlen = 1,
					.msg_control = &rights,
					.msg_controllen = sizeof rights };

	memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
	sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void process_change_socket(struct process *process, struct tracee *tracee, const int ends[2])
{
	process_send_descriptor(process->socket, ends[1]);

	int64_t result = inject(process, tracee, process->symbols->call,
				process->symbols->change_socket, (uint64_t[6]){ 0 });

	if (result < 0)
		failure_set(process->failure, "cannot give process %d a socket: %s", tracee->tid,
			    strerror((int)-result));
	process->socket = ends[0];
}

static int64_t attach_by_path(const struct process *process, struct tracee *tracee, int fd,
			      uint64_t args[6])
{
	char path[SERVICE_DATA_SIZE];

	snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), fd);
	args[0] = SERVICE_STACK_TOP - SERVICE_DATA_SIZE;
	tracee_write(tracee, GUEST(args[0]), path, sizeof path);
	return inject(process, tracee, process->symbols->call, process->symbols->attach, args);
}

static int64_t attach_by_socket(const struct process *process, struct tracee *tracee, int fd,
				int ours, uint64_t args[6])
{
	process_send_descriptor(ours, fd);
	args[0] = 0;
	return inject(process, tracee, process->symbols->call, process->symbols->attach, args);
}

/* For a process that has changed its user or its root, and so cannot open our files. */
static int64_t attach_by_new_socket(const struct process *process, struct tracee *tracee, int fd,
				    uint64_t args[6])
{
	const guest_addr ends_at = GUEST(SERVICE_STACK_TOP - SERVICE_DATA_SIZE);
	int64_t result = process_syscall(process, tracee, SYS_socketpair,
					 (uint64_t[6]){ AF_UNIX, SOCK_DGRAM, 0, ends_at.value });
	int ends[2];

	if (result < 0)
		return result;
	tracee_read(tracee, ends_at, ends, sizeof ends);

	AUTO_CLOSE int handle = (int)syscall(SYS_pidfd_open, tracee->tid, 0);
	AUTO_CLOSE int ours = (int)syscall(SYS_pidfd_getfd, handle, ends[0], 0);

	args[1] = (uint64_t)ends[1];
	result = ours < 0 ? -errno : attach_by_socket(process, tracee, fd, ours, args);
	for (size_t i = 0; i < COUNT_OF(ends); i++)
		process_syscall(process, tracee, SYS_close, (uint64_t[6]){ (uint64_t)ends[i] });
	return result;
}

void process_map_shared(const struct process *process, struct tracee *tracee, int fd,
			const struct mapping *where)
{
	uint64_t args[6] = { 0,
			     0,
			     where->start,
			     where->end - where->start,
			     (uint64_t)where->protection,
			     where->offset };
	int64_t result = process->socket >= 0
				 ? attach_by_socket(process, tracee, fd, process->socket, args)
				 : attach_by_path(process, tracee, fd, args);

	if (result < 0 && process->socket < 0)
		result = attach_by_new_socket(process, tracee, fd, args);
	expect_mapped(process, tracee, result, where->start);
}

void process_attach(struct process *process, struct tracee *tracee,
		    const struct shared_memory *memory, uint64_t at, int protection)
{
	const struct mapping where = { .start = REGION_BASE + at,
				       .end = REGION_BASE + at + memory->size,
				       .protection = protection };
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", memory->fd);

	/* So that mprotect cannot make it writable. */
	AUTO_CLOSE int read_only = protection & PROT_WRITE ? -1 : open(path, O_RDONLY | O_CLOEXEC);

	process_map_shared(process, tracee, read_only < 0 ? memory->fd : read_only, &where);
}

static bool make_control(struct process *process, struct tracee *tracee, size_t size)
{
	if (!shared_memory_init(&process->memory, size, process->failure))
		return false;
	process->control = (struct control *)process->memory.view;
	process_attach(process, tracee, &process->memory, CONTROL_AT, PROT_READ | PROT_WRITE);
	shared_memory_seal(&process->memory);
	return true;
}

bool process_init(struct process *process, struct tracee *tracee, const struct process_plan *plan)
{
	*process = (struct process){
		.symbols = (const void *)(plan->runtime.bytes + RUNTIME_SYMBOLS_AT),
		.socket = plan->socket,
		.failure = plan->failure,
	};
	load_runtime(process, tracee, plan->runtime);
	if (!make_control(process, tracee, plan->control_size))
		return false;
	process_attach(process, tracee, &plan->cache->memory, CACHE_AT, PROT_READ | PROT_EXEC);
	space_init(&process->space, plan->cache, process->control, plan->failure);
	return !failure_is_set(plan->failure);
}

bool process_init_fork(struct process *process, struct tracee *tracee, const struct process *parent,
		       struct failure *failure)
{
	*process = (struct process){ .symbols = parent->symbols,
				     .socket = parent->socket,
				     .failure = failure };
	if (!make_control(process, tracee, parent->memory.size))
		return false;
	memcpy(process->control, parent->control, offsetof(struct control, windows));
	space_init_copy(&process->space, &parent->space, process->control, failure);
	return !failure_is_set(failure);
}

void process_deinit(struct process *process)
{
	if (process->control)
		space_deinit(&process->space);
	shared_memory_deinit(&process->memory);
}

guest_addr process_map_thread(const struct process *process, struct tracee *tracee, uint32_t slot)
{
	const uint64_t args[6] = { thread_area(slot), THREAD_AREA_SIZE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, UINT64_MAX };

	expect_mapped(process, tracee, process_syscall(process, tracee, SYS_mmap, args), args[0]);
	return GUEST(thread_area(slot) + THREAD_STACK_SIZE);
}
