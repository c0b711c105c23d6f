/* Runs the debuggee forward, to a trap, a signal, the end of a step or the end of its image. */
#include "replayer/gdb/debuggee/private.h"

#include <signal.h>
#include <string.h>

enum {
	SCRATCH_SLICE_TICKS = 1 << 24 /* between two checks for Ctrl-C */
};

/* One resumption, while the replay's observer is told of it. */
struct run {
	struct resumption how;
	struct replay *replay;
	bool is_scratch;
	struct moment start;
	bool passes_start;     /* the debugger has seen the breakpoint there */
	bool is_at_fault;      /* the latest point is one */
	bool is_in_step;       /* one instruction is being run */
	thread_number awaited; /* it halts when this thread gets its turn; or 0 */

	struct pause breakpoint, watchpoint; /* each a PAUSE_TRAPPED once one is hit */
	bool is_access_ahead;		     /* the watchpoint's instruction has yet to run */
};

static thread_number running(const struct debuggee *debuggee, struct replay_view *view)
{
	return debuggee->run->is_scratch ? debuggee->scratch.thread
					 : threads_running(debuggee, view);
}

static bool is_hit(const struct pause *pause)
{
	return pause->kind == PAUSE_TRAPPED;
}

static void on_look(void *context, struct replay_view *view, const struct look *look)
{
	struct debuggee *debuggee = context;
	struct run *run = debuggee->run;
	struct pause hit = { .kind = PAUSE_TRAPPED };

	if (!run || !traps_match(&debuggee->traps, view, look, &hit.trap))
		return;
	hit.thread = running(debuggee, view);
	if (run->how.only && !run->how.stepping && hit.thread != run->how.only)
		return;
	if (look->event.kind == LOOK_SPOT) {
		if (run->is_in_step ||
		    (run->passes_start && moment_compare(look->moment, run->start) == 0))
			return;
		run->breakpoint = hit;
	} else if (!is_hit(&run->watchpoint)) {
		run->watchpoint = hit;
		run->is_access_ahead = !run->is_in_step && !(look->event.flags & ACCESS_BY_KERNEL);
	}
	if (!run->is_in_step)
		replay_view_halt(view);
}

static bool is_quiet(const struct debuggee *debuggee, int signal)
{
	return signal > 0 && signal < NSIG && debuggee->quiet_signals & signal_bit(signal);
}

static void note_signal(struct debuggee *debuggee, struct replay_view *view,
			const struct record_signal *signal, const struct guest_regs *regs)
{
	const struct run *run = debuggee->run;
	struct delivery delivery = { .thread = running(debuggee, view), .signal = signal->number };

	if (signal->head.detail != SIGNAL_FATAL && delivery.thread != run->how.stepping &&
	    (is_quiet(debuggee, signal->number) ||
	     (run->how.only && delivery.thread != run->how.only)))
		return;
	delivery.is_fault = run->is_at_fault;
	threads_capture(view, regs, &delivery.state);
	vec_push(&debuggee->deliveries, delivery);
	replay_view_halt(view);
}

static void on_record(struct replay_view *view, const struct record *record,
		      const struct guest_regs *regs)
{
	struct debuggee *debuggee = view->state;
	struct run *run = debuggee->run;

	if (!run)
		return;
	if (record->kind == RECORD_SIGNAL && regs)
		note_signal(debuggee, view, (const void *)record, regs);
	else if (record->kind == RECORD_THREAD && run->awaited == running(debuggee, view))
		replay_view_halt(view);
	run->is_at_fault = record->kind == RECORD_POINT && record->detail == POINT_FAULT;
}

static void on_output(void *context, struct replay_view *view, const struct replay_output *output)
{
	const struct debuggee *debuggee = context;

	(void)view;
	if (debuggee->run)
		debuggee->client.print(debuggee->client.context, output->bytes, output->size);
}

static void on_begin(void *context, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	(void)parent, (void)spawn;
	view->state = context;
}

struct replay_observer forward_observer(struct debuggee *debuggee)
{
	return (struct replay_observer){ .context = debuggee,
					 .reads_modules = true,
					 .begin = on_begin,
					 .record = on_record,
					 .look = on_look,
					 .look_context = debuggee,
					 .unordered_output = on_output };
}

/* A look that stopped the image would end the step before its instruction. */
static enum replay_arrival step(struct run *run)
{
	struct sight *sight = replay_view_sight(replay_view(run->replay));

