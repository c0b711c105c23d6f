/* The memory through which translated code, the runtime and the supervisor talk. */
#pragma once

#include "common/python/follower.h"
#include "common/runtime/layout.h"
#include "common/runtime/looks.h"
#include "common/runtime/recording.h"
#include "common/trace/records.h"
#include "common/x86/inputs.h"
#include "common/x86/xsave.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Why the runtime was entered. Translated code arrives with the program's rcx and r11 in their
 * spill slots, the program's pc in r11 and, where it has one, a continuation in rcx. The runtime
 * leaves with their values in those slots again. */
enum runtime_entry {
	ENTRY_DIRECT, /* these three want the translation of pc for that way of arriving */
	ENTRY_JUMP,
	ENTRY_RETURN,
	ENTRY_STALE, /* the code at pc has changed since it was translated */
	ENTRY_UNSUPPORTED,
	ENTRY_TICK,
	ENTRY_CALL_TICK, /* the same; the continuation holds only if no point is logged */
	ENTRY_SYSCALL,
	ENTRY_INPUT,  /* control.input says which */
	ENTRY_XRSTOR, /* from control.input_address */
	ENTRY_STACK_SWITCH,
	ENTRY_ARGUMENTS,
	ENTRY_RESULT,
	ENTRY_SPOT,
	ENTRY_ACCESS, /* to control.input_address; `hook_detail` says how */
	ENTRY_PYTHON_ENTER,
	ENTRY_PYTHON_LEAVE,
	ENTRY_PYTHON_FRAME,
	ENTRY_PYTHON_JIT_FRAME, /* the same from code that the JIT may have made */
	ENTRY_PYTHON_JIT,	/* such code is about to call or to leave */
	ENTRY_PYTHON_MOVE,	/* the watched frame may be at another instruction */
	ENTRY_PYTHON_TRACEBACK, /* an exception's traceback has grown */
	ENTRY_PYTHON_FREE_CODE,
	ENTRY_PYTHON_SHARED,
	ENTRY_UFUNC,
	ENTRY_GREENLET_LEAVE,
	ENTRY_GREENLET_ARRIVE,
	ENTRY_PAUSE,   /* the thread may lose its turn before the instruction at pc */
	ENTRY_SPIN,    /* a `pause` instruction, while recording */
	ENTRY_STEPPED, /* code that was translated for one step has run */
	ENTRY_FAULT,   /* the last two come from the supervisor, which has set the registers */
	ENTRY_RESUME,
};

/* What the runtime wants of the supervisor. Only the thread that has the turn may ask. */
enum host_request {
	HOST_NONE,
	HOST_TRANSLATE,	   /* (pc, enum runtime_entry) */
	HOST_CODE_CHANGED, /* (start, end, enum code_fate) */
	HOST_LOG,	   /* recording: the log is full; replay: it is used up */
	HOST_MAPPED, /* (number, result, its arguments): a call involved a file or shared memory */
	HOST_LEAVE_REGION, /* (address, size) of a new mapping; replies with where it is now */
	HOST_LOCK_ALL, /* (whether only on fault): as mlockall, but for our region; replies as it
			  does */
	HOST_SHARED_SETTLED,	/* replies whether the others that share our memory have made way */
	HOST_SHARED_TURN,	/* log what the others have changed */
	HOST_HOLDS_ROBUST_LOCK, /* so the kernel will write to it if the thread is killed */
	HOST_OPENED_FILE,	/* (device, inode, whether it may be cut short) of a watched file */
	HOST_WILL_WRITE_FILE,	/* (device, inode) of a watched file */
	HOST_WROTE_FILE,	/* (offset, size) in that file */
	HOST_REMOVES_PAGES,	/* (address, size, after): brackets MADV_REMOVE */
	HOST_FIND_ROLE,		/* (fd): replies with an enum descriptor_role */
	HOST_WILL_WRITE_MEMORY, /* (fd, address, size): through some /proc/PID/mem */
	HOST_WROTE_MEMORY,	/* (how many of those bytes it may have written) */
	HOST_DELIVER_SIGNAL, /* (the number of the call just made, or NO_CALL); does not return */
	HOST_SIGNAL_RETURN,  /* returns only if a signal has to be delivered first */
	HOST_UNMUFFLE,
	HOST_SNAPSHOT,	  /* (after, number, request): brackets a call whose writes are unknown */
	HOST_FILTER_PROC, /* (fd, copy): replies whether it put a cleaned version in the copy */
	HOST_CHECKPOINT,
	HOST_NOTICE,   /* (enum notice, two values) */
	HOST_RECORD,   /* replay: act on the record at the cursor */
	HOST_EVENTS,   /* replay: the buffer of call events is full */
	HOST_HALT,     /* replay: `halt_ticks` is reached; replies with the code of a step, or 0 */
	HOST_LOOK,     /* replay: `look` is to be told */
	HOST_PRINT,    /* replay: (fd, address, size) of a write by a detached copy */
	HOST_DIVERGED, /* replay: (enum divergence, value); does not return */
};

