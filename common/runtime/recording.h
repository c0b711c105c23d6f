/* The part of the control memory that only recording uses. */
#pragma once

#include "common/runtime/layout.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	TURN_SEATS = 1024
};

/* The right to run, and the queue for it. */
struct turn {
	_Alignas(64) uint32_t owner; /* a futex word: a thread's serial, or an enum turn_owner */
	uint32_t has_sleeper;	     /* on that word */
	uint32_t calls;		     /* how many calls that may block its owners have begun */
	uint32_t last_image;	     /* whose thread ran last, plus one */
	uint32_t front, back;	     /* the first waiter's ticket, and the next to be taken */
	uint32_t seats[TURN_SEATS];  /* futex words, by ticket: 1 while a waiter may sleep there */
};

enum turn_owner {
	TURN_FREE = 0,
	TURN_IN_CALL = 0x40000000, /* with a serial: the owner is in the kernel, and may lose it */
};

/* Shared by all the processes of a recording. */
enum {
	WATCHED_FILES_MAX = 2048
};

struct file_identity {
	uint64_t device, inode;
};

struct global {
	struct turn turn; /* of the processes that share memory */
	uint32_t output_locks[2];
	uint64_t output_sequence;
	struct file_identity outputs[2]; /* standard output and error, as record was given them */
	uint64_t first_cycles, first_nanoseconds; /* rdtsc and the monotonic clock at one time */
	uint64_t schedule;			  /* the seed of --chaos */
	uint64_t stalled;			  /* nanoseconds that it has cost */
	bool has_forked;
	uint32_t watched_count; /* files that some process has mapped and others can change */
	struct file_identity watched[WATCHED_FILES_MAX];
};

_Static_assert(sizeof(struct global) <= GLOBAL_SIZE, "layout.h");

enum descriptor_role {
	ROLE_NONE,
	ROLE_STDOUT,
	ROLE_STDERR,
	ROLE_RANDOM, /* /dev/urandom, while a seed stands in for it */
	ROLE_MEMORY, /* /proc/PID/mem */
	ROLE_PERF_MAP,
	ROLE_PYPY_LOG,
};

enum {
	DESCRIPTOR_ROLES_MAX = 120,
	PYPY_LOG_PATH_MAX = 1024,
};

/* The few descriptors that matter to the recorder. Roles follow them through dup and exec. */
struct descriptor_roles {
	uint32_t count;
	struct {
		int32_t fd;
		uint32_t role; /* enum descriptor_role */
	} items[DESCRIPTOR_ROLES_MAX];
};

enum notice {
	NOTICE_REGION_OVERLAP,	/* fatal: (address, size) */
	NOTICE_TOO_MANY_COPIES, /* of standard output and error */
	NOTICE_UNKNOWN_CALL,	/* (number) */
	NOTICE_PTRACE,
	NOTICE_STRICT_SECCOMP,
};

/* What a thread asked of clone, for the supervisor to read when the child appears. */
struct spawn_request {
	uint64_t flags, stack;
	uint64_t parent_tid_at, child_tid_at, pidfd_at;
	uint32_t slot;
};

/* An instruction before which a thread may pause. */
struct pause_site {
	uint16_t counter;
	uint8_t update_size; /* of memory that it reads and writes without `lock`, at input_address
			      */
	bool is_locked;
};

enum {
	LARGE_VIEWS_LISTED = 16
};

/* Shared mappings of which the supervisor compares only the pages that their page tables hold. */
struct large_views {
	uint32_t count; /* may be more than are listed */
	struct large_view {
		uint64_t start, end;
	} items[LARGE_VIEWS_LISTED];
};

struct vdso {
	uint64_t start, end; /* with its data */
	uint64_t clock;	     /* its clock_gettime, or 0 if that is not to be used */
};

