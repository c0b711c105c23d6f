/* The choices of --chaos: where a thread stalls, and for how long. docs/recording.md has the aims.
 *
 * A race needs a switch in one of a few places, and few switches elsewhere, or the other thread is
 * done too early. So each instruction gets about the same chance however often it runs, and those
 * of a small module, which is mostly the user's own, get more. */
#include "common/runtime/record/record.h"

enum {
	STRENGTHS = 8, /* the last is calm */
	QUANTUM_BITS_MIN = 6,
	QUANTUM_BITS_MAX = 20,
	EVERY_TIME = 6, /* so many first passes of an instruction are all visits */
	LEVEL_MAX = 40, /* each two visits after those double the passes until the next */
	LEVELS_WHEN_ALONE = 8,
	SMALL_MODULE = 8 << 10,
	MODULE_ODDS_MAX = 64,
	LOCK_ODDS = 2,
	CALL_ODDS = 2,
	PROCESS_CALL_ODDS = 4,
	FRESH_THREADS = 64, /* for each of the first so many, all instructions are new again */

	/* In nanoseconds. */
	STALL_MIN = 100 * 1000,
	STALL_DOUBLINGS = 5,
	PROCESS_DOUBLINGS = 8, /* the other may have a program to start */
	FREE_PROCESS_STALLS = 25 * 1000 * 1000,
	TIMEOUT_STALL = 5500 * 1000, /* a waiter asks for Python's lock after 5 ms */
	FREE_STALLS = 8 * 1000 * 1000,
	TICK_TIME = 3,
};

struct counters {
	uint64_t passes_left[1 << PAUSE_COUNTER_BITS];
	uint8_t levels[1 << PAUSE_COUNTER_BITS];
};

_Static_assert(sizeof(struct counters) <= PRIVATE_SIZE - PAUSE_COUNTERS_AT, "layout.h");

static uint32_t threads_started;

static uint64_t choose(struct runtime_thread *thread, uint64_t count)
{
	return random_next(&thread->recording.chaos_random) % count;
}

/* The same for the whole run. */
static uint64_t run_choice(uint64_t which, uint64_t count)
{
	uint64_t state = global.schedule + which * HASH_MULTIPLIER;

	return random_next(&state) % count;
}

/* True once in `odds` times at the greatest strength, and half as often at each lower one. */
static bool happens(struct runtime_thread *thread, uint64_t odds)
{
	const uint64_t weakness = run_choice(0, STRENGTHS);

	return weakness != STRENGTHS - 1 && !choose(thread, odds * 2 << weakness);
}

int64_t chaos_quantum(struct runtime_thread *thread)
{
	const uint64_t least =
		QUANTUM_BITS_MIN + run_choice(1, QUANTUM_BITS_MAX - QUANTUM_BITS_MIN);

	return 1 +
	       (int64_t)choose(thread,
			       UINT64_C(2) << (least + choose(thread, QUANTUM_BITS_MAX - least)));
}

/* Stalls may take half of the run's time. */
static bool can_afford(uint64_t nanoseconds)
{
	return __atomic_load_n(&global.stalled, __ATOMIC_RELAXED) + nanoseconds <=
	       (global.has_forked ? FREE_PROCESS_STALLS : FREE_STALLS) +
		       ((uint64_t)clock_now() - global.first_nanoseconds) / 2;
}

bool chaos_visit_site(struct runtime_thread *thread)
{
	struct counters *counters = pointer_to(REGION_BASE + PAUSE_COUNTERS_AT);
	const struct pause_site site = control.recording.pause_site;
	const bool is_alone = !turn_is_contended();
	const unsigned level = MIN(
		counters->levels[site.counter] + (is_alone ? LEVELS_WHEN_ALONE : 1U), LEVEL_MAX);

	counters->levels[site.counter] = (uint8_t)level;
	counters->passes_left[site.counter] =
		level < EVERY_TIME ? 0 : choose(thread, UINT64_C(2) << (level - EVERY_TIME) / 2);
	if (is_alone)
		return false;

	const uint64_t odds = site.is_locked
				      ? LOCK_ODDS
				      : MIN(lookup_code_size(thread->regs.pc) / SMALL_MODULE + 1,
					    MODULE_ODDS_MAX);

	return happens(thread, odds) && (turn_is_wanted() || can_afford(STALL_MIN));
}

static uint64_t sleep_if_affordable(uint64_t nanoseconds)
{
	if (!can_afford(nanoseconds))
		return 0;
	sleep_for(nanoseconds);
	return nanoseconds;
}

static uint64_t sleep_a_while(struct runtime_thread *thread, unsigned doublings)
{
	const uint64_t least = (uint64_t)STALL_MIN << choose(thread, doublings);

	return sleep_if_affordable(least + choose(thread, least)) ?: sleep_if_affordable(STALL_MIN);
}

/* A thread that has just been started or woken needs some time to ask for the turn. One that
 * waits for a time may do something else once that is over. */
void chaos_stall(struct runtime_thread *thread)
{
	const uint64_t ticks = control_ticks(&control);
	const bool sleeps = !turn_is_wanted() || choose(thread, 2);

	park(thread, PARKED_READY);
	turn_release();

	uint64_t slept = sleeps ? sleep_a_while(thread, STALL_DOUBLINGS) : 0;

	if (__atomic_load_n(&control.recording.timed_waits, __ATOMIC_RELAXED))
		slept += sleep_if_affordable(TIMEOUT_STALL);
	turn_take(thread);

	const uint64_t used = (control_ticks(&control) - ticks) * TICK_TIME;

	__atomic_add_fetch(&global.stalled, slept - MIN(slept, used), __ATOMIC_RELAXED);
}

static bool starts_thread(uint64_t number)
{
	return number == __NR_clone || number == __NR_clone3 || number == __NR_fork;
}

/* Through which other processes may see its work. */
static bool is_outward(uint64_t number)
{
	const struct syscall_row *row = syscall_row(number);

	return row && (row->fd_arg || row->path_arg) && !(row->flags & SYSCALL_MEMORY);
}

void chaos_follow_call(struct runtime_thread *thread, uint64_t number)
{
	const bool has_started = starts_thread(number);
	const bool is_contended = turn_is_contended();

	if (has_started && is_contended && ++threads_started <= FRESH_THREADS)
		memset(pointer_to(REGION_BASE + PAUSE_COUNTERS_AT), 0, sizeof(struct counters));
	if (is_contended) {
		if (has_started ? !choose(thread, 3) : happens(thread, CALL_ODDS))
			chaos_stall(thread);
	} else if (has_started ? !choose(thread, 3)
			       : global.has_forked && is_outward(number) &&
					 happens(thread, PROCESS_CALL_ODDS)) {
		__atomic_add_fetch(&global.stalled, sleep_a_while(thread, PROCESS_DOUBLINGS),
				   __ATOMIC_RELAXED);
	}
}
