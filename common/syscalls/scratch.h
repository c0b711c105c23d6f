/* How scratch memory is laid out for a redirected call:
 *
 *   | plan | stand-in, snapshot | stand-in | ...  free  ... | piece 1 | piece 0 |
 *
 * The kernel writes to the stand-ins. Where the result does not tell which bytes it wrote, the
 * stand-in starts as a copy of the program's buffer, and a snapshot shows what changed. */
#pragma once

#include "common/syscalls/syscalls.h"

/* One of the program's buffers and its stand-in. */
struct scratch_piece {
	uint64_t program;
	uint64_t stand_in;
	uint32_t size;
	bool has_snapshot; /* directly after the stand-in */
};

struct scratch_plan {
	struct syscall_call call; /* as the kernel gets it */
	uint64_t buffers_digest;  /* of the program's buffers, before the wait */
	struct scratch_piece *pieces_end;
	size_t piece_count;
};

/* Pieces are numbered in the order of their stand-ins' addresses. */
static inline struct scratch_piece *scratch_piece(const struct scratch_plan *plan, size_t index)
{
	return plan->pieces_end - index - 1;
}

static inline bool scratch_is_needed(const struct syscall_call *call)
{
	return call->flags & SYSCALL_MAY_BLOCK && call->output_count > 0;
}
