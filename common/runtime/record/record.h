/* The recording runtime's parts. Unless it says otherwise, a function needs the turn. */
#pragma once

#include "common/base/random.h"
#include "common/runtime/runtime.h"
#include "common/syscalls/syscalls.h"
#include "common/trace/clocks.h"

#pragma GCC visibility push(hidden)

extern struct global global;

/* Handles a call in its own way, logs its effects, and returns its result. */
typedef int64_t syscall_handler(struct runtime_thread *thread, struct syscall_call *call);

/* entry.S */

int64_t runtime_gate(struct runtime_thread *thread, uint64_t number, const uint64_t *args,
		     struct runtime_thread *child);

/* muffling.c */

int64_t muffling_pass_gate(struct runtime_thread *thread, uint64_t number, const uint64_t *args,
			   struct runtime_thread *child);
void muffling_end_if_due(struct runtime_thread *thread);

static inline bool is_muffled(const struct runtime_thread *thread)
{
	return UNLIKELY(__atomic_load_n(&thread->recording.muffling.until, __ATOMIC_RELAXED));
}

/* Makes one of the program's calls. It needs no turn. */
static inline int64_t gate_pass(struct runtime_thread *thread, uint64_t number,
				const uint64_t *args, struct runtime_thread *child)
{
	return (is_muffled(thread) ? muffling_pass_gate : runtime_gate)(thread, number, args,
									child);
}

/* Makes the call as it stands, keeping the turn. */
static inline int64_t gate(struct runtime_thread *thread, const struct syscall_call *call)
{
	return gate_pass(thread, call->number, call->args, NULL);
}

/* access.c: the program's memory, where a pointer may be bad. */

/* Each returns how many bytes from the start were within reach. */
uint64_t access_read_some(uint64_t address, void *to, uint64_t size);
uint64_t access_write_some(uint64_t address, const void *from, uint64_t size);
bool access_read(uint64_t address, void *to, size_t size);
bool access_write(uint64_t address, const void *from, size_t size);

extern const struct syscall_memory checked_memory;

/* log.c */

/* Room for a record. It counts once it is committed; no other may begin before then. */
void *log_begin(enum record_kind kind, unsigned detail, uint64_t size);
void log_commit(const struct record *record);

void log_point(enum point_kind kind, const struct guest_regs *regs);
void log_syscall(const struct guest_regs *regs, const struct syscall_call *call);
void log_value(enum record_kind kind, uint64_t value);

/* Logs the whole of a call that has read a clock. */
void log_clock(const struct clock_reading *reading);

/* Logs what the program's memory now holds. `flags` is enum syscall_range_flag. */
void log_memory(uint64_t address, uint64_t size, unsigned flags);

/* Writes to the program's memory and logs that. Returns false if the pointer is bad. */
bool log_store(uint64_t address, const void *from, size_t size);

/* Logs the string at the address. Returns the copy, which holds until the next record, or NULL. */
const char *log_path(uint64_t address, bool known_readable);

/* park.c: before the thread gives up the turn. */

void park(struct runtime_thread *thread, enum parking how);

/* queue.c: waiting for the turn. These need no turn. */

enum {
	CALL_PATIENCE = 150 * 1000 /* nanoseconds after which a call counts as blocked */
};

bool queue_is_empty(const struct turn *turn);

/* Returns false if it is the process's own turn, and that has moved to the global one. */
bool queue_take_turn(struct turn *turn, struct recording_thread *own);
void queue_free_turn(struct turn *turn);

/* Wakes all who wait for a turn that the process has left. */
void queue_dismiss(struct turn *turn);

/* waiting.c: whether a call that may block will. The answer may be out of date at once. */

bool call_will_wait(const struct syscall_call *call);
/* Whether it is sure not to. */
bool call_is_brief(uint64_t number, const uint64_t *args);

/* turn.c: one thread at a time. */

/* Whether another thread may want the turn. */
bool turn_is_contended(void);

/* Waits for the turn, unless the thread still has it. */
void turn_take(struct runtime_thread *thread);

/* Gives it up, to a thread that waits if there is one. */
void turn_release(void);

/* Before a call that may block: lets another thread have the turn, at once if `sleeps`. Until
 * turn_take, the thread may touch nothing of the program's, nor the log. */
void turn_lend(struct runtime_thread *thread, bool sleeps);

/* Whether another thread is waiting for it. */
bool turn_is_wanted(void);

void turn_start_quantum(struct runtime_thread *thread);

/* Whether the thread has run long enough, and another is waiting. */
bool turn_is_over(const struct runtime_thread *thread);
void turn_yield(struct runtime_thread *thread);

/* The thread spins. If another waits, its turn ends at the next tick. */
void turn_cut_short(struct runtime_thread *thread);

/* Moves to the global turn, if the supervisor has asked for that. */
void turn_share(struct runtime_thread *thread);

/* Logs what other processes have written to this one, and keeps them from writing more until the
 * hold ends. For work that copies, moves or digests memory, which replay does from its own. */
void turn_hold_memory(struct runtime_thread *thread);
void turn_end_hold(void);

