/* The turn: the lock under which the threads of a process, or all the processes that share memory,
 * run one at a time. The order in which it changes hands is what the log preserves. */
#include "common/runtime/record/record.h"

#include <time.h>

enum {
	POLL_TICKS = 1 << 13,	 /* in each lane */
	BUSY_LANES = 4,		 /* in a typical loop */
	QUANTUM_TICKS = 1 << 18, /* about a millisecond */
};

static struct turn *current_turn(void)
{
	return __atomic_load_n(&control.recording.shares_memory, __ATOMIC_ACQUIRE)
		       ? &global.turn
		       : &control.recording.turn;
}

void sleep_for(uint64_t nanoseconds)
{
	const struct timespec time = { 0, (long)nanoseconds };

	own_syscall(__NR_nanosleep, &time);
}

void turn_start_quantum(struct runtime_thread *thread)
{
	thread->recording.quantum = control.recording.chaos ? chaos_quantum(thread) : QUANTUM_TICKS;
	turn_grant_ticks(thread);
}

void turn_grant_ticks(struct runtime_thread *thread)
{
	int64_t quantum = thread->recording.quantum;

	control.recording.last_poll = control_ticks(&control);
	control_grant_ticks(&control, quantum > 0
					      ? MIN((uint64_t)quantum / BUSY_LANES + 1, POLL_TICKS)
					      : POLL_TICKS);
}

bool turn_is_contended(void)
{
	return (control.recording.thread_count > 1 || control.recording.shares_memory) &&
	       !control.recording.inspector;
}

void turn_take(struct runtime_thread *thread)
{
	const uint32_t serial = thread->recording.serial;
	uint32_t lent = serial | TURN_IN_CALL;

	if (!__atomic_compare_exchange_n(&current_turn()->owner, &lent, serial, false,
					 __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		while (!queue_take_turn(current_turn(), &thread->recording))
			continue;
	control.thread = (uint64_t)thread;
	thread->recording.parked = NOT_PARKED;
	if (control.recording.last_thread != serial) {
		control.recording.last_thread = serial;
		log_value(RECORD_THREAD, serial);
		turn_start_quantum(thread);
	}
	if (control.recording.shares_memory)
		sharing_catch_up(false);
}

void turn_release(void)
{
	queue_free_turn(current_turn());
}

void turn_lend(struct runtime_thread *thread, bool sleeps)
{
	struct turn *turn = current_turn();

	park(thread, PARKED_IN_CALL);
	if (sleeps) {
		turn_release();
		return;
	}
	__atomic_store_n(&turn->calls, turn->calls + 1, __ATOMIC_RELAXED);
	__atomic_store_n(&turn->owner, thread->recording.serial | TURN_IN_CALL, __ATOMIC_RELEASE);
}

bool turn_is_wanted(void)
{
	return !queue_is_empty(current_turn());
}

bool turn_is_over(const struct runtime_thread *thread)
{
	return thread->recording.quantum <= 0 && turn_is_contended() && turn_is_wanted();
}

void turn_cut_short(struct runtime_thread *thread)
{
	if (!control.recording.hands_over || !turn_is_contended() || !turn_is_wanted())
		return;
	thread->recording.quantum = 0;
	control_grant_ticks(&control, 1);
}

void turn_yield(struct runtime_thread *thread)
{
	park(thread, PARKED_READY);
	turn_release();
	turn_take(thread);
	turn_start_quantum(thread);
}

/* The process's own turn is never released again, so its waiters all move over. */
void turn_share(struct runtime_thread *thread)
{
	struct recording_control *recording = &control.recording;

	if (!recording->must_share)
		return;
	while (!host_call(HOST_SHARED_SETTLED, 0, 0, 0))
		sleep_for(CALL_PATIENCE);
	if (recording->shares_memory) {
		sharing_catch_up(false);
		return;
	}
	futex_guard_robust_locks(thread);
	queue_take_turn(&global.turn, &thread->recording);
	__atomic_store_n(&recording->shares_memory, true, __ATOMIC_SEQ_CST);
	queue_dismiss(&recording->turn);
	sharing_catch_up(true);
}

/* The supervisor sets must_share and then reads `holder`, so one of us sees the other's store.
 * The fence is saved as it is for in_program. */
void turn_hold_memory(struct runtime_thread *thread)
{
	struct recording_control *recording = &control.recording;

	for (;;) {
		__atomic_store_n(&recording->holder, thread->recording.serial, __ATOMIC_RELEASE);
		if (recording->shared_high)
			__atomic_thread_fence(__ATOMIC_SEQ_CST);
		if (!__atomic_load_n(&recording->must_share, __ATOMIC_SEQ_CST))
			return;
		turn_end_hold();
		turn_share(thread);
	}
}

void turn_end_hold(void)
{
	__atomic_store_n(&control.recording.holder, 0, __ATOMIC_RELEASE);
}