/* While it is open, the runtime can make HOST_TRANSLATE with no stop. A reply of 0 declines. */
enum hotline {
	HOTLINE_CLOSED,
	HOTLINE_OPEN,
	HOTLINE_ASKED,
	HOTLINE_TAKEN,
};

#define NO_CALL UINT64_MAX

enum {
	SYSCALL_INSN_LENGTH = 2,
	ATTACH_PRIVATELY = 1, /* added to the offset that runtime_attach is given */
};

enum code_fate {
	CODE_UNMAPPED,
	CODE_PROTECTED, /* its protection or content may differ, but it is still the same file */
};

enum divergence {
	DIVERGED_POINT,	 /* value: the enum point_kind that was reached */
	DIVERGED_OUTPUT, /* other bytes were about to be written */
	DIVERGED_MEMORY, /* value: what the call returned */
	DIVERGED_RECORD, /* the record makes no sense here */
};

/* Ticks are counted down in many lanes, so that a branch seldom waits for the store of the one
 * before it. Only their sum means anything. A lane that counts two at once may run out at -1. */
enum {
	TICK_LANES = 16,
	LANE_BUDGET_MAX = UINT32_MAX / TICK_LANES, /* so that their sum has 32 bits */
};

union tick_lanes {
	uint32_t each[TICK_LANES];
	uint64_t pairs[TICK_LANES / 2];
};

/* A range of the program's code, and the word in the cache that locates its index. */
struct code_window {
	uint64_t start, end;
	uint64_t key_base;
	uint64_t locator_at; /* 0 if nothing is translated */
};

enum {
	CODE_WINDOWS_MAX = 2048
};

/* What replay needs besides. */
struct replay_control {
	uint64_t log; /* the address of the one in use */
	uint32_t log_size, log_cursor;
	uint32_t stopped_at; /* enum point_kind; POINT_TICK if the thread can run on */
	bool wants_output, wants_events;
	bool may_switch;      /* FAST_PATH_SWITCHES */
	uint32_t running;     /* the serial of the thread; 0 if it has ended */
	bool has_fork_advice; /* some memory may be left out of a fork, or wiped in it */
	uint64_t halt_ticks;  /* from this tick on, ask the supervisor before running the program */
	uint64_t is_far_from_pause;   /* 1, or 0 while the next point is a pause at this tick */
	uint64_t point_ticks;	      /* of the last point that was reached... */
	uint32_t points;	      /* ...and how many have been reached at that tick */
	struct event_look call_point; /* the running thread's latest system call, as a moment */
	struct sight sight;
	struct event_look look;
	struct entries_made made;
	uint64_t fs_base; /* of the running thread */
	bool is_detached;
	uint64_t events_end;
	uint64_t stack_source;	 /* the memory that rsp was last loaded from */
	uint32_t has_kept_stack; /* the thread has not loaded rsp since its last system call */
	uint32_t hook_detail;	 /* ENTRY_UFUNC: where it keeps its name. ENTRY_PYTHON_ENTER on 3.8:
				    how far from pc the thread state is kept. */
	struct python_follower python;
	struct xsave_layout recorded_xsave, own_xsave;
};

struct control {
	uint64_t spill_rcx, spill_r11, spill_rsp;
	uint64_t thread; /* the address of the running thread's `struct runtime_thread` */
	uint64_t next;	 /* where the runtime jumps as it leaves */
	uint32_t entry;
	uint32_t jump_source; /* names the function that made the last indirect branch */
	uint64_t spill_other;
	uint64_t events_cursor;

	union tick_lanes lanes;
	uint64_t ticks_ceiling; /* the tick count once every lane is at zero */
	struct input_instruction input;
	uint32_t generation; /* changes whenever translations are dropped */
	uint64_t input_address;

