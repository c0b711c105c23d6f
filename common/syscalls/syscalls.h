/* What each system call reads, writes and may block on.
 *
 * This folder is freestanding: it is also compiled into the runtime inside the tracee, where there
 * is no C library (but memcpy and memset), no vector register, no writable static data, and only
 * a few kilobytes of stack. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	SYSCALL_ARGS = 6,
	SYSCALL_MAX_OUTPUTS = 4,
};

enum syscall_flag {
	SYSCALL_MAY_BLOCK = 1 << 0, /* can wait for another thread or process, without bound */
	SYSCALL_SLEEPS = 1 << 1,    /* waiting is its purpose; comes with SYSCALL_MAY_BLOCK */
	SYSCALL_MEMORY = 1 << 2,    /* only manages memory */
	SYSCALL_WRITES_FILE =
		1 << 3,		    /* changes the bytes or size of the file at `written_fd_arg` */
	SYSCALL_OPENS = 1 << 4,	    /* its result is a new descriptor */
	SYSCALL_UNKNOWN = 1 << 5,   /* an ioctl or the like whose writes the table cannot tell */
	SYSCALL_DIRECT_IO = 1 << 6, /* set by the caller; see syscall_may_overfill */
};

/* Argument positions are stored from 1, so that 0 means none. */
struct syscall_row {
	const char *name;
	uint16_t flags;		/* enum syscall_flag, for the call in general */
	uint8_t refusal;	/* if not 0, the call is never made, and fails with this errno */
	uint8_t fd_arg;		/* the descriptor that it concerns; the folder, if it has a path */
	uint8_t path_arg;	/* the path that it concerns */
	uint8_t written_fd_arg; /* the descriptor that it writes to */
};

/* The row of a call, or NULL if the table has none. */
const struct syscall_row *syscall_row(uint64_t number);

/* Private to this folder: a place that one call may write to. rules.h explains the fields. */
struct syscall_output {
	uint64_t address;
	uint32_t capacity; /* in bytes; in entries for vectors and arrays of messages */
	uint16_t unit;
	uint8_t shape, when, traits, arg, count_arg;
};

/* One call on its way through the kernel. If the kernel continues it as restart_syscall, it is
 * still this call: keep the struct, and any scratch memory, and set the new result. */
struct syscall_call {
	uint64_t number;
	uint64_t args[SYSCALL_ARGS];
	int64_t result; /* may be one of the kernel's restart codes, -512 to -516 */
	unsigned flags; /* enum syscall_flag, for these arguments */
	int refusal;	/* as in the row, for these arguments */

	/* Private to this folder. */
	unsigned output_count;
	struct syscall_output outputs[SYSCALL_MAX_OUTPUTS];
	bool copied_back;
};

/* Checked access to the program's memory. Each returns false if any byte is out of reach. They
 * cost a system call, so the common calls do without them. */
struct syscall_memory {
	bool (*read)(uint64_t address, void *to, size_t size);
	bool (*write)(uint64_t address, const void *from, size_t size);
};

enum syscall_range_flag {
	RANGE_DATA = 1,	    /* bytes read from a file, socket or pipe */
	RANGE_UNPROVEN = 2, /* the kernel may not have touched all of it: it may be unmapped,
			     * or read-only */
};

typedef void syscall_range_fn(void *context, uint64_t address, uint64_t size, unsigned flags);

/* Before the call: given `number` and `args`, fills in the rest, and notes what the kernel will
 * overwrite but syscall_outputs needs. A call with no row is refused with ENOSYS. */
void syscall_prepare(struct syscall_call *call, const struct syscall_memory *memory);

/* After the call: whether it is a read that, under O_DIRECT, may have written past its result. If
 * so, and the descriptor has O_DIRECT, add SYSCALL_DIRECT_IO to `flags` before syscall_outputs. */
bool syscall_may_overfill(const struct syscall_call *call);

/* After the call: visits ranges that cover every byte that it wrote to the program's memory.
 * They may overlap. After a success this reads the call's vectors and lengths directly, so it must
 * run in the program's address space. */
void syscall_outputs(const struct syscall_call *call, const struct syscall_memory *memory,
		     syscall_range_fn *visit, void *context);

/* After a call of the write or send family: visits the bytes that it sent, in order. Needs only
 * `number`, `args` and `result`, and reads only through `memory`. */
void syscall_sent(const struct syscall_call *call, const struct syscall_memory *memory,
		  syscall_range_fn *visit, void *context);

/* A call that may block must not write to the program's memory while other threads run. These
 * three make it write to scratch memory instead.
 *
 * The bytes of scratch memory that a prepared call needs; 0 if it writes nothing or cannot block.
 * Scratch memory starts on a page boundary. */
size_t syscall_scratch_size(const struct syscall_call *call, const struct syscall_memory *memory);

/* Fills `args` with the arguments to give the kernel, and `scratch` with what it will read. Given
 * less than it needs, but at least a page, it shortens reads of bytes to fit. */
void syscall_redirect(const struct syscall_call *call, const struct syscall_memory *memory,
		      void *scratch, size_t scratch_size, uint64_t args[SYSCALL_ARGS]);

/* Copies what the kernel wrote, and no other byte, to where the program asked for it. Turns the
 * result into -EFAULT if that cannot be done, or if another thread changed the call's vectors.
 * syscall_outputs then works as for any call, and no longer needs `scratch`. */
void syscall_copy_back(struct syscall_call *call, const struct syscall_memory *memory,
		       const void *scratch);
