/* Watches the running Python frame for its lines, its result and its exceptions.
 *
 * All that it knows can be read from the frame, so it can begin anywhere. */
#include "common/runtime/replay/python.h"

enum {
	REFERENCES_MAX = INT32_MAX
};

static struct {
	uint64_t frame, caller;
	uint64_t code;	/* 0 if there is no frame, or it is hidden */
	unsigned marks; /* those that the sight has a use for */
	bool is_generator;
	bool has_lost_lines; /* and has said so since its last line */
} watched;

/* What the moves that are passed over depend on. */
static struct sight passed_under;

static struct python_gate *const gate = &control.replay.python.gate;

static void check_passed_moves(const struct sight *sight)
{
	if (passed_under.kinds != sight->kinds || passed_under.marks != sight->marks ||
	    passed_under.line != sight->line) {
		python_moves_reset();
		passed_under = *sight;
	}
}

/* 3.11 frees a frame and its code before it makes the caller current. */
static bool may_read_frame(uint64_t frame)
{
	if (reader.layout->minor != 11)
		return true;
	if (!values_may_read(frame) || !values_may_read(python_frame_code(&reader, frame)))
		return false;
	return python_read_word(&reader, python_frame_code(&reader, frame)) - 1 < REFERENCES_MAX;
}

static uint64_t running_frame(const struct python_thread *thread)
{
	if (!thread->state)
		return 0;
	return thread->switched ? python_state_frame(&reader, thread->state)
				: -thread->frame_negated;
}

/* A generator that has just returned to this frame is still on the stack of handled exceptions. */
static uint64_t visible_code(uint64_t frame, uint64_t state)
{
	const uint64_t top = python_state_exc_info(&reader, state);
	const uint64_t code = python_frame_visible_code(&reader, frame, top);

	if (code || reader.layout->method != PYTHON_BY_STORES)
		return code;
	return python_frame_visible_code(
		&reader, frame, python_read_word(&reader, top + PYTHON_EXC_INFO_PREVIOUS_AT));
}

/* Before 3.11 a result is seen when its evaluation returns. */
static void open_gate(bool was_open)
{
	const bool by_offsets = reader.layout->method == PYTHON_BY_ENTRY;

	if (!(watched.marks & (by_offsets ? MARK_LINES : CODE_MARKS)))
		return;
	gate->field = watched.frame + reader.layout->frame_instruction;
	gate->bias = by_offsets ? python_moves_bias(watched.code) : 0;
	if (!was_open)
		gate->to = python_frame_position(&reader, watched.frame) + gate->bias;
}

void python_watch_renew(const struct guest_regs *regs)
{
	const struct python_thread *thread = &control.replay.python.thread;
	const uint64_t frame = python_is_watched() ? running_frame(thread) : 0;
	const bool was_open = gate->field && watched.frame == frame;

	gate->field = 0;
	watched.has_lost_lines &= watched.frame == frame;
	watched.frame = frame;
	watched.code = frame && may_read_frame(frame) ? visible_code(frame, thread->state) : 0;
	watched.marks = 0;
	if (!watched.code)
		return;
	watched.caller = python_frame_previous(&reader, frame);
	watched.is_generator = python_frame_owner(&reader, frame) == PYTHON_OWNER_GENERATOR;
	watched.marks = python_introduce(regs, watched.code) &
			((look_is_wanted(LOOK_PYTHON_LINE) ? MARK_LINES : 0) |
			 (look_is_wanted(LOOK_PYTHON_RETURN) ? MARK_CALLS : 0));
	check_passed_moves(&control.replay.sight);
	open_gate(was_open);
}

/* Lines. */

static bool is_wanted(int32_t line)
{
	const int32_t only = control.replay.sight.line;

	return line && watched.marks & MARK_LINES && (!only || line == only);
}

static void tell_line(const struct guest_regs *regs, int32_t line, uint32_t flags)
{
	watched.has_lost_lines = flags & LINE_UNSEEN;
	look_tell(regs, (struct event_look){ .kind = LOOK_PYTHON_LINE,
					     .frame = watched.frame,
					     .value = watched.code,
					     .line = line,
					     .flags = flags });
}

void python_watch_lose_lines(const struct guest_regs *regs)
{
	const int32_t only = control.replay.sight.line;

	if (!(watched.marks & MARK_LINES) || watched.has_lost_lines)
		return;
	watched.has_lost_lines = true;
	if (!only || python_code_has_line(watched.code, only))
		tell_line(regs, 0, LINE_UNSEEN);
}

