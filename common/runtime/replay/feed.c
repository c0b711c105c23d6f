/* Replay inside the process: runs to each point, checks it, and applies the records there.
 * The supervisor has checked every record's size. */
#include "common/runtime/replay/replay.h"

#include <asm/errno.h>
#include <sys/mman.h>

enum {
	SUPERVISOR_SOCKET = 0,
	LOG_AHEAD = 1024, /* bytes to prefetch by, as another core has written them */
};

static const enum gpr syscall_registers[] = { GPR_RDI, GPR_RSI, GPR_RDX, GPR_R10, GPR_R8, GPR_R9 };

static void check(bool holds, enum divergence divergence, uint64_t value)
{
	if (UNLIKELY(!holds))
		host_call(HOST_DIVERGED, divergence, value, 0);
}

static const struct record *peek(void)
{
	while (control.replay.log_cursor == control.replay.log_size)
		host_call(HOST_LOG, 0, 0, 0);
	return pointer_to(control.replay.log + control.replay.log_cursor);
}

static void consume(const struct record *record)
{
	control.replay.log_cursor += record_span(record);
	__builtin_prefetch((const uint8_t *)record + LOG_AHEAD);
}

static bool is_same_call(const struct record_syscall *call, const struct guest_regs *regs)
{
	const unsigned known = call->point.digest == NO_DIGEST ? 2 : COUNT_OF(syscall_registers);

	for (unsigned i = 0; i < known; i++)
		if (call->args[i] != regs->gpr[syscall_registers[i]])
			return false;
	return call->number == (uint32_t)regs->gpr[GPR_RAX];
}

static inline bool is_at(const struct record_point *point, enum point_kind kind,
			 const struct guest_regs *regs)
{
	unsigned wanted = point->head.detail;

	if (point->ticks != control_ticks(&control))
		return false;
	if (wanted == POINT_KILLED)
		return true;
	if (point->pc != regs->pc)
		return false;
	/* Replay skips an input instruction, so it lacks that instruction's results and faults. */
	if (kind == POINT_INPUT)
		return wanted == POINT_INPUT || wanted == POINT_FAULT;
	if (wanted != kind ||
	    (point->digest != NO_DIGEST && point->digest != guest_regs_digest(regs)))
		return false;
	return kind != POINT_SYSCALL || is_same_call((const void *)point, regs);
}

static inline void reach(const struct record_point *point, enum point_kind kind,
			 const struct guest_regs *regs)
{
	check(is_at(point, kind, regs), DIVERGED_POINT, kind);

	const uint32_t points =
		control.replay.point_ticks == point->ticks ? control.replay.points : 0;

	if (kind == POINT_SYSCALL && control.replay.wants_events &&
	    !control.replay.has_kept_stack) {
		events_add_position(EVENT_SYSCALL, regs);
		control.replay.has_kept_stack = true;
	}
	if (kind == POINT_SYSCALL) {
		control.replay.call_point.ticks = point->ticks;
		control.replay.call_point.pc = point->pc;
		control.replay.call_point.points = points;
	}
	control.replay.stopped_at = kind == POINT_PAUSE ? POINT_TICK : kind;
	control.replay.points = points + 1;
	control.replay.point_ticks = point->ticks;
	consume(&point->head);
}

/* Whichever lanes count these ticks, one runs out no later than at the last of them. */
static uint64_t budget_for(uint64_t ticks)
{
	return (ticks - 1) / TICK_LANES + 1;
}

/* Sets the tick budget so that the thread stops at the point, or soon after missing it, and does
 * not pass a halt. Returns false if it is at the point already. */
static inline bool aim_at(const struct record_point *point)
{
	bool at_tick = point->head.detail == POINT_TICK || point->head.detail == POINT_KILLED;
	uint64_t now = control_ticks(&control);

	control.replay.is_far_from_pause = point->head.detail != POINT_PAUSE || point->ticks != now;
	at_tick |= point->head.detail == POINT_PAUSE && point->ticks != now;
	if (point->ticks < now || (point->ticks == now && at_tick))
		return false;

	const uint64_t left = point->ticks - now, halt = control.replay.halt_ticks;

	control_grant_ticks(&control, MIN(at_tick ? budget_for(left) : left + 1,
					  halt > now ? budget_for(halt - now) : 1));
	return true;
}

/* For a thread that can run on. */
static void aim_again(void)
{
	const uint64_t now = control_ticks(&control), halt = control.replay.halt_ticks;

	if (control.replay.is_detached)
		control_grant_ticks(&control,
				    halt > now ? budget_for(MIN(halt - now, UINT32_MAX)) : 1);
	else
		aim_at((const void *)peek());
}

static void apply_input(struct runtime_thread *thread, const struct record_input *input)
{
	const uint64_t *value = input->values;

	check(control.replay.stopped_at == POINT_INPUT, DIVERGED_RECORD, 0);
	for (unsigned i = 0; i < GPR_COUNT; i++)
		if (input->head.detail >> i & 1)
			thread->regs.gpr[i] = *value++;
	if (input->flags != INPUT_KEEPS_FLAGS)
		thread->regs.flags ^= (thread->regs.flags ^ input->flags) & ARITHMETIC_FLAGS;
	thread->regs.pc += control.input.length;
	control.replay.stopped_at = POINT_TICK;
}

