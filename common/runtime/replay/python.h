/* What the files that follow Python offer each other. */
#pragma once

#include "common/python/bytecode.h"
#include "common/runtime/replay/replay.h"

#pragma GCC visibility push(hidden)

/* Each file has its own, so that a read compiles to one load. */
static const struct python_reader reader = { .layout = &control.replay.python.layout };

/* python.c: tells the builder of a code object unless it knows it, and returns its marks. */
unsigned python_introduce(const struct guest_regs *regs, uint64_t code);

/* python_watch.c: the looks within the running frame. */

static inline bool python_is_watched(void)
{
	return control.replay.sight.kinds & LOOKS_WITHIN_PYTHON;
}

/* These three come before the builder hears that another frame is current. */
void python_watch_call(const struct guest_regs *regs);
void python_watch_change(const struct guest_regs *regs, const struct event_python_frame *next,
			 bool by_jit);
void python_watch_leave(const struct guest_regs *regs, uint64_t next);

/* The JIT's code is running the frame. */
void python_watch_lose_lines(const struct guest_regs *regs);

/* One for each of these entries. */
void python_watch_move(const struct guest_regs *regs);
void python_watch_jit(const struct guest_regs *regs);
void python_watch_traceback(const struct guest_regs *regs);

/* python_moves.c: what it means that a frame goes from one instruction to another. */

struct python_move {
	int32_t skipped_line;  /* at which an instruction arrived that was fused with the last; or 0
				*/
	int32_t line;	       /* at which the frame now arrives, or 0 */
	bool has_left_skipped; /* it is on another line than that one */
	bool returns;
	bool reraises; /* in 3.11 alone */
};

/* The gate's bias before 3.11. */
uint64_t python_moves_bias(uint64_t code);

/* The meaning of the gate's latest move, which that frame has made. */
struct python_move python_moves_judge(uint64_t frame);

/* The line must be the same until the next reset. */
bool python_code_has_line(uint64_t code, int32_t line);

/* Translated code is not to enter the runtime for that move again. */
void python_moves_pass(uint64_t frame);

/* Undoes that for all moves. */
void python_moves_reset(void);

/* The code object is being freed. */
void python_moves_forget(uint64_t code, bool may_be_marked);

/* python_results.c: what frames return and raise, from 3.11 for the first two. */

/* The frame is about to run an instruction that returns. */
uint64_t python_returning(uint64_t frame);

/* The frame has just handed its caller the top of its stack. 0 if that cannot be told. */
uint64_t python_handed_over(const struct guest_regs *regs, uint64_t frame);

/* Tells of the exception that is on its way up, if there is one. `flags` are enum raise_flag. */
void python_tell_raise(const struct guest_regs *regs, enum look_kind kind, uint64_t frame,
		       uint32_t flags);

#pragma GCC visibility pop
