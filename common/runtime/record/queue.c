/* Waiting for the turn. Waiters take tickets, and only the one in front watches the turn, so a
 * hand-over costs the same however many wait.
 *
 * The queue only gives the order: `owner` alone says who has the turn. So a waiter that has died or
 * been stopped can safely be passed over. */
#include "common/runtime/record/record.h"

#include <errno.h>
#include <linux/futex.h>
#include <time.h>

enum {
	SPIN_CYCLES = 1 << 18, /* about twice what sleeping and being woken takes */
	SPINS_SKIPPED_MAX = 63,

	/* In nanoseconds. */
	QUEUE_PATIENCE = 4 * 1000 * 1000, /* for each waiter ahead */
	PATIENCE_MAX = 999 * 1000 * 1000,
};

static uint32_t load(const uint32_t *word)
{
	return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static bool replace(uint32_t *word, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

/* Returns false if the time ran out. */
static bool sleep_on(uint32_t *word, uint32_t value, uint64_t nanoseconds)
{
	const struct timespec limit = { 0, (long)MIN(nanoseconds, PATIENCE_MAX) };

	return own_syscall(__NR_futex, word, FUTEX_WAIT, value, &limit) != -ETIMEDOUT;
}

static void wake(uint32_t *word, uint32_t *has_sleeper)
{
	if (load(has_sleeper) && __atomic_exchange_n(has_sleeper, false, __ATOMIC_SEQ_CST))
		own_syscall(__NR_futex, word, FUTEX_WAKE, INT32_MAX);
}

static uint32_t *seat_of(struct turn *turn, uint32_t ticket)
{
	return &turn->seats[ticket % TURN_SEATS];
}

static void wake_seats(struct turn *turn, uint32_t first, uint32_t count)
{
	for (uint32_t i = 0; i < MIN(count, TURN_SEATS); i++)
		wake(seat_of(turn, first + i), seat_of(turn, first + i));
}

static bool is_abandoned(const struct turn *turn)
{
	return turn != &global.turn &&
	       __atomic_load_n(&control.recording.shares_memory, __ATOMIC_SEQ_CST);
}

static bool is_idle(uint32_t owner)
{
	return owner == TURN_FREE || owner & TURN_IN_CALL;
}

/* Negative if the ticket has been passed over. */
static int32_t waiters_ahead(const struct turn *turn, uint32_t ticket)
{
	return (int32_t)(ticket - load(&turn->front));
}

static bool spin(struct turn *turn, uint32_t ticket, uint32_t serial)
{
	for (const uint64_t start = __builtin_ia32_rdtsc();
	     __builtin_ia32_rdtsc() - start < SPIN_CYCLES; __builtin_ia32_pause())
		if (load(&turn->owner) == TURN_FREE && !waiters_ahead(turn, ticket) &&
		    replace(&turn->owner, TURN_FREE, serial))
			return true;
	return false;
}

/* Spinning is in vain where turns are long, or the owner needs this very core. So each failure
 * makes it rarer. */
static bool take_by_spinning(struct turn *turn, uint32_t ticket, struct recording_thread *own)
{
	if (!control.recording.hands_over || waiters_ahead(turn, ticket) > 1)
		return false;
	if (own->spins_to_skip) {
		own->spins_to_skip--;
		return false;
	}

	const bool has_taken = spin(turn, ticket, own->serial);

	own->spins_to_skip = own->spins_skipped =
		has_taken ? 0 : (uint8_t)MIN(2 * own->spins_skipped + 1, SPINS_SKIPPED_MAX);
	return has_taken;
}

static void wait_behind_others(struct turn *turn, uint32_t ticket)
{
	uint32_t *seat = seat_of(turn, ticket);

	__atomic_store_n(seat, true, __ATOMIC_SEQ_CST);

	const uint32_t front = load(&turn->front), ahead = ticket - front;

	if ((int32_t)ahead <= 0 || is_abandoned(turn) ||
	    sleep_on(seat, true, (uint64_t)ahead * QUEUE_PATIENCE))
		return;
	if (is_idle(load(&turn->owner)) && replace(&turn->front, front, ticket))
		wake_seats(turn, front, ahead);
}

/* Nobody is woken when the owner starts a call that may block, since most return at once. Instead
 * the waiter in front looks now and then. */
static bool take_from_front(struct turn *turn, uint32_t serial)
{
	const uint32_t calls = load(&turn->calls);

	__atomic_store_n(&turn->has_sleeper, true, __ATOMIC_SEQ_CST);

	const uint32_t owner = load(&turn->owner);

	if (owner == TURN_FREE)
		return replace(&turn->owner, owner, serial);
	if (is_abandoned(turn) || sleep_on(&turn->owner, owner, CALL_PATIENCE))
		return false;
	return owner & TURN_IN_CALL && calls == load(&turn->calls) &&
	       replace(&turn->owner, owner, serial);
}

static bool take_with_ticket(struct turn *turn, uint32_t ticket, struct recording_thread *own)
{
	if (take_by_spinning(turn, ticket, own))
		return true;
	if (waiters_ahead(turn, ticket) > 0) {
		while (waiters_ahead(turn, ticket) > 0 && !is_abandoned(turn))
			wait_behind_others(turn, ticket);
		if (!waiters_ahead(turn, ticket) && take_by_spinning(turn, ticket, own))
			return true;
	}
	while (!waiters_ahead(turn, ticket) && !is_abandoned(turn))
		if (take_from_front(turn, own->serial))
			return true;
	return false;
}

bool queue_is_empty(const struct turn *turn)
{
	return load(&turn->front) == load(&turn->back);
}

bool queue_take_turn(struct turn *turn, struct recording_thread *own)
{
	const uint32_t owner = load(&turn->owner);

	if (owner == own->serial ||
	    (is_idle(owner) && queue_is_empty(turn) && replace(&turn->owner, owner, own->serial)))
		return true;
	while (!is_abandoned(turn)) {
		const uint32_t ticket = __atomic_fetch_add(&turn->back, 1, __ATOMIC_SEQ_CST);

		if (!take_with_ticket(turn, ticket, own))
			continue;
		__atomic_store_n(&turn->has_sleeper, false, __ATOMIC_SEQ_CST);
		if (replace(&turn->front, ticket, ticket + 1))
			wake_seats(turn, ticket + 1, 1);
		return true;
	}
	return false;
}

void queue_free_turn(struct turn *turn)
{
	__atomic_store_n(&turn->owner, TURN_FREE, __ATOMIC_SEQ_CST);
	wake(&turn->owner, &turn->has_sleeper);
}

void queue_dismiss(struct turn *turn)
{
	const uint32_t front = load(&turn->front);

	wake_seats(turn, front, load(&turn->back) - front);
	wake(&turn->owner, &turn->has_sleeper);
}