struct recording_control {
	uint32_t log_used; /* whole records only */
	uint32_t open_run; /* see log_has_open_run */
	uint32_t image;
	uint32_t last_thread; /* the serial of the thread that the log is about */
	uint32_t thread_count;
	uint32_t holder; /* the serial of a thread that keeps other processes from writing here */
	bool in_program; /* the owner of the turn is running translated code */
	bool must_share; /* from the supervisor: settle, and take the global turn, before going on
			  */
	bool shares_memory; /* it is under the global turn */
	bool has_seed, chaos, has_xsave, has_fsgsbase;
	bool hands_over;	/* FAST_PATH_HAND_OVER */
	bool checkpoint_due;	/* set by the supervisor */
	bool maps_part_of_file; /* of which the trace lacks the rest */
	bool region_is_plugged; /* its unused parts are reserved */
	bool maps_shared;	/* it has had memory that is truly shared */
	bool has_fork_advice;	/* some memory may be left out of a fork */
	uint8_t future_locks;	/* the flags of mlockall, if they had MCL_FUTURE */
	bool one_output;	/* standard output and error are the same file */
	bool undumpable;    /* as the program asked; in truth that would shut the supervisor out */
	uint32_t inspector; /* the serial of a thread that has stopped the others with ptrace */
	uint32_t inspected; /* how many it has stopped */
	uint64_t last_poll, last_point; /* tick counts */
	uint32_t points;		/* that have been logged at the tick `last_point` */
	uint32_t timed_waits;		/* threads that wait on a futex, but not for ever */
	struct pause_site pause_site;
	uint64_t brk;
	struct vdso vdso;
	uint64_t address_space_extra;	  /* what our region adds to RLIMIT_AS */
	uint64_t shared_low, shared_high; /* bounds of the shared mappings */
	struct large_views large_views;
	bool is_shedding;	  /* it has still to drop their page tables, as its turn begins */
	bool has_reported_writes; /* to those, and has not run the program since */
	bool has_dropped_pages;	  /* from their page tables, with no such report */
	struct turn turn;
	char pypy_log[PYPY_LOG_PATH_MAX]; /* what PYPYLOG names, up to any "%d"; or empty */
	struct spawn_request spawn;
	struct descriptor_roles roles;
	struct descriptor_roles exec_roles; /* these two are of the thread that calls exec */
	uint64_t exec_random;
	uint8_t slots_used[THREADS_MAX];
};

/* Whether a RECORD_CLOCKS that may still grow lies behind the whole records. Committing it closes
 * it, by one store. */
static inline bool log_has_open_run(const struct recording_control *recording)
{
	return recording->open_run == recording->log_used + 1;
}

enum parking {
	NOT_PARKED,
	PARKED_READY,
	PARKED_IN_CALL,
	PARKED_FOR_GOOD,
};

enum {
	PARKED_XSTATE_PARTS = 0xff, /* up to the end of AVX-512 */
	PARKED_XSTATE_SIZE = 2688,
};

/* The supervisor has blocked signals that came too fast. */
struct muffling {
	uint64_t until; /* on its monotonic clock; 0 if none are blocked */
	bool ends_at_any_call;
	uint64_t call, last_arg; /* that the thread's stop at the gate stands for */
};

struct recording_thread {
	uint32_t serial, slot;
	int32_t tid;
	uint64_t random;		      /* state of the seeded stream */
	uint64_t chaos_random;		      /* state for the choices of --chaos */
	int64_t quantum;		      /* ticks left of this turn */
	uint8_t spins_skipped, spins_to_skip; /* waits for the turn, since spinning last failed */
	uint64_t clear_tid_at, robust_list;
	uint64_t big_scratch, big_scratch_size;
	bool ignored_signal; /* set by the supervisor when one goes by */
	bool stops_at_exit;  /* it has made HOST_HOLDS_ROBUST_LOCK */
	bool has_own_roles;  /* it shares memory but not descriptors, as after vfork */
	struct muffling muffling;
	struct descriptor_roles roles;

	/* For checkpoints, while it does not have the turn. */
	uint32_t parked; /* enum parking */
	uint64_t fs_base, gs_base;
	_Alignas(64) uint8_t xstate[PARKED_XSTATE_SIZE];
};