static void apply_result(struct runtime_thread *thread, const struct record_value *result)
{
	check(control.replay.stopped_at == POINT_SYSCALL, DIVERGED_RECORD, 0);
	guest_finish_syscall(thread, (int64_t)result->value);
	control.replay.stopped_at = POINT_TICK;
}

/* `rep movsb` is slow to start, and most often it is a time that is written. */
static void apply_write(const struct record_write *write)
{
	const size_t size = write->head.size - sizeof *write;

	if (size == sizeof(uint64_t[2]))
		__builtin_memcpy(pointer_to(write->address), write->bytes, sizeof(uint64_t[2]));
	else
		memcpy(pointer_to(write->address), write->bytes, size);
}

static void apply_memory(const struct record_memory *call)
{
	const uint64_t *args = call->args;
	int64_t result =
		own_syscall(call->head.detail, args[0], args[1], args[2], args[3], args[4]);

	if (call->head.detail == __NR_mremap && result == -EFAULT)
		result = host_call(HOST_RECORD, 0, 0, 0);
	if (call->head.detail == __NR_madvise &&
	    (args[2] == MADV_DONTFORK || args[2] == MADV_WIPEONFORK))
		control.replay.has_fork_advice = true;
	check(result == call->result, DIVERGED_MEMORY, (uint64_t)result);
	lookup_note_memory_call(call->head.detail, args, result);
}

static void apply_output(const struct record_output *output)
{
	check(output->digest == guest_bytes_digest(output->address, output->size), DIVERGED_OUTPUT,
	      0);
	if (control.replay.wants_output)
		host_call(HOST_RECORD, 0, 0, 0);
}

static void map_from_supervisor(uint64_t address, uint64_t size, uint32_t protection, int flags,
				uint64_t offset)
{
	host_call(HOST_RECORD, 0, 0, 0);

	int64_t fd = host_receive_descriptor(SUPERVISOR_SOCKET);
	int64_t result = own_syscall(__NR_mmap, address, size, protection,
				     flags | MAP_FIXED | MAP_NORESERVE, fd, offset);

	check((uint64_t)result == address, DIVERGED_MEMORY, (uint64_t)result);
	own_syscall(__NR_close, fd);
}

static inline void apply(struct runtime_thread *thread, const struct record *record)
{
	const struct record_write *write = (const void *)record;
	const struct record_stale *stale = (const void *)record;
	const struct record_map_file *file = (const void *)record;
	const struct record_map_shared *shared = (const void *)record;

	if (record->kind >= RECORD_MEMORY && record->kind != RECORD_THREAD)
		values_forget_pages();
	switch (record->kind) {
	case RECORD_RESULT:
		apply_result(thread, (const void *)record);
		break;
	case RECORD_WRITE:
		apply_write(write);
		break;
	case RECORD_STALE:
		memcpy(pointer_to(stale->address), &stale->value, record->detail);
		break;
	case RECORD_OUTPUT:
		apply_output((const void *)record);
		break;
	case RECORD_INPUT:
		apply_input(thread, (const void *)record);
		break;
	case RECORD_MEMORY:
		apply_memory((const void *)record);
		break;
	case RECORD_MAP_FILE:
		map_from_supervisor(file->address, file->size, file->protection, MAP_PRIVATE,
				    file->offset);
		break;
	case RECORD_MAP_SHARED:
		map_from_supervisor(shared->address, shared->size, shared->protection,
				    shared->is_private ? MAP_PRIVATE : MAP_SHARED, shared->offset);
		break;
	case RECORD_PATH:
	case RECORD_DESCRIPTOR:
	case RECORD_JIT_LOG:
		break;
	default:
		control.replay.has_kept_stack = false; /* it may be another thread from here */
		if (record->kind == RECORD_THREAD &&
		    switch_to_thread(thread, ((const struct record_value *)record)->value))
			break;
		/* The supervisor moves the cursor, and may come back by way of ENTRY_RESUME. */
		host_call(HOST_RECORD, 0, 0, 0);
		return;
	}
	consume(record);
}

/* The thread is about to run the instruction at its pc. Returns the translation. */
static uint64_t run_on(struct runtime_thread *thread)
{
	if (UNLIKELY(control.replay.sight.wants_arguments)) {
		control.replay.sight.wants_arguments = false;
		values_capture(&thread->regs, EVENT_ARGUMENTS);
	}
	if (LIKELY(control.replay.halt_ticks == UINT64_MAX ||
		   control_ticks(&control) < control.replay.halt_ticks))
		return lookup_continuation(thread);
	const uint64_t step = (uint64_t)host_call(HOST_HALT, 0, 0, 0);

	python_watch_renew(&thread->regs);
	aim_again();
	lookup_refresh_tables();
	return step ? step : lookup_continuation(thread);
}