/* Sets the ticks after which the runtime next looks for signals and waiting threads. */
void turn_grant_ticks(struct runtime_thread *thread);

/* Needs no turn. */
void sleep_for(uint64_t nanoseconds);

/* sharing.c */

/* Under the global turn: has the supervisor log what other processes have changed, if one has run
 * since, or `always`. */
void sharing_catch_up(bool always);

/* Comes before whatever may drop the page tables of a range, which tell the supervisor what the
 * process has written to large shared mappings. */
void sharing_report_writes(uint64_t address, uint64_t size);

/* chaos.c: the choices of --chaos. */

int64_t chaos_quantum(struct runtime_thread *thread);

/* At the control's `pause_site`: sets when it is next visited. Returns whether to stall there. */
bool chaos_visit_site(struct runtime_thread *thread);

/* Lets the others run for a while. The log must be up to date with where the thread is. */
void chaos_stall(struct runtime_thread *thread);

/* After a system call, which a new thread has made too: it may stall. */
void chaos_follow_call(struct runtime_thread *thread, uint64_t number);

/* calls.c: calls that the table describes. */

syscall_handler call_by_table;

/* Records the system call that the thread is at, and finishes it. Returns its number. */
uint64_t call_record(struct runtime_thread *thread);

/* clocks.c */

/* Records and finishes the thread's system call, if that is one to read a clock and can be spared.
 */
bool clocks_read(struct runtime_thread *thread);
syscall_handler call_clock;

/* The program is about to unmap, replace or protect this range. */
void clocks_forget_memory(uint64_t address, uint64_t size);
/* Any page may no longer be there. */
void clocks_forget_pages(void);

/* retry.c: makes a call through the gate. Needs no turn. */

int64_t retry_past_ignored_signals(struct runtime_thread *thread, uint64_t number,
				   const uint64_t *args);

/* Nanoseconds on the monotonic clock. */
int64_t clock_now(void);

/* transfer.c: a transfer has moved only `done` bytes, and an ignored signal came meanwhile. If it
 * would have gone on natively, moves the rest. `control_size` is what recvmsg was given. Returns
 * the total. Needs no turn. */
int64_t transfer_finish(struct runtime_thread *thread, uint64_t number, const uint64_t *args,
			int64_t done, uint64_t control_size);

/* descriptors.c */

enum descriptor_role descriptor_role(struct runtime_thread *thread, uint64_t fd);
struct descriptor_roles *descriptor_roles(struct runtime_thread *thread);
void descriptor_opened(struct runtime_thread *thread, int fd, const char *path);
syscall_handler call_close, call_close_range, call_dup, call_fcntl;
syscall_handler call_recvmsg, call_recvmmsg, call_pidfd_getfd;

/* output.c: writes that others have to know about. */

struct write_watch {
	enum descriptor_role role;
	uint32_t *lock;
	uint64_t sequence;
	bool numbered; /* `sequence` was taken */
	bool watched;  /* the file is mapped somewhere */
};

/* Returns an errno to refuse the call with, or 0. */
int output_prepare(struct runtime_thread *thread, const struct syscall_call *call, uint64_t fd,
		   struct write_watch *watch);

/* These two go straight around the call, and need no turn. The first fails if a signal is held. */
bool output_lock(const struct runtime_thread *thread, struct write_watch *watch);
void output_unlock(const struct write_watch *watch);

void output_log(struct runtime_thread *thread, const struct syscall_call *call, uint64_t fd,
		const struct write_watch *watch);

/* After a call with a path, which may have opened a watched file or cut it short. */
void output_note_path_call(struct runtime_thread *thread, const struct syscall_call *call);

/* inputs.c */

void input_record(struct runtime_thread *thread);
void random_fill(struct runtime_thread *thread, uint64_t address, uint64_t size);

/* memory.c */

syscall_handler call_mmap, call_munmap, call_mprotect, call_mremap, call_madvise, call_brk;
syscall_handler call_shmat, call_shmdt, call_arch_prctl;

/* locks.c: mlockall, which must leave our own memory out. */
syscall_handler call_mlockall, call_munlockall;
/* Locks a new mapping if mlockall asked for that. Returns false if it is over the limit. */
bool lock_new_mapping(uint64_t address, uint64_t size);

/* lifecycle.c */

syscall_handler call_spawn, call_exec, call_exit, call_exit_group, call_set_tid_address,
	call_set_robust_list;
syscall_handler call_signal_return, call_sched_yield;

/* futex.c */

syscall_handler call_futex;

/* Before the thread may be without the turn: has its death watched, if it holds a robust lock. */
void futex_guard_robust_locks(struct runtime_thread *thread);
/* Does what the kernel does to a thread's futexes when it exits. */
void futex_release_at_exit(const struct runtime_thread *thread);

/* disguise.c: calls through which the program could notice or break the recorder. */

syscall_handler call_resource_limit, call_seccomp, call_prctl;

/* inspect.c */

syscall_handler call_ptrace, call_wait4;

#pragma GCC visibility pop