	uint32_t hotline; /* enum hotline */
	uint32_t request; /* enum host_request */
	uint64_t request_args[3];
	int64_t reply;

	struct recording_control recording;
	struct replay_control replay;

	uint32_t window_count;
	struct code_window windows[CODE_WINDOWS_MAX]; /* sorted */
};

struct runtime_thread {
	struct guest_regs regs;
	uint64_t continuation;	 /* the translation to go on at, or 0 to look pc up */
	uint32_t signal_pending; /* set by the supervisor, which holds the signal */
	uint32_t generation;	 /* in which `continuation` is valid */
	struct recording_thread recording;
};

/* Addresses within the runtime, at RUNTIME_SYMBOLS_AT. */
struct runtime_symbols {
	uint64_t reenter;	/* rsp: the thread; esi: enum runtime_entry */
	uint64_t call;		/* calls r12, then stops with the result in r12 */
	uint64_t make_syscall;	/* makes system call r12, likewise */
	uint64_t attach;	/* runtime_attach */
	uint64_t change_socket; /* runtime_change_socket */
	uint64_t connect;	/* runtime_connect */
	uint64_t lend_file;	/* runtime_lend_file */
	uint64_t gate_check;	/* the program's calls: looks for a pending signal... */
	uint64_t gate_return;	/* ...and then runs the `syscall` that ends here */
	uint64_t own_return;	/* the end of the `syscall` that makes the runtime's own calls */
};

static inline uint64_t control_ticks(const struct control *control)
{
	uint64_t sums = 0, high = 0;

#pragma GCC unroll 16
	for (unsigned i = 0; i < TICK_LANES / 2; i++) {
		sums += control->lanes.pairs[i];
		high += control->lanes.pairs[i] >> 32;
	}
	return control->ticks_ceiling - (uint32_t)(sums + high);
}

/* Makes translated code enter the runtime once any lane has counted this many more ticks, or
 * sooner. */
static inline void control_grant_ticks(struct control *control, uint64_t each_lane)
{
	const uint64_t budget = MIN(each_lane, LANE_BUDGET_MAX);

	control->ticks_ceiling = control_ticks(control) + TICK_LANES * budget;
#pragma GCC unroll 16
	for (unsigned i = 0; i < TICK_LANES / 2; i++)
		control->lanes.pairs[i] = budget << 32 | budget;
}

/* In replay: how many points have been reached since the last tick, or at it. */
static inline uint32_t control_points(const struct control *control)
{
	return control->replay.point_ticks == control_ticks(control) ? control->replay.points : 0;
}

/* Returns false if the hotline was not in the first state. */
static inline bool control_change_hotline(struct control *control, uint32_t from, enum hotline to)
{
	return __atomic_compare_exchange_n(&control->hotline, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

static inline uint64_t thread_area(uint32_t slot)
{
	return REGION_BASE + THREADS_AT + (uint64_t)slot * THREAD_AREA_SIZE;
}

_Static_assert(offsetof(struct control, spill_r11) == CONTROL_SPILL_R11, "layout.h");
_Static_assert(offsetof(struct control, spill_rsp) == CONTROL_SPILL_RSP, "layout.h");
_Static_assert(offsetof(struct control, thread) == CONTROL_THREAD, "layout.h");
_Static_assert(offsetof(struct control, next) == CONTROL_NEXT, "layout.h");
_Static_assert(offsetof(struct control, entry) == CONTROL_ENTRY, "layout.h");
_Static_assert(offsetof(struct runtime_thread, regs.flags) == THREAD_FLAGS, "layout.h");
_Static_assert(offsetof(struct runtime_thread, regs.pc) == THREAD_PC, "layout.h");
_Static_assert(offsetof(struct runtime_thread, continuation) == THREAD_CONTINUATION, "layout.h");
_Static_assert(offsetof(struct runtime_thread, signal_pending) == THREAD_SIGNAL_PENDING,
	       "layout.h");
_Static_assert(sizeof(struct control) <= LOG_AT - CONTROL_AT, "layout.h");
_Static_assert(sizeof(struct runtime_thread) <= THREAD_SCRATCH_AT - THREAD_STACK_SIZE, "layout.h");
_Static_assert(sizeof(struct watch) <= WATCH_SIZE, "layout.h");