static void tell_result(const struct guest_regs *regs, uint64_t object)
{
	look_tell(regs, (struct event_look){ .kind = LOOK_PYTHON_RETURN,
					     .frame = watched.frame,
					     .value = object });
}

static bool has_executor(void)
{
	if (reader.layout->minor < 14)
		return false;
	return python_read_word(&reader,
				control.replay.python.thread.state +
					python_bytecode_layout_of(reader.layout)->thread_executor);
}

void python_watch_move(const struct guest_regs *regs)
{
	const struct python_move move = python_moves_judge(watched.frame);
	const bool may_end = (move.returns || move.reraises) && watched.marks & MARK_CALLS;

	if (!is_wanted(move.skipped_line) && !is_wanted(move.line) && !may_end)
		python_moves_pass(watched.frame);
	if (has_executor()) {
		python_watch_lose_lines(regs);
		return;
	}
	if (is_wanted(move.skipped_line))
		tell_line(regs, move.skipped_line, move.has_left_skipped ? LINE_IS_PAST : 0);
	if (is_wanted(move.line))
		tell_line(regs, move.line, 0);
	if (may_end && move.returns)
		tell_result(regs, python_returning(watched.frame));
	else if (may_end)
		look_tell(regs, (struct event_look){ .kind = LOOK_PYTHON_RAISE,
						     .frame = watched.frame,
						     .flags = RAISE_IS_AHEAD });
}

static enum python_operation latest_operation(void)
{
	const struct python_bytecode bytecode = python_frame_bytecode(&reader, watched.frame);

	return python_instruction_at(&bytecode, python_bytecode_index(&bytecode, gate->to))
		.operation;
}

/* Returns whether the frame has moved with no hook seeing it. */
static bool catch_up(void)
{
	gate->from = gate->to;
	gate->to = python_frame_position(&reader, watched.frame) + gate->bias;
	return gate->to != gate->from;
}

/* Not all generated code is the JIT's. */
void python_watch_jit(const struct guest_regs *regs)
{
	if (catch_up() || (!watched.has_lost_lines &&
			   (has_executor() || latest_operation() == PYTHON_OP_EXECUTOR)))
		python_watch_lose_lines(regs);
}

/* That every move is seen rests on a habit of compilers, so it is checked here. Only 3.12 moves a
 * frame from elsewhere: to the target of a jump that the program monitors. */
void python_watch_call(const struct guest_regs *regs)
{
	if (!gate->field || !catch_up())
		return;
	if (reader.layout->minor == 12)
		python_watch_move(regs);
	else
		python_watch_lose_lines(regs);
}

/* Results and exceptions. */

static bool has_yielded(void)
{
	if (!watched.is_generator)
		return false;

	const enum python_operation latest = latest_operation();

	return latest != PYTHON_OP_RETURN_VALUE && latest != PYTHON_OP_RETURN_CONST;
}

static void tell_leaving(const struct guest_regs *regs, uint32_t flags)
{
	uint64_t caller = watched.caller;

	python_tell_raise(regs, LOOK_PYTHON_RAISE, watched.frame, flags | RAISE_LEAVES);
	while (caller && python_frame_is_shim(&reader, caller))
		caller = python_frame_previous(&reader, caller);
	if (!caller)
		python_tell_raise(regs, LOOK_PYTHON_UNCAUGHT, watched.frame, flags | RAISE_LEAVES);
}

void python_watch_change(const struct guest_regs *regs, const struct event_python_frame *next,
			 bool by_jit)
{
	/* From 3.15 the JIT keeps the top of the stack in registers. */
	const bool is_on_stack = !by_jit || reader.layout->minor < 15;

	if (!watched.code)
		return;
	if (next->previous == watched.frame)
		python_watch_call(regs);
	if (next->frame != watched.caller)
		return;
	if (next->raising)
		tell_leaving(regs, reader.layout->minor == 11 ? RAISE_FRAME_IS_GONE : 0);
	else if (watched.marks & MARK_CALLS && (by_jit || has_yielded()))
		tell_result(regs, is_on_stack ? python_handed_over(regs, watched.frame) : 0);
}

void python_watch_leave(const struct guest_regs *regs, uint64_t next)
{
	const uint64_t result = regs->gpr[GPR_RAX];

	if (!watched.code || next != watched.caller)
		return;
	if (!result)
		tell_leaving(regs, 0);
	else if (watched.marks & MARK_CALLS &&
		 (reader.layout->method == PYTHON_BY_ENTRY || has_yielded()))
		tell_result(regs, result);
}

void python_watch_traceback(const struct guest_regs *regs)
{
	if (watched.code)
		python_tell_raise(regs, LOOK_PYTHON_RAISE, watched.frame, 0);
}
