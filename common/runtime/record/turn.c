/* The turn: the lock under which the threads of a process, or all the processes that share memory,
 * run one at a time. The order in which it changes hands is what the log preserves. */
#include "common/runtime/record/record.h"

#include <errno.h>
#include <linux/futex.h>
#include <time.h>

enum {
	POLL_TICKS = 1 << 14,	    /* in each lane */
	QUANTUM_TICKS = 1 << 18,    /* about a millisecond */
	CALL_PATIENCE = 150 * 1000, /* nanoseconds after which a call counts as blocked */
	OFFER_PATIENCE = 64,	    /* waits after which the woken thread counts as lost */
	SECOND = 1000 * 1000 * 1000,
};

static struct turn *current_turn(void)
{
	return __atomic_load_n(&control.recording.shares_memory, __ATOMIC_ACQUIRE)
		       ? &global.turn
		       : &control.recording.turn;
}

static bool claim(struct turn *turn, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&turn->owner, &from, to, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

static uint32_t load(const uint32_t *word)
{
	return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

void sleep_for(uint64_t nanoseconds)
{
	const struct timespec time = { 0, (long)nanoseconds };

	own_syscall(__NR_nanosleep, &time);
}

/* Nobody is woken when the owner starts a call that may block, since most return at once. Instead
 * the waiters look now and then: together, about once in each CALL_PATIENCE. */
static int64_t wait_a_while(struct turn *turn, uint32_t owner)
{
	uint64_t waiters = __atomic_add_fetch(&turn->waiters, 1, __ATOMIC_SEQ_CST);
	const struct timespec limit = { 0, (long)MIN(waiters * CALL_PATIENCE, SECOND - 1) };
	int64_t result = own_syscall(__NR_futex, &turn->owner, FUTEX_WAIT, owner, &limit);

	__atomic_sub_fetch(&turn->waiters, 1, __ATOMIC_SEQ_CST);
	return result;
}

/* `wanted` is NULL for whichever turn the process is under, which may change meanwhile. */
static void acquire(struct turn *wanted, uint32_t serial)
{
	unsigned offers_seen = 0;
	bool woken = false, call_lasted = true;

	for (;;) {
		struct turn *turn = wanted ? wanted : current_turn();
		uint32_t calls = load(&turn->calls), owner = load(&turn->owner);

		if (owner == serial)
			return;
		offers_seen = owner == TURN_OFFERED ? offers_seen + 1 : 0;
		if (owner == TURN_FREE || (owner & TURN_IN_CALL && call_lasted) ||
		    (owner == TURN_OFFERED && (woken || offers_seen > OFFER_PATIENCE))) {
			if (claim(turn, owner, serial))
				return;
			continue;
		}

		int64_t result = wait_a_while(turn, owner);

		woken = result == 0;
		call_lasted = result == -ETIMEDOUT && calls == load(&turn->calls);
	}
}

static void start_quantum(struct runtime_thread *thread)
{
	thread->recording.quantum = control.recording.chaos ? chaos_quantum(thread) : QUANTUM_TICKS;
	turn_grant_ticks(thread);
}

void turn_grant_ticks(struct runtime_thread *thread)
{
	int64_t quantum = thread->recording.quantum;

	control.recording.last_poll = control_ticks(&control);
	control_grant_ticks(&control,
			    quantum > 0 ? MIN((uint64_t)quantum, POLL_TICKS) : POLL_TICKS);
}

static void catch_up_with_others(bool always)
{
	const uint32_t own = control.recording.image + 1;

	if (load(&global.turn.last_image) == own && !always)
		return;
	global.turn.last_image = own;
	host_call(HOST_SHARED_TURN, 0, 0, 0);
}

bool turn_is_contended(void)
{
	return (control.recording.thread_count > 1 || control.recording.shares_memory) &&
	       !control.recording.inspector;
}

void turn_take(struct runtime_thread *thread)
{
	uint32_t serial = thread->recording.serial;

	if (!claim(current_turn(), serial | TURN_IN_CALL, serial))
		acquire(NULL, serial);
	control.thread = (uint64_t)thread;
	thread->recording.parked = NOT_PARKED;
	if (control.recording.last_thread != serial) {
		control.recording.last_thread = serial;
		log_value(RECORD_THREAD, serial);
		start_quantum(thread);
	}
	if (control.recording.shares_memory)
		catch_up_with_others(false);
}

void turn_release(void)
{
	struct turn *turn = current_turn();

	__atomic_store_n(&turn->owner, TURN_OFFERED, __ATOMIC_SEQ_CST);
	if (load(&turn->waiters) && own_syscall(__NR_futex, &turn->owner, FUTEX_WAKE, 1) == 1)
		return;
	if (claim(turn, TURN_OFFERED, TURN_FREE) && load(&turn->waiters))
		own_syscall(__NR_futex, &turn->owner, FUTEX_WAKE, 1);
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
	return load(&current_turn()->waiters);
}

bool turn_is_over(const struct runtime_thread *thread)
{
	return thread->recording.quantum <= 0 && turn_is_contended() && turn_is_wanted();
}

void turn_yield(struct runtime_thread *thread)
{
	park(thread, PARKED_READY);
	turn_release();
	turn_take(thread);
	start_quantum(thread);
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
		catch_up_with_others(false);
		return;
	}
	futex_guard_robust_locks(thread);
	acquire(&global.turn, thread->recording.serial);
	__atomic_store_n(&recording->shares_memory, true, __ATOMIC_SEQ_CST);
	own_syscall(__NR_futex, &recording->turn.owner, FUTEX_WAKE, INT32_MAX);
	catch_up_with_others(true);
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