	run->is_in_step = true;
	sight->stops = 0;

	const enum replay_arrival arrival = replay_step(run->replay);

	sight->stops = sight->kinds;
	run->is_in_step = run->is_access_ahead = false;
	return arrival;
}

/* A debugger expects to hear of an access after it, and of a breakpoint at its instruction first.
 */
static enum replay_arrival finish_access(struct run *run)
{
	if (!run->is_access_ahead)
		return ARRIVED;
	if (!is_hit(&run->breakpoint))
		return step(run);
	run->watchpoint = (struct pause){ 0 };
	return ARRIVED;
}

static struct pause tell_delivery(struct debuggee *debuggee)
{
	struct delivery *delivery = debuggee->deliveries.items;

	delivery->is_told = true;
	return (struct pause){ PAUSE_SIGNALLED, delivery->thread, delivery->signal, { 0 } };
}

static bool has_news(const struct debuggee *debuggee)
{
	return is_hit(&debuggee->run->watchpoint) || is_hit(&debuggee->run->breakpoint) ||
	       debuggee->deliveries.count || debuggee->is_at_end ||
	       failure_is_set(&debuggee->failure);
}

static struct pause tell_news(struct debuggee *debuggee)
{
	const struct run *run = debuggee->run;

	if (is_hit(&run->watchpoint))
		return run->watchpoint;
	if (debuggee->deliveries.count)
		return tell_delivery(debuggee);
	return is_hit(&run->breakpoint) ? run->breakpoint : (struct pause){ .kind = PAUSE_AT_END };
}

/* Returns false if it is interrupted. */
static bool run_until_halted(struct debuggee *debuggee)
{
	struct run *run = debuggee->run;
	const enum travel travel =
		timeline_run(debuggee->timeline, run->replay, moment_end(debuggee->image->number));

	if (travel == TRAVEL_FOUND)
		finish_access(run);
	debuggee->is_at_end = replay_run_to(run->replay, replay_now(run->replay)) == ARRIVED_AT_END;
	return travel != TRAVEL_INTERRUPTED;
}

static struct pause go_on(struct debuggee *debuggee)
{
	while (!has_news(debuggee))
		if (!run_until_halted(debuggee) && !has_news(debuggee))
			return (struct pause){ .kind = PAUSE_INTERRUPTED };
	return tell_news(debuggee);
}

/* Lets the others run until it is the thread's turn. Returns false if something else comes first.
 */
static bool await_turn(struct debuggee *debuggee, thread_number thread)
{
	struct run *run = debuggee->run;

	run->awaited = thread;
	while (!has_news(debuggee) && running(debuggee, replay_view(run->replay)) != thread)
		if (!run_until_halted(debuggee))
			return false;
	run->awaited = 0;
	if (run->breakpoint.thread == thread)
		run->breakpoint = (struct pause){ 0 };
	return !has_news(debuggee);
}

static bool has_moved(const struct debuggee *debuggee, thread_number thread, uint64_t from)
{
	struct thread_state state;

	return threads_recorded_state(debuggee, thread, &state) && state.regs.pc != from;
}

static struct pause cut_step_short(struct debuggee *debuggee, thread_number thread, uint64_t from)
{
	const struct run *run = debuggee->run;

	if (!has_news(debuggee))
		return (struct pause){ .kind = PAUSE_INTERRUPTED };
	/* The step has ended before the signal comes. */
	if (!is_hit(&run->watchpoint) && debuggee->deliveries.count &&
	    debuggee->deliveries.items->thread == thread && has_moved(debuggee, thread, from))
		return (struct pause){ .thread = thread };

	const struct pause pause = tell_news(debuggee);

	if (!is_hit(&pause) || !run->how.only || pause.thread == thread)
		return pause;
	debuggee->withheld = pause;
	return (struct pause){ .thread = thread };
}

static struct pause step_thread(struct debuggee *debuggee, thread_number thread)
{
	struct run *run = debuggee->run;
	struct thread_state before, after;

	if (!threads_recorded_state(debuggee, thread, &before))
		return go_on(debuggee);
	if (!await_turn(debuggee, thread))
		return cut_step_short(debuggee, thread, before.regs.pc);
	/* It was in a system call, which has now returned. */
	if (has_moved(debuggee, thread, before.regs.pc))
		return (struct pause){ .thread = thread };
	debuggee->is_at_end = step(run) == ARRIVED_AT_END;
	if (!has_news(debuggee) && !threads_recorded_state(debuggee, thread, &after))
		return run->how.only ? (struct pause){ .kind = PAUSE_THREAD_ENDED }
				     : go_on(debuggee);
	return await_turn(debuggee, thread) ? (struct pause){ .thread = thread }
					    : cut_step_short(debuggee, thread, before.regs.pc);
}