/* `is_resumed` says that the supervisor has set the registers, perhaps another thread's. */
static uint64_t run_to_next_point(struct runtime_thread *thread, bool is_resumed)
{
	for (;;) {
		const struct record *record = peek();

		if (record->kind != RECORD_POINT && record->kind != RECORD_SYSCALL) {
			apply(thread, record);
			if (UNLIKELY(look_is_wanted(LOOK_ACCESS)))
				watch_note_record(&thread->regs, record);
			continue;
		}
		if (control.replay.stopped_at != POINT_TICK)
			check(record->detail == POINT_KILLED, DIVERGED_RECORD, 0);
		if (aim_at((const void *)record))
			break;
		reach((const void *)record, POINT_TICK, &thread->regs);
	}
	if (control.replay.wants_events)
		*(uint64_t *)events_add(EVENT_RECORDS, sizeof(uint64_t)) =
			control.replay.log_cursor;
	if (is_resumed)
		python_watch_renew(&thread->regs);
	return run_on(thread);
}

static void finish_saving_state(const struct guest_regs *regs)
{
	const enum input_kind kind = control.input.kind;

	if (kind == INPUT_EMULATED_XSAVE && peek()->detail == POINT_FAULT)
		return;
	if (kind == INPUT_EMULATED_XSAVE)
		xsave_emulate_save(regs, pointer_to(control.input_address));
	if (kind >= INPUT_X87_ENVIRONMENT)
		guest_clean_saved_state(kind, control.input_address);
}

static uint64_t observe(struct runtime_thread *thread, enum runtime_entry entry)
{
	struct event_look look = { .kind = LOOK_SPOT };

	if (entry == ENTRY_ACCESS && !watch_find_hit(&thread->regs, &look))
		return thread->continuation;
	if (!look_begin_entry(&thread->regs, entry))
		return thread->continuation;
	if (entry == ENTRY_SPOT || entry == ENTRY_ACCESS)
		look_tell(&thread->regs, look);
	else
		python_observe(&thread->regs, entry);
	if (!look_has_stopped())
		return thread->continuation;
	python_watch_renew(&thread->regs);
	aim_again();
	return run_on(thread);
}

static bool is_at_pause(const struct guest_regs *regs)
{
	const struct record_point *point = control.replay.is_detached ? NULL : (const void *)peek();

	return point && point->head.kind == RECORD_POINT && point->head.detail == POINT_PAUSE &&
	       point->ticks == control_ticks(&control) && point->pc == regs->pc;
}

uint64_t runtime_handle(struct runtime_thread *thread, enum runtime_entry entry)
{
	if (entry <= ENTRY_UNSUPPORTED)
		return lookup_arrival(thread, entry);
	thread->generation = control.generation;
	if (UNLIKELY(control.replay.is_detached) &&
	    (entry <= ENTRY_INPUT || entry >= ENTRY_FAULT)) {
		detached_take_entry(thread, entry);
		aim_again();
		return run_on(thread);
	}

	switch (entry) {
	case ENTRY_TICK:
		if (aim_at((const void *)peek()))
			return run_on(thread);
		reach((const void *)peek(), POINT_TICK, &thread->regs);
		break;
	case ENTRY_SYSCALL:
		reach((const void *)peek(), POINT_SYSCALL, &thread->regs);
		break;
	case ENTRY_XRSTOR:
		if (!control.replay.is_detached &&
		    is_at((const void *)peek(), POINT_FAULT, &thread->regs) &&
		    peek()->detail == POINT_FAULT) {
			reach((const void *)peek(), POINT_FAULT, &thread->regs);
			break;
		}
		xsave_emulate_restore(&thread->regs, pointer_to(control.input_address));
		return thread->continuation;
	case ENTRY_INPUT:
		finish_saving_state(&thread->regs);
		if (control.input.kind == INPUT_X87_ENVIRONMENT)
			return thread->continuation;
		reach((const void *)peek(), POINT_INPUT, &thread->regs);
		break;
	case ENTRY_FAULT:
		reach((const void *)peek(), POINT_FAULT, &thread->regs);
		break;
	case ENTRY_PAUSE:
		if (!is_at_pause(&thread->regs))
			return thread->continuation;
		reach((const void *)peek(), POINT_PAUSE, &thread->regs);
		thread->continuation =
			0; /* so that a new block begins, as after a change of thread */
		break;
	case ENTRY_RESUME:
		break;
	case ENTRY_STEPPED:
		thread->continuation = 0;
		return run_on(thread);
	case ENTRY_STACK_SWITCH:
		events_add_position(EVENT_STACK_SWITCH, &thread->regs);
		control.replay.has_kept_stack = false;
		return thread->continuation;
	case ENTRY_ARGUMENTS:
	case ENTRY_RESULT:
		values_capture(&thread->regs,
			       entry == ENTRY_RESULT ? EVENT_RESULT : EVENT_ARGUMENTS);
		return thread->continuation;
	default:
		return observe(thread, entry);
	}
	return run_to_next_point(thread, entry == ENTRY_RESUME);
}

/* In replay, threads are register sets that take turns on one real thread. */
uint64_t runtime_start_thread(struct runtime_thread *thread)
{
	return runtime_handle(thread, ENTRY_RESUME);
}
