/* The recorder's state, and what its parts offer each other. */
#pragma once

#include "common/base/commands.h"
#include "common/base/map.h"
#include "common/process/process.h"
#include "common/trace/manifest.h"
#include "common/trace/stream.h"
#include "common/tracee/maps.h"
#include "recorder/history.h"
#include "recorder/page_store.h"
#include "recorder/shared/shared.h"

enum {
	STATUS_RECORDER_FAILED = RECORD_FAILED,
	STATUS_NOT_RUNNABLE = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 128, /* plus the signal */
};

struct record_options {
	const char *trace;
	char **command;
	bool aslr, chaos, has_seed;
	uint64_t seed, schedule;
	uint64_t checkpoint_every; /* in nanoseconds; 0 to adapt */
	uint64_t max_size;	   /* or 0 */
	uint64_t timeout, linger;  /* in nanoseconds, or 0 */
};

/* One address space, from the exec or fork that made it until its last thread leaves. */
struct image {
	struct recorder *recorder;
	uint32_t id, stream_id; /* its first stream, and its current one */
	char *command;		/* its arguments, each ended by a zero byte */
	size_t command_size;
	uint64_t checkpoint_time, checkpoint_cost;
	struct process process;
	struct recording_control *control;
	struct stream_writer *stream; /* NULL once writing has failed */
	VEC(uint8_t) unwritten;	      /* records that are not in a chunk yet */
	uint32_t log_taken;	      /* how much of the runtime's log they include */
	VEC(struct thread *) threads;
	struct shared_views shared;
	range_list pokes;    /* what others have written to it since its last turn */
	struct map snapshot; /* page hashes from before a call whose writes are unknown */
	bool comparing;	     /* that call has been made */
};

/* See storms.c. Times are as recorder_now gives them. */
struct storm {
	uint64_t arrival, calm_since, cost; /* of the last signal */
	uint32_t length;
	bool has_sender;	   /* not all of its signals are from timers */
	uint64_t signals, muffled; /* masks */
};

struct thread {
	struct tracee tracee;
	struct image *image; /* NULL before the first exec */
	pid_t process_id;
	uint32_t serial, slot;
	char *name; /* by descent, as in "1.2" */
	uint32_t children;
	enum thread_start started;
	bool is_paused;		 /* job control has stopped it */
	uint64_t writing_object; /* the shared file that its current call writes to */
	struct {
		pid_t owner;
		struct address_range range;
	} poke; /* what its current call writes through /proc/PID/mem */

	enum {
		DEATH_NONE,
		DEATH_HELD,
		DEATH_ALLOWED
	} death; /* see deaths.c */

	/* Signals that wait for a safe point. Meanwhile the thread blocks all that it can. */
	VEC(siginfo_t) held;
	uint64_t own_mask;    /* the mask to go back to */
	uint64_t active_mask; /* the one in force when the first came, as under sigsuspend */
	struct storm storm;
};

struct recorder {
	const struct record_options *options;
	int trace_fd; /* -1 until the program has started */
	struct manifest manifest;
	bool manifest_changed, failed, incomplete;
	struct file_store *files;
	struct map origins; /* by stored file */
	struct code_cache *cache;
	struct hotline_use hotline;
	struct shared_memory global;
	uint64_t address_space_extra;
	bool one_output;
	bool hands_over, tracks_pages; /* fast paths */
	uint32_t clock_offset;	       /* in the vDSO; 0 if clocks are read by system calls */

	struct tracee_family family;
	struct map threads;	    /* by tid */
	VEC(struct image *) images; /* those that are alive */
	VEC(struct stop) early; /* first stops of children whose parents have not reported them */
	uint32_t serials;
	uint32_t dying; /* threads whose `death` is not DEATH_NONE */
	pid_t root;	/* 0 once it has ended */
	int root_status;
	int launch_errors; /* a pipe on which the root reports why exec failed */
	uint64_t started, root_ended;
	bool timed_out, has_mentioned_survivors;
	struct shared_objects shared;
	struct map whole_files; /* `struct whole_file`, by inode */
	struct history history;
	struct page_store pages;
	uint32_t checkpoints;
	uint64_t checkpoint_time;
};

static inline guest_addr thread_runtime(const struct thread *thread)
{
	return GUEST(thread_area(thread->slot) + THREAD_STACK_SIZE);
}

#define THREAD_FIELD(thread, field)                                                                \
	GUEST(thread_runtime(thread).value + offsetof(struct runtime_thread, field))

/* Nanoseconds on the monotonic clock. */
uint64_t recorder_now(void);

