/* The records that a stream holds. This is the trace format: docs/trace-format.md describes it.
 *
 * A point says where the running thread has got to. Every other record is something that happens
 * there, so replay runs the program only in order to reach the next point. */
#pragma once

#include "common/base/macros.h"
#include "common/trace/files.h"
#include "common/x86/registers.h"

#include <stdint.h>

enum record_kind {
	RECORD_POINT = 1,
	RECORD_SYSCALL = 2,
	RECORD_RESULT = 3,
	RECORD_WRITE = 4,
	RECORD_PATH = 5,
	RECORD_OUTPUT = 6,
	RECORD_INPUT = 7,
	RECORD_MEMORY = 8,
	RECORD_IMAGE = 9,
	RECORD_MAP_FILE = 10,
	RECORD_MAP_SHARED = 11,
	RECORD_SHARED_SIZE = 12,
	RECORD_POKE = 13,
	RECORD_REGISTERS = 14,
	RECORD_SIGNAL = 15,
	RECORD_THREAD = 16,
	RECORD_SPAWN = 17,
	RECORD_EXEC = 18,
	RECORD_THREAD_END = 19,
	RECORD_DESCRIPTOR = 20,
	RECORD_STACK_LIMIT = 21,
	RECORD_END = 22,
	RECORD_SHARED_WRITE = 23,
	RECORD_CONTINUE = 24,
	RECORD_STATE = 25,
	RECORD_PAGES = 26,
	RECORD_PARKED = 27,
	RECORD_JIT_LOG = 28,
	RECORD_STALE = 29,
	RECORD_CLOCKS = 30, /* see clocks.h */
	RECORD_SHARED_HOLE = 31,
	RECORD_KINDS
};

enum {
	RECORD_ALIGNMENT = 8,
	RECORD_PAYLOAD_MAX = 256 << 10, /* longer writes are split */
};

struct record {
	uint32_t size; /* with this header, without the padding that follows */
	uint16_t kind;
	uint16_t detail;
};

static inline uint32_t record_span(const struct record *record)
{
	return ALIGN_UP(record->size, RECORD_ALIGNMENT);
}

/* A digest of the registers. r11 is left out: `syscall` copies undefined flags into it. */
static inline uint64_t guest_regs_digest(const struct guest_regs *regs)
{
	uint64_t digest = 0;

	for (unsigned i = 0; i < GPR_COUNT; i++)
		if (i != GPR_R11)
			digest = (digest << 7 | digest >> 57) + regs->gpr[i] * 0x9e3779b97f4a7c15U;
	return digest;
}

/* At a point from RECORD_CLOCKS. Of its call's arguments only two are known. */
#define NO_DIGEST 0

enum point_kind {
	POINT_TICK = 0,	   /* a branch has just arrived at pc */
	POINT_SYSCALL = 1, /* about to run the `syscall` at pc */
	POINT_INPUT = 2,   /* at an instruction whose result is an input */
	POINT_FAULT = 3,   /* the instruction at pc faults */
	POINT_KILLED = 4,  /* the last tick before SIGKILL; only the count is known */
	POINT_PAUSE = 5,   /* about to run the instruction at pc, which uses memory */
};

/* detail: enum point_kind. Ticks count from the start of the image, over all of its threads. */
struct record_point {
	struct record head;
	uint64_t ticks, pc, digest;
};

/* A point at a system call, which stays unfinished until its thread's RECORD_RESULT. */
struct record_syscall {
	struct record_point point;
	uint64_t number, args[6];
};

/* RECORD_RESULT, RECORD_THREAD (the serial of the thread that runs next), RECORD_EXEC (the new
 * image), RECORD_STACK_LIMIT, RECORD_END (a wait status) and RECORD_THREAD_END (0). */
struct record_value {
	struct record head;
	uint64_t value;
};

/* Results that the kernel gives to a call which a signal interrupts. */
enum restart_code {
	RESTART_IF_ASKED = -512,
	RESTART_ALWAYS = -513, /* also: a signal came first, and the call was not made */
	RESTART_IF_UNHANDLED = -514,
	RESTART_BLOCK = -516,
};

enum {
	WRITE_DATA = 1 /* detail: the bytes were read from a file, socket or pipe */
};

/* RECORD_WRITE, and RECORD_POKE, which ignores the pages' protection. */
struct record_write {
	struct record head;
	uint64_t address;
	uint8_t bytes[];
};

/* The thread is about to run an instruction that reads and writes this memory without `lock`. It
 * read `value` where it paused, and others have written since. Putting that back loses their
 * updates, just as if the instruction had been in two parts. detail: the size. */
struct record_stale {
	struct record head;
	uint64_t address, value;
	uint64_t ticks, pc;	 /* of the pause */
	uint32_t points, unused; /* how many came before it at that tick */
};

