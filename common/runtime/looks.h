/* Looks: what the replaying runtime tells of the instants that an observer has asked about. */
#pragma once

#include <stdint.h>

enum look_kind {
	LOOK_SPOT,	    /* the instruction at a spot is about to run */
	LOOK_TIME,	    /* the ticks that were given to replay_view_look_after have passed */
	LOOK_PYTHON_CODE,   /* a code object, `value`, is met, and needs its marks; always a stop */
	LOOK_PYTHON_CALL,   /* `frame`, of the code `value`, has just begun or been resumed */
	LOOK_PYTHON_LINE,   /* `frame`, of the code `value`, arrives at `line` */
	LOOK_PYTHON_RETURN, /* `frame` is returning or yielding `value`; 0 if that is unknown */
	LOOK_PYTHON_RAISE,  /* the exception `value` is raised in `frame`, comes up to it or leaves
			       it */
	LOOK_PYTHON_UNCAUGHT, /* follows that, where it leaves a frame that has no caller */
	LOOK_ACCESS,	      /* to `line` bytes at `value`; the flags are enum access_flag */
	LOOK_KINDS,
};

#define LOOK_BIT(kind) (1U << (kind))

/* These need FLAVOUR_PYTHON_LINES. */
#define LOOKS_WITHIN_PYTHON                                                                        \
	(LOOK_BIT(LOOK_PYTHON_LINE) | LOOK_BIT(LOOK_PYTHON_RETURN) | LOOK_BIT(LOOK_PYTHON_RAISE) | \
	 LOOK_BIT(LOOK_PYTHON_UNCAUGHT))

/* The flags of LOOK_PYTHON_LINE. */
enum line_flag {
	LINE_UNSEEN =
		1 << 0, /* `line` is 0: the JIT's code runs the frame, and passes lines unseen */
	LINE_IS_PAST = 1 << 1, /* it was fused with the line before, and the frame is on the next */
};

/* The flags of LOOK_PYTHON_RAISE, which any frame gives. */
enum raise_flag {
	RAISE_IS_FRESH = 1 << 0, /* it had no traceback */
	RAISE_IN_EXTENSION =
		1 << 1,	       /* an extension that the frame has called adds to the traceback */
	RAISE_LEAVES = 1 << 2, /* the frame ends by it */

	/* 3.11 empties a frame before that is known. So with MARK_CALLS, a look with no exception
	 * comes before each re-raise at the end of a handler. */
	RAISE_FRAME_IS_GONE = 1 << 3,
	RAISE_IS_AHEAD = 1 << 4,
};

/* Which looks are wanted of the frames of a code object. */
enum code_mark {
	MARK_CALLS = 1 << 0, /* LOOK_PYTHON_CALL and LOOK_PYTHON_RETURN */
	MARK_LINES = 1 << 1,
	CODE_MARKS = MARK_CALLS | MARK_LINES,
};

/* What an observer wants. It may change this whenever the image is stopped. */
struct sight {
	uint32_t kinds; /* a LOOK_BIT for each that it is told of */
	uint32_t stops; /* those at which the image stops; it hears of the others some time later */
	uint32_t marks; /* that every code object has */
	uint32_t new_marks;	  /* the answer to LOOK_PYTHON_CODE */
	int32_t line;		  /* the only one that LOOK_PYTHON_LINE is wanted for; or 0 */
	uint32_t wants_arguments; /* where no call has: log EVENT_ARGUMENTS as the image goes on */
};

enum access_flag {
	ACCESS_READS = 1 << 0,
	ACCESS_WRITES = 1 << 1,
	ACCESS_BY_KERNEL =
		1 << 2,		 /* it has happened; the look's moment comes just before the next */
	ACCESS_REPEATS = 1 << 3, /* rcx times */
	ACCESS_BY_OTHER =
		1 << 4, /* with ACCESS_BY_KERNEL: another process has changed shared memory */
	ACCESS_IS_STALE = 1 << 5, /* likewise: it is a RECORD_STALE */
};

enum {
	ACCESS_FLAGS_SHIFT = 16, /* in `hook_detail`, above the size */
	WATCH_SMALL = 8,
	WATCH_LARGE = 64,
	WATCH_FILTER_SIZE = 1 << 16,
	WATCHED_RANGES_MAX = 500,
};

struct watched_range {
	uint64_t start, end;
};

/* The filters are indexed by the low bits of an address. They are not 0 where an access of up to
 * WATCH_SMALL or WATCH_LARGE bytes may touch a range. */
struct watch {
	uint8_t small[WATCH_FILTER_SIZE], large[WATCH_FILTER_SIZE];
	uint32_t count;
	struct watched_range ranges[WATCHED_RANGES_MAX]; /* sorted, and apart */
};

struct event_look {
	uint64_t ticks, pc, sp;
	uint32_t points;
	uint32_t kind; /* enum look_kind */
	uint64_t frame, value;
	int32_t line;
	uint32_t flags; /* for its kind to define */

	/* Of LOOK_PYTHON_RAISE. */
	uint64_t type;	 /* before 3.12, where `value` may not be an exception yet; else 0 */
	uint64_t origin; /* the traceback object of its first raise, which identifies it; or 0 */
};

/* The runtime's entries that have been made at one moment. If the program goes on there with new
 * code, that makes them again, and they are then ignored. */
struct entries_made {
	uint64_t ticks, pc;
	uint32_t points;
	uint32_t entries; /* a bit for each enum runtime_entry */
};
