/* The vocabulary of the tables: where a call writes, how much, and after which results. */
#pragma once

#include "common/base/macros.h"
#include "common/syscalls/syscalls.h"

enum {
	MAX_TRANSFER = 0x7ffff000, /* the kernel moves no more than this in one call */
	SOCKET_ADDRESS_BYTES = 128,
};

enum output_shape {
	SHAPE_WHOLE = 1, /* all of the buffer */
	SHAPE_RESULT,	 /* as many units as the result says */
	SHAPE_TYPED,	 /* a System V message: a long, then as many bytes as the result says */
	SHAPE_MEASURED,	 /* as many bytes as the word behind `count_arg` says after the call */
	SHAPE_OFFERED,	 /* as many as that word says before the call; in rules only */
	SHAPE_VECTOR,	 /* the result's bytes, spread over an array of iovec */
	SHAPE_MESSAGE,	 /* a msghdr and all that it points to */
	SHAPE_MESSAGES,	 /* an array of mmsghdr and all that they point to */
};

/* The results after which an output counts. All count after EFAULT, which can come half-way. */
enum output_when {
	WHEN_ZERO = 1 << 0,
	WHEN_POSITIVE = 1 << 1,
	WHEN_INTERRUPTED = 1 << 2, /* EINTR or a restart code */
	WHEN_INVALID = 1 << 3,	   /* EINVAL */
	WHEN_OTHER_ERROR = 1 << 4,
	WHEN_SUCCESS = WHEN_ZERO | WHEN_POSITIVE,
	WHEN_FAILURE = WHEN_INTERRUPTED | WHEN_INVALID | WHEN_OTHER_ERROR,
	WHEN_ALWAYS = WHEN_SUCCESS | WHEN_FAILURE,
};

enum output_trait {
	TRAIT_DATA = RANGE_DATA,
	TRAIT_UNPROVEN = RANGE_UNPROVEN,
	TRAIT_SPARSE = 1 << 2,	  /* all of it is writable, but the kernel skips some bytes */
	TRAIT_INT_COUNT = 1 << 3, /* the count has 32 bits, and a negative one fails the call */
	TRAIT_SHRINKS = 1 << 4,	  /* a lower count only makes the call return less */
	TRAIT_BLOCKS = 1 << 5,	  /* under O_DIRECT, a short read may write to all of it */
	TRAITS_INEXACT = TRAIT_UNPROVEN | TRAIT_SPARSE,
};

/* The buffer at `arg` holds `unit` bytes, times the count at `count_arg` if there is one. That
 * count is first divided by 2 to the power `count_shift`, rounding up. */
struct output_rule {
	uint16_t unit;
	uint8_t arg, count_arg, count_shift;
	uint8_t shape, when, traits;
};

/* clang-format off */
#define RULE(shape_, arg_, count_arg_, unit_, when_, traits_) \
	{ .shape = (shape_), .arg = (arg_), .count_arg = (count_arg_), .unit = (unit_), \
	  .when = (when_), .traits = (traits_) }
/* clang-format on */

/* An object of a type, or a count of bytes, that a successful call fills. */
#define OBJECT(arg, type) BYTES(arg, sizeof(type))
#define BYTES(arg, size) RULE(SHAPE_WHOLE, arg, 0, size, WHEN_SUCCESS, 0)
#define OBJECT_WHEN(arg, type, when) RULE(SHAPE_WHOLE, arg, 0, sizeof(type), when, 0)
/* A buffer that it may fill, wholly or partly, or leave alone. */
#define AT_MOST(arg, size, when) RULE(SHAPE_WHOLE, arg, 0, size, when, TRAIT_UNPROVEN)
#define AT_MOST_COUNT(arg, count_arg, unit, when)                                                  \
	RULE(SHAPE_WHOLE, arg, count_arg, unit, when, TRAIT_UNPROVEN)
/* A buffer of which the result counts the units filled. A count of 0 only asks for the size. */
#define FILLED(arg, count_arg, unit, traits)                                                       \
	RULE(SHAPE_RESULT, arg, count_arg, unit, WHEN_POSITIVE, traits)
/* A buffer whose size is in a 32-bit word behind another argument; that word is written too. */
#define OFFERED(arg, length_arg, unit)                                                             \
	RULE(SHAPE_OFFERED, arg, length_arg, unit, WHEN_ALWAYS, TRAIT_UNPROVEN)

/* One command of a call that has many, such as ioctl. */
struct command_row {
	uint32_t command;
	uint8_t flags; /* enum syscall_flag, added to the call's */
	uint8_t refusal;
	struct output_rule output;
};

/* clang-format off */
#define COMMAND(command_) { .command = (command_) }
#define COMMAND_WITH(command_, flags_) { .command = (command_), .flags = (flags_) }
#define COMMAND_OUT(command_, ...) { .command = (command_), .output = __VA_ARGS__ }
#define COMMAND_WAITS_OUT(command_, ...) \
	{ .command = (command_), .flags = SYSCALL_MAY_BLOCK, .output = __VA_ARGS__ }
#define COMMAND_REFUSED(command_, error) { .command = (command_), .refusal = (error) }
/* clang-format on */

struct table_entry {
	struct syscall_row row;
	/* It does not wait if this argument has any bit of the mask, or, with no mask, is 0. */
	uint8_t no_wait_arg;
	uint16_t no_wait_mask;
	struct output_rule outputs[SYSCALL_MAX_OUTPUTS];
};

/* The entry of a call, or NULL if the table has none. */
const struct table_entry *syscall_entry(uint64_t number);

static inline uint64_t syscall_arg(const struct syscall_call *call, unsigned position)
{
	return call->args[position - 1];
}

/* Adds the outputs that a rule gives for the call's arguments. */
void syscall_apply_rule(struct syscall_call *call, const struct syscall_memory *memory,
			const struct output_rule *rule);

/* Applies the row for `command`. Returns false if there is none. */
bool syscall_apply_command(struct syscall_call *call, const struct syscall_memory *memory,
			   const struct command_row *rows, size_t count, uint32_t command);

/* Adds a buffer that the call may fill, at an address that need not be an argument. Scratch memory
 * cannot stand in for it, so this is not for calls that block. */
void syscall_add_buffer(struct syscall_call *call, uint64_t address, uint64_t size,
			enum output_when when);