/* Tells the user, once, and keeps the message in the manifest. */
void recorder_warn(struct recorder *recorder, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The trace cannot be written: the program goes on, and record fails at the end. */
void recorder_lose_trace(struct recorder *recorder, int error);

void recorder_write_manifest(struct recorder *recorder);

/* The same, if it has changed. The longer that it is, the less often it is written. */
void recorder_save_manifest(struct recorder *recorder);

/* supervise.c: runs until every recorded process has ended. */
void recorder_supervise(struct recorder *recorder);

/* deadline.c: kills the processes whose time is up. It is called at each tick of the timer. */
void deadline_enforce(struct recorder *recorder);

/* launch.c */

/* Starts the program, traced and on its way to exec. Fails with a message. */
void launch_program(struct recorder *recorder);

/* Whether two descriptors lead to the same file. */
bool launch_is_one_file(int a, int b);
/* The program ended before exec: explains that and exits. */
_Noreturn void launch_fail(struct recorder *recorder);

/* relay.c: signals that are sent to the recorder itself. */

/* `tick` is in nanoseconds. */
void relay_init(uint64_t tick);

/* Notes a signal that reached a recorded process. */
void relay_note(const siginfo_t *info);

/* Passes on what the program has not had as well. */
void relay_forward(struct recorder *recorder);

/* Whether a SIGINT or SIGTERM has been waiting for the supervisor for too long. */
bool relay_is_overdue(void);

/* The program has stopped; if the terminal did that, the recorder stops too. */
void relay_follow_stop(void);

/* No recorded process is left, and the program ended with this wait status. If Ctrl-C killed it, or
 * comes from now on, the recorder dies of SIGINT too, but only once it exits. */
void relay_end(int status);

/* Whether the timer has gone off since the last call. It interrupts waiting. */
bool relay_take_tick(void);

/* image.c */

/* `parent` is the image that forks or execs, or NULL. */
struct image *image_create(struct recorder *recorder, const struct image *parent, bool is_fork);

/* Whether it is doing something under which no other process may change its memory. */
bool image_is_busy(const struct image *image);

/* Ends its stream, and starts the next that the trace has. */
void image_next_stream(struct image *image);

/* Ends its stream and frees it. It has no threads left. */
void image_finish(struct image *image, int status);

/* Room for a record, behind all that the runtime has logged. The thread that has the turn must be
 * stopped. The record is zeroed but for its head, and holds until the next. */
void *image_append(struct image *image, enum record_kind kind, unsigned detail, size_t size);
void image_append_value(struct image *image, enum record_kind kind, uint64_t value);
void image_append_bytes(struct image *image, enum record_kind kind, uint64_t address,
			const void *bytes, size_t size);

/* Logs what the memory holds, as RECORD_WRITE or RECORD_POKE. */
void image_append_memory(struct thread *thread, enum record_kind kind, uint64_t address,
			 uint64_t size);
void image_append_memory_call(struct image *image, uint64_t number, const uint64_t args[5],
			      int64_t result);
void image_append_registers(struct thread *thread, enum registers_cause cause,
			    const struct user_regs_struct *machine);

void image_append_state(struct image *image, enum registers_cause cause,
			const struct user_regs_struct *machine, const uint8_t *xstate, size_t size);

/* Takes the runtime's log, which is full, and lets it start again. */
void image_empty_log(struct image *image);

/* Writes a chunk if enough has gathered or, if `now`, anything has. The program may be running. */
void image_flush(struct image *image, bool now);

/* threads.c */

struct thread *thread_create(struct recorder *recorder, pid_t tid, pid_t process_id, char *name);
struct thread *thread_find(const struct recorder *recorder, pid_t tid);

/* The name of the next thing that it starts, which the caller owns. */
char *thread_name_child(struct thread *thread);

/* Puts it in an image, where its runtime area exists. */
void thread_join_image(struct thread *thread, struct image *image, uint32_t slot);

/* Takes it out, ending the image if it was the last. */
void thread_leave_image(struct thread *thread, int status);
void thread_destroy(struct recorder *recorder, struct thread *thread);

bool thread_has_turn(const struct thread *thread);

/* Whether other processes take turns with its own. */
bool thread_runs_with_others(const struct thread *thread);

/* Frees the turn if the thread has it. */
void thread_release_turn(const struct thread *thread);

/* These deal with a stop, and resume the thread. */

void spawn_on_stop(struct recorder *recorder, struct thread *parent); /* spawn.c */
void exec_on_stop(struct recorder *recorder, pid_t tid);	      /* exec.c */
void request_on_stop(struct thread *thread);			      /* requests.c */
void signal_on_stop(struct thread *thread, int number);		      /* signals.c */
void signal_on_group_stop(struct thread *thread);
/* If job control stopped the image while it ran alone, has it go on to a safe point. */
void signal_move_stop(struct image *image);
void signal_deliver(struct thread *thread, uint64_t call);
void signal_return(struct thread *thread);

/* storms.c: signals that come faster than they can be delivered. The thread is stopped. */
void storm_note_signal(struct thread *thread, const siginfo_t *info);
/* A handler is about to start, or has just returned. */
void storm_note_delivery(struct thread *thread);
/* Gives the thread its own mask back, if it is muffled. */
void storm_unmuffle(struct thread *thread);
void storm_spare_child(const struct thread *parent, struct thread *child);
/* If the stop for a request stands for one of the program's calls, resumes it as that. */
bool storm_take_call(struct thread *thread);

/* deaths.c: threads that are killed while they may hold a robust lock in shared memory. */
void death_on_stop(struct thread *thread);
/* Lets those that are held die, if no process that could see it is running. */
void death_allow(struct recorder *recorder);
/* The thread is gone. */
void death_forget(struct recorder *recorder, struct thread *thread);

/* pokes.c: writes through /proc/PID/mem, at the thread's descriptor `fd`. */
bool poke_is_memory_file(struct thread *thread, int fd);
void poke_prepare(struct thread *thread, int fd, struct address_range range);
/* The call is over, and wrote at most `size` bytes. */
void poke_finish(struct thread *thread, uint64_t size);
/* The thread is leaving its image, perhaps in the middle of that call. */
void poke_abandon(struct thread *thread);
/* Logs what others have written to the thread's image. */
void poke_log(struct thread *thread);

/* lock_all.c: deals with HOST_LOCK_ALL. */
int64_t lock_all(struct thread *thread, bool on_fault);

/* program_maps.c: lists in detail the mappings that the program has, and not those that calltrace
 * has made. */
struct program_maps {
	struct maps maps;
	struct map scratch; /* by address: the size of a thread's large scratch buffer */
};
void program_maps_init(struct program_maps *maps, struct thread *thread);
void program_maps_deinit(struct program_maps *maps);
bool program_maps_next(struct program_maps *maps, struct mapping *mapping);

/* mappings.c */

/* Logs a private mapping of the file that is open at `fd`; as a copy if that cannot be stored. */
void mapping_log_file(struct thread *thread, int fd, const struct mapping *mapping, bool is_main);
void mapping_log_anonymous(struct image *image, const struct mapping *mapping, unsigned flags);

/* Logs it as anonymous memory, with the content that it has now. */
void mapping_log_copy(struct thread *thread, const struct mapping *mapping);

/* Logs the advice about forking that its flags name. */
void mapping_log_advice(struct image *image, const struct mapping *mapping);
/* After a private mapping of a file has been logged as anonymous memory with its content: logs
 * where the file ends, and sees to it that the content is logged again if the program drops its
 * pages. */
void mapping_finish_copy(struct thread *thread, const struct mapping *mapping);
/* Deals with HOST_MAPPED. */
void mapping_on_call(struct thread *thread, uint64_t number, uint64_t result,
		     const uint64_t args[6]);

/* Logs it as a mapping of a stored file, if the trace has all of that file. */
bool mapping_log_again(struct image *image, const struct mapping *mapping);

/* first_state.c: the state of a process that has just been through exec. */

void first_state_log_memory(struct thread *thread);
void first_state_log_stack_limit(struct thread *thread);

/* Logs the open descriptors, and gives those of the roles that are still in use. */
struct descriptor_roles first_state_log_descriptors(struct thread *thread,
						    const struct descriptor_roles *before);

/* vdso.c: where clock_gettime is in the vDSO, which has the same code in every process; or 0. */
uint32_t vdso_clock_offset(void);

/* Is told of each hidden mapping of a program that has just been through exec. */
void vdso_note_mapping(struct image *image, const struct mapping *mapping);

/* checkpoint.c */

/* Asks the images for which it is time to stop for one. */
void checkpoint_plan(struct recorder *recorder);
void checkpoint_take(struct thread *thread);
void checkpoint_add_to_manifest(const struct thread *thread, uint32_t stream);

/* snapshot.c: finds what a call wrote by comparing all writable memory. */
void snapshot_take(struct thread *thread);
void snapshot_log_changes(struct thread *thread);

/* proc_filter.c: deals with HOST_FILTER_PROC. */
bool proc_filter(struct thread *thread, int fd, int copy);

/* Turns the vDSO's entry in an auxiliary vector into one that is ignored. */
void proc_filter_auxv(uint64_t *words, size_t count);