/* Drops the signals that need no more telling, and returns whether one of them was the thread's. */
static bool pass_deliveries(struct debuggee *debuggee, thread_number stepping)
{
	struct delivery *first = debuggee->deliveries.items;
	bool has_entered_handler = false;

	while (debuggee->deliveries.count &&
	       (first->is_told ||
		(!stepping && !debuggee->is_at_end && is_quiet(debuggee, first->signal)))) {
		has_entered_handler |= first->thread == stepping;
		memmove(first, first + 1, --debuggee->deliveries.count * sizeof *first);
	}
	return has_entered_handler;
}

static bool is_still_wanted(const struct debuggee *debuggee, const struct pause *withheld)
{
	return is_hit(withheld) &&
	       (withheld->trap.type >= TRAP_WRITE
			? traps_have_watches(&debuggee->traps)
			: !!traps_break_at(&debuggee->traps, withheld->trap.address));
}

struct pause forward_resume(struct debuggee *debuggee, struct resumption how)
{
	const struct pause withheld = debuggee->withheld;
	const thread_number thread = threads_running(debuggee, replay_view(debuggee->replay));
	struct run run = { .how = how,
			   .replay = debuggee->replay,
			   .start = replay_now(debuggee->replay),
			   .passes_start =
				   !debuggee->deliveries.count &&
				   (thread == debuggee->pause.thread || is_hit(&withheld)) };

	debuggee->withheld = (struct pause){ 0 };
	if (!how.only && is_still_wanted(debuggee, &withheld))
		return withheld;
	if (pass_deliveries(debuggee, how.stepping) && !debuggee->is_at_end)
		return (struct pause){ .thread = how.stepping };
	if (debuggee->deliveries.count)
		return tell_delivery(debuggee);
	debuggee->run = &run;

	const struct pause pause =
		how.stepping ? step_thread(debuggee, how.stepping) : go_on(debuggee);

	debuggee->run = NULL;
	return pause;
}

static struct pause run_scratch(struct debuggee *debuggee)
{
	struct run *run = debuggee->run;

	for (;;) {
		const struct moment now = replay_now(run->replay);
		const struct moment until = { now.image, 0, now.ticks + SCRATCH_SLICE_TICKS, 0 };
		enum replay_arrival arrival =
			run->how.stepping ? step(run) : replay_run_to(run->replay, until);

		if (arrival == ARRIVED)
			arrival = finish_access(run);
		if (arrival != ARRIVED)
			return (struct pause){ .kind = PAUSE_SIGNALLED, .signal = SIGKILL };

		/* A debugger has calls return to a breakpoint on the stack, which faults. */
		const struct trap *trap =
			traps_break_at(&debuggee->traps, replay_regs(run->replay).pc);
		const int fault = replay_fault(run->replay);

		if (fault && trap &&
		    !space_area_at(replay_view(run->replay)->space, GUEST(trap->address)))
			return (struct pause){ .kind = PAUSE_TRAPPED, .trap = *trap };
		if (fault)
			return (struct pause){ .kind = PAUSE_SIGNALLED, .signal = fault };
		if (is_hit(&run->watchpoint) || is_hit(&run->breakpoint))
			return is_hit(&run->watchpoint) ? run->watchpoint : run->breakpoint;
		if (run->how.stepping)
			return (struct pause){ .kind = PAUSE_STEPPED };
		if (debuggee->client.is_interrupted(debuggee->client.context))
			return (struct pause){ .kind = PAUSE_INTERRUPTED };
	}
}

struct pause forward_resume_scratch(struct debuggee *debuggee, struct resumption how)
{
	struct scratch *scratch = &debuggee->scratch;
	struct run run = { .how = { .stepping = how.stepping },
			   .replay = scratch->replay,
			   .is_scratch = true };

	traps_resolve(&debuggee->traps, replay_view(scratch->replay));
	traps_apply(&debuggee->traps, replay_view(scratch->replay), true);
	scratch->has_run = true;
	debuggee->run = &run;

	struct pause pause = run_scratch(debuggee);

	debuggee->run = NULL;
	pause.thread = scratch->thread;
	return pause;
}
