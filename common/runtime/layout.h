/* Where things are in calltrace's region of a traced process. Assembly and the linker script
 * include this too. */
#pragma once

#include "common/trace/region.h"

/* Private to the address space, so that fork copies it. */
#define RUNTIME_SYMBOLS_AT 0x200
#define RUNTIME_DATA_AT 0x40000
#define SERVICE_STACK_TOP_AT 0x80000 /* for calls that the supervisor makes */
#define RETURN_TABLE_AT 0x80000	     /* these tables are aligned to their size */
#define JUMP_TABLE_AT 0x100000
#define PYTHON_MOVES_AT 0x180000
#define PAUSE_COUNTERS_AT PYTHON_MOVES_AT /* recording has no use for those */
#define PAUSE_COUNTER_BITS 14
#define LOOKUP_TABLE_SLOTS 0x10000
#define PRIVATE_SIZE 0x200000 /* one huge page */

/* Shared with the supervisor: `struct control` and the log. Replay has two logs, and two buffers of
 * call events, each followed by a guard page. */
#define CONTROL_AT 0x200000
#define LOG_AT 0x220000
#define RECORD_LOG_SIZE 0x80000
#define REPLAY_LOG_SIZE 0x200000
#define EVENTS_AT (LOG_AT + 2 * REPLAY_LOG_SIZE)
#define EVENTS_SIZE 0x300000
#define EVENTS_STRIDE (EVENTS_SIZE + 0x1000)
#define RECORD_CONTROL_SIZE (LOG_AT + RECORD_LOG_SIZE - CONTROL_AT)
#define WATCH_AT (EVENTS_AT + 2 * EVENTS_STRIDE) /* `struct watch` */
#define WATCH_SIZE 0x22000
#define BERTHS_AT (WATCH_AT + WATCH_SIZE) /* `struct berth` */
#define BERTHS_SIZE 0x100000
#define REPLAY_CONTROL_SIZE (BERTHS_AT + BERTHS_SIZE - CONTROL_AT)

/* Shared by all the processes of a recording. */
#define GLOBAL_AT 0xf00000
#define GLOBAL_SIZE 0x10000

/* Translated code, within reach of a 32-bit displacement from all the above. */
#define CACHE_AT 0x1000000
#define CACHE_BASE (REGION_BASE + CACHE_AT)
#define CACHE_SIZE_MAX 0x40000000

/* An area for each thread: its runtime stack, then `struct runtime_thread`, then scratch. */
#define THREADS_AT 0x80000000
#define THREAD_AREA_SIZE 0x18000
#define THREAD_STACK_SIZE 0x6000
#define THREAD_SCRATCH_AT 0x7000
#define THREADS_MAX 0x8000

/* Beyond the region: where to ask for scratch memory that a thread's area is too small for. */
#define BIG_SCRATCH_AT 0x200000000
#define BIG_SCRATCH_STRIDE 0x80000000
#define BIG_SCRATCH_PLACES 64

/* A thread stops for its supervisor by calling getpid, which every allow-list has, with this as
 * the sixth argument. */
#define HOST_SYSCALL 39
#define HOST_PASSWORD 0xca117ace5e1ec7ed

/* Direction and alignment checking, which must be off while the runtime runs. */
#define UNUSUAL_FLAGS 0x40400

/* Translated code enters the runtime at REGION_BASE + ENTRY_STRIDE * (enum runtime_entry). */
#define ENTRY_STRIDE 16
#define ENTRY_LIMIT 32

/* Offsets in `struct control`. */
#define CONTROL_SPILL_RCX 0
#define CONTROL_SPILL_R11 8
#define CONTROL_SPILL_RSP 16
#define CONTROL_THREAD 24
#define CONTROL_NEXT 32
#define CONTROL_ENTRY 40

/* Offsets in `struct runtime_thread`. */
#define THREAD_FLAGS 128
#define THREAD_PC 136
#define THREAD_CONTINUATION 144
#define THREAD_SIGNAL_PENDING 152
