/* Takes the debuggee back, to the latest trap or to a thread's previous instruction. */
#include "replayer/gdb/debuggee/private.h"

/* A search of the past, in which later finds replace earlier ones. */
struct retrospect {
	struct debuggee *debuggee;
	struct resumption how;
	bool is_found;

	struct pause hit; /* a PAUSE_TRAPPED, if there is one */
	struct moment hit_at;
	bool is_by_kernel;

	bool has_point; /* the stepping thread has passed one, last at these ticks */
	uint64_t point_ticks;
};

static void on_begin(void *context, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	struct retrospect *search = context;

	(void)parent, (void)spawn;
	view->state = search;
	traps_apply(&search->debuggee->traps, view, false);
}

static void on_look(void *context, struct replay_view *view, const struct look *look)
{
	struct retrospect *search = context;
	struct pause hit = { .kind = PAUSE_TRAPPED };

	if (!traps_match(&search->debuggee->traps, view, look, &hit.trap) ||
	    (search->how.only && search->how.only != threads_running(search->debuggee, view)))
		return;
	search->hit = hit;
	search->hit_at = look->moment;
	search->is_by_kernel =
		look->event.kind == LOOK_ACCESS && look->event.flags & ACCESS_BY_KERNEL;
	search->is_found = true;
}

static void on_record(struct replay_view *view, const struct record *record,
		      const struct guest_regs *regs)
{
	struct retrospect *search = view->state;

	(void)regs;
	if ((record->kind != RECORD_POINT && record->kind != RECORD_SYSCALL) ||
	    search->how.stepping != threads_running(search->debuggee, view))
		return;
	search->point_ticks = ((const struct record_point *)record)->ticks;
	search->is_found = search->has_point = true;
}

static struct replay_observer observer_of(struct retrospect *search)
{
	return (struct replay_observer){ .context = search,
					 .reads_modules = true,
					 .begin = on_begin,
					 .record = search->how.stepping ? on_record : NULL,
					 .look = on_look,
					 .look_context = search };
}

static enum travel search_before(struct retrospect *search, struct moment before)
{
	const struct replay_observer observer = observer_of(search);

	search->is_found = search->has_point = false;
	return timeline_search_back(search->debuggee->timeline, before, &observer,
				    &search->is_found);
}

/* Going back, an access is reported once it is undone. */
static struct pause go_to_hit(const struct retrospect *search)
{
	struct moment moment = search->hit_at;

	if (search->is_by_kernel)
		timeline_previous(search->debuggee->timeline, moment, &moment);
	debuggee_go_to(search->debuggee, moment);
	return search->hit;
}

static struct pause continue_back(struct debuggee *debuggee, struct resumption how,
				  struct moment from)
{
	struct retrospect search = { .debuggee = debuggee, .how = how };
	const enum travel travel =
		debuggee->traps.inserted.count ? search_before(&search, from) : TRAVEL_EXHAUSTED;

	if (travel == TRAVEL_FOUND)
		return go_to_hit(&search);
	if (travel != TRAVEL_EXHAUSTED)
		return (struct pause){ .kind = PAUSE_INTERRUPTED,
				       .thread = debuggee->pause.thread };
	debuggee_go_to(debuggee, timeline_first(debuggee->timeline, from.image));
	return (struct pause){ .kind = PAUSE_AT_BEGINNING };
}

/* Finds the thread's last moment from one moment up to another, which are a few ticks apart. */
static bool find_last_moment(struct debuggee *debuggee, thread_number thread, struct moment from,
			     struct moment before, struct moment *last)
{
	struct replay *replay = timeline_visit(debuggee->timeline, from);
	bool is_found = false;

	if (!replay)
		return false;
	for (enum replay_arrival arrival = replay_run_to(replay, from);
	     arrival == ARRIVED && moment_compare(replay_now(replay), before) < 0;
	     arrival = replay_step(replay))
		if (threads_running(debuggee, replay_view(replay)) == thread) {
			*last = replay_now(replay);
			is_found = true;
		}
	replay_close(replay);
	return is_found;
}