/* RECORD_PATH (of the unfinished call) and RECORD_DESCRIPTOR (one that was open at the start). */
struct record_path {
	struct record head;
	int64_t fd;
	char path[];
};

/* detail: 1 for standard output, 2 for standard error. One write may give several records. */
struct record_output {
	struct record head;
	uint64_t sequence, address, size, digest;
};

enum {
	ARITHMETIC_FLAGS = 0x8d5
};

/* Finishes an input instruction. detail: a bit for each register in `values`. */
struct record_input {
	struct record head;
	uint64_t flags; /* the arithmetic ones, or INPUT_KEEPS_FLAGS */
	uint64_t values[];
};

#define INPUT_KEEPS_FLAGS UINT64_MAX

/* A system call that replay really makes. detail: its number. */
struct record_memory {
	struct record head;
	uint64_t args[5];
	int64_t result;
};

/* RECORD_MAP_FILE: a private mapping of a stored file. `offset` is within the stored file. */
struct record_map_file {
	struct record head;
	uint64_t address, size, offset;
	uint32_t protection, is_main;
	struct file_hash hash;
	char path[];
};

/* A mapping of memory that others can change. detail: 1 if the object starts afresh, empty. */
struct record_map_shared {
	struct record head;
	uint64_t address, size, offset, object;
	uint32_t protection;
	uint32_t is_private; /* its pages follow the object only until the program writes to them */
};

/* RECORD_SHARED_WRITE, and RECORD_SHARED_SIZE, whose `offset` is the object's new size. */
struct record_shared {
	struct record head;
	uint64_t object, offset;
	uint8_t bytes[];
};

/* RECORD_SHARED_HOLE: this part of the object holds only zeros. */
struct record_hole {
	struct record head;
	uint64_t object, offset, size;
};

enum registers_cause {
	REGISTERS_SET = 0,
	REGISTERS_SIGNAL_RETURN = 1,
	REGISTERS_PARKED = 2, /* of the thread that RECORD_PARKED has just named */
};

/* detail: enum registers_cause. `xstate` is in XSAVE's standard form, less trailing zeros. */
struct record_registers {
	struct record head;
	struct guest_regs regs;
	uint64_t fs_base, gs_base;
	uint8_t xstate[];
};

enum signal_effect {
	SIGNAL_HANDLED = 0, /* its frame and the handler's registers follow */
	SIGNAL_FATAL = 1,
};

/* detail: enum signal_effect. */
struct record_signal {
	struct record head;
	int32_t number, code;
};

enum spawn_kind {
	SPAWN_THREAD = 0,
	SPAWN_VFORK = 1, /* a process that borrows this image's memory */
	SPAWN_FORK = 2,	 /* a copy of this image, with a stream of its own */
};

/* detail: enum spawn_kind. The child starts as a copy of its parent, inside the same call. */
struct record_spawn {
	struct record head;
	uint32_t serial, image;
	uint64_t stack, fs_base;
	uint32_t shares_descriptors, unused;
	char name[];
};

/* The first record of an image that `exec` made. `strings` holds the thread's name and then the
 * arguments, each ended by a zero byte. */
struct record_image {
	struct record head;
	uint32_t serial, unused;
	char strings[];
};

enum continuation {
	CONTINUE_PAST_CHECKPOINT = 0, /* this stream held the events before it */
	CONTINUE_FROM_STATE = 1,      /* this stream held its state */
};

/* The last record of a stream whose image goes on in the `next`. detail: enum continuation. */
struct record_continue {
	struct record head;
	uint32_t checkpoint, state, next, unused;
};

/* The first record of a checkpoint's state. `command` holds arguments that end in zero bytes. */
struct record_state {
	struct record head;
	uint64_t ticks;
	char command[];
};

enum {
	PAGES_IN_CHUNK = 64 /* at most, in a stream that holds pages and not records */
};

struct page_reference {
	uint64_t hash;	   /* the first eight bytes of the page's XXH128 */
	uint64_t position; /* of its chunk */
	uint32_t stream, index;
};

/* The content of pages in a row, whatever their protection. */
struct record_pages {
	struct record head;
	uint64_t address;
	struct page_reference references[];
};

enum thread_start {
	STARTED_BY_EXEC = 0,
	STARTED_AS_THREAD = 1,
	STARTED_BY_FORK = 2,
};

/* A thread of a checkpoint. detail: POINT_SYSCALL if it is inside that, or else POINT_TICK. */
struct record_parked {
	struct record head;
	uint32_t serial, started;
	char name[];
};

enum jit_log {
	JIT_LOG_PERF_MAP = 0,
	JIT_LOG_PYPY = 1,
};

/* Bytes that the program wrote to a log in which its JIT names code. detail: enum jit_log. */
struct record_jit_log {
	struct record head;
	uint8_t bytes[];
};
