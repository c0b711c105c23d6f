/* The recording runtime's entry point: what happens between two stretches of translated code. */
#include "common/runtime/record/record.h"

enum {
	PROGRESS_TICKS = 1 << 20, /* between points, so that a killed run has a recent one */
	CALL_PROGRESS_TICKS = 4 * PROGRESS_TICKS, /* a point at another tick is cheaper */
	SYSCALL_TICKS = 512,			  /* what a call costs of a turn */
};

/* The supervisor sets must_share and then reads in_program, so one of us sees the other's store.
 * With no shared mapping, a whole stop of another process lies between those two, so the fence can
 * be saved. */
static bool may_run_program(void)
{
	struct recording_control *recording = &control.recording;

	if (LIKELY(!recording->shared_high))
		__atomic_store_n(&recording->in_program, true, __ATOMIC_RELEASE);
	else
		__atomic_store_n(&recording->in_program, true, __ATOMIC_SEQ_CST);
	if (LIKELY(!__atomic_load_n(&recording->must_share, __ATOMIC_SEQ_CST)))
		return true;
	recording->in_program = false;
	return false;
}

/* The log is up to date with where the thread is. `call` is the system call that it just made. */
static uint64_t resume(struct runtime_thread *thread, uint64_t call)
{
	if (UNLIKELY(control.recording.chaos) && call != NO_CALL && !thread->signal_pending)
		chaos_follow_call(thread, call);
	if (turn_is_over(thread) && !thread->signal_pending)
		turn_yield(thread);
	do {
		turn_share(thread);
		if (__atomic_load_n(&thread->signal_pending, __ATOMIC_RELAXED))
			host_call(HOST_DELIVER_SIGNAL, call, 0, 0);
		if (UNLIKELY(control.recording.checkpoint_due)) {
			park(thread, PARKED_READY);
			host_call(HOST_CHECKPOINT, 0, 0, 0);
			thread->recording.parked = NOT_PARKED;
		}
	} while (!may_run_program());
	control.recording.has_reported_writes = false;
	return lookup_continuation(thread);
}

static uint64_t poll(struct runtime_thread *thread, enum runtime_entry entry)
{
	struct recording_control *recording = &control.recording;
	const uint64_t progress = entry == ENTRY_TICK ? PROGRESS_TICKS : CALL_PROGRESS_TICKS;
	uint64_t now = control_ticks(&control);

	thread->recording.quantum -= (int64_t)(now - recording->last_poll);
	turn_grant_ticks(thread);
	if (is_muffled(thread))
		muffling_end_if_due(thread);
	if (!thread->signal_pending && !turn_is_over(thread) && !recording->must_share &&
	    !recording->checkpoint_due && now - recording->last_point < progress)
		return thread->continuation;
	if (entry == ENTRY_CALL_TICK)
		thread->continuation = 0;
	recording->in_program = false;
	log_point(POINT_TICK, &thread->regs);
	return resume(thread, NO_CALL);
}

static void lose_updates(const struct record_stale *stale)
{
	uint64_t value = 0;

	if (!access_read(stale->address, &value, stale->head.detail) || value == stale->value ||
	    !access_write(stale->address, &stale->value, stale->head.detail))
		return;

	struct record_stale *record = log_begin(RECORD_STALE, stale->head.detail, sizeof *record);

	*record = *stale;
	log_commit(&record->head);
}

/* The instruction must run straight after its old value has been put back. A signal's handler does
 * not return here, and a new translation would offer another pause. */
static uint64_t pause(struct runtime_thread *thread)
{
	struct recording_control *recording = &control.recording;

	if (!chaos_visit_site(thread) || thread->signal_pending)
		return thread->continuation;
	recording->in_program = false;
	log_point(POINT_PAUSE, &thread->regs);

	struct record_stale stale = { { sizeof stale, RECORD_STALE,
					recording->pause_site.update_size },
				      control.input_address,
				      0,
				      recording->last_point,
				      thread->regs.pc,
				      .points = recording->points - 1 };
	const bool has_read =
		stale.head.detail && access_read(stale.address, &stale.value, stale.head.detail);

	chaos_stall(thread);

	const uint64_t code = resume(thread, NO_CALL);

	if (has_read && code == thread->continuation)
		lose_updates(&stale);
	return code;
}

uint64_t runtime_handle(struct runtime_thread *thread, enum runtime_entry entry)
{
	if (entry <= ENTRY_UNSUPPORTED)
		return lookup_arrival(thread, entry);
	thread->generation = control.generation;
	if (entry == ENTRY_SYSCALL && clocks_read(thread))
		return thread->continuation;
	if (entry == ENTRY_TICK || entry == ENTRY_CALL_TICK)
		return poll(thread, entry);
	if (entry == ENTRY_PAUSE)
		return pause(thread);
	if (entry == ENTRY_SPIN) {
		turn_cut_short(thread);
		return thread->continuation;
	}
	if (entry == ENTRY_INPUT) {
		input_record(thread);
		return thread->continuation;
	}
	if (entry != ENTRY_RESUME)
		control.recording.in_program = false;
	if (entry == ENTRY_SYSCALL) {
		thread->recording.quantum -= SYSCALL_TICKS;
		return resume(thread, call_record(thread));
	}
	if (entry == ENTRY_FAULT)
		log_point(POINT_FAULT, &thread->regs);
	else
		turn_take(thread); /* which it gave up if it was stopped */
	turn_grant_ticks(thread);
	return resume(thread, NO_CALL);
}

uint64_t runtime_start_thread(struct runtime_thread *thread)
{
	thread->recording.tid = (int32_t)own_syscall(__NR_gettid);
	turn_take(thread);
	log_value(RECORD_RESULT, 0);
	guest_finish_syscall(thread, 0);
	if (control.recording.chaos)
		chaos_follow_call(thread, __NR_clone);
	return resume(thread, NO_CALL);
}