/* A thread gives up its turn at a point, so its last instruction is within a tick of that. */
static struct pause return_to_thread(struct debuggee *debuggee, struct resumption how,
				     struct moment before)
{
	struct retrospect search = { .debuggee = debuggee, .how = how };

	for (enum travel travel; (travel = search_before(&search, before)) != TRAVEL_EXHAUSTED;) {
		if (travel != TRAVEL_FOUND)
			return (struct pause){ .kind = PAUSE_INTERRUPTED, .thread = how.stepping };
		if (!search.has_point)
			return go_to_hit(&search);

		const uint64_t ticks = MIN(search.point_ticks, before.ticks);
		const struct moment from = { .image = before.image, .ticks = ticks - !!ticks };
		const struct moment next = { .image = before.image, .ticks = ticks + 1 };
		struct moment last = from;
		const bool has_last =
			find_last_moment(debuggee, how.stepping, from,
					 moment_compare(next, before) < 0 ? next : before, &last);

		if (search.hit.kind == PAUSE_TRAPPED && moment_compare(search.hit_at, last) >= 0)
			return go_to_hit(&search);
		if (has_last) {
			debuggee_go_to(debuggee, last);
			return (struct pause){ .kind = PAUSE_STEPPED };
		}
		if (!ticks)
			break;
		search.hit = (struct pause){ 0 };
		before = from;
	}
	return (struct pause){ .kind = PAUSE_AT_BEGINNING, .thread = how.stepping };
}

/* Runs the instruction that was just undone in a copy, to see whether it is watched. */
static struct pause end_step(struct debuggee *debuggee)
{
	struct retrospect search = { .debuggee = debuggee };
	const struct replay_observer observer = observer_of(&search);
	struct replay *copy = traps_have_watches(&debuggee->traps)
				      ? replay_copy(debuggee->replay, &debuggee->failure)
				      : NULL;

	if (copy) {
		replay_observe(copy, &observer);
		replay_step(copy);
		replay_close(copy);
	}
	return search.hit.trap.type >= TRAP_WRITE ? search.hit
						  : (struct pause){ .kind = PAUSE_STEPPED };
}

static bool is_turn_of(struct debuggee *debuggee, thread_number thread, struct moment moment)
{
	struct replay *replay = timeline_visit(debuggee->timeline, moment);
	const bool is_its = replay && threads_running(debuggee, replay_view(replay)) == thread;

	if (replay)
		replay_close(replay);
	return is_its;
}

static bool has_run_by(const struct debuggee *debuggee, thread_number thread, struct moment moment)
{
	const struct census_thread *known = &debuggee->image->threads.items[thread - 1];

	return known->has_run && moment_compare(known->first, moment) <= 0;
}

static struct pause step_back(struct debuggee *debuggee, struct resumption how, struct moment from)
{
	struct moment previous;

	if (!timeline_previous(debuggee->timeline, from, &previous) ||
	    !has_run_by(debuggee, how.stepping, previous))
		return (struct pause){ .kind = PAUSE_AT_BEGINNING, .thread = how.stepping };
	if (debuggee->image->threads.count > 1 && !is_turn_of(debuggee, how.stepping, previous))
		return return_to_thread(debuggee, how, from);
	return debuggee_go_to(debuggee, previous) ? end_step(debuggee)
						  : (struct pause){ .kind = PAUSE_FAILED };
}

struct moment backward_shown_moment(struct debuggee *debuggee)
{
	const struct moment now = replay_now(debuggee->replay);
	struct moment previous;

	return debuggee->deliveries.count && debuggee->deliveries.items->is_fault &&
			       timeline_previous(debuggee->timeline, now, &previous)
		       ? previous
		       : now;
}

struct pause backward_resume(struct debuggee *debuggee, struct resumption how)
{
	const struct moment from = backward_shown_moment(debuggee);

	return how.stepping ? step_back(debuggee, how, from) : continue_back(debuggee, how, from);
}
