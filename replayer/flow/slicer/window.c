/* Replays a window into a log of its blocks, their words, and what its records did. */
#include "common/base/hash.h"
#include "common/trace/written.h"
#include "replayer/flow/slicer/private.h"

#include <string.h>

uint64_t thread_key(const char *name)
{
	return hash_64(name, strlen(name), 0);
}

static size_t on_events(struct replay_view *view, const struct call_event *events, size_t count)
{
	struct window *window = view->state;
	size_t at = 0;

	vec_reserve(&window->log, window->log.count + count);

	uint64_t *next = window->log.items + window->log.count;

	while (at < count) {
		const struct call_event event = events[at];

		if (event.site > INT32_MAX) {
			*next++ = (uint64_t)event.site << 32 | event.value;
			at++;
		} else if (event.site >= FIRST_SITE) {
			window->latest = blocks_get(window->blocks, view->space, event.site);
			*next++ = (uintptr_t)window->latest;
			at++;
		} else if (call_event_is_for_feeder(event)) {
			break;
		} else {
			at += call_event_length(event);
		}
	}
	window->log.count = (size_t)(next - window->log.items);
	return at;
}

static void add_mark(struct window *window, struct window_mark mark)
{
	vec_push(&window->log, ENTRY_IS_MARK | window->marks.count);
	vec_push(&window->marks, mark);
}

static void add_point(struct window *window, const struct record_point *point)
{
	const struct moment moment = moment_of_point(window->after_point, point);

	add_mark(window, (struct window_mark){ MARK_POINT, point->head.detail, moment,
					       .after_previous = window->after_point });
	window->after_point = moment;
	window->after_point.points++;
	if (point->head.detail == POINT_SYSCALL)
		window->call = moment;
}

static void add_write(struct window *window, const struct record *record,
		      struct written_range range)
{
	const struct record_memory *call = (const void *)record;
	struct window_mark mark = { MARK_MAPPING, .moment = window->after_point,
				    .address = range.address, .size = range.size };

	if (record->kind == RECORD_WRITE || record->kind == RECORD_POKE) {
		mark.kind = MARK_WRITE;
		mark.moment = window->call;
	} else if (record->kind == RECORD_STALE) {
		const struct record_stale *stale = (const void *)record;

		mark.kind = MARK_STALE;
		mark.moment = (struct moment){ window->start.image, stale->points, stale->ticks,
					       stale->pc };
	} else if (record->kind == RECORD_MEMORY && record->detail == __NR_mremap) {
		mark.kind = MARK_MOVE;
		mark.value = call->args[0];
	}
	add_mark(window, mark);
}

static void take_thread(struct window *window, struct replay_view *view)
{
	const struct event_look *call = &view->space->control->replay.call_point;

	window->thread = thread_key(replay_view_thread(view));
	window->call = (struct moment){ window->start.image, call->points, call->ticks, call->pc };
}

static void on_record(struct replay_view *view, const struct record *record,
		      const struct guest_regs *regs)
{
	struct window *window = view->state;
	const struct written_range written = record_written_range(record);
	const struct flow_block *latest = window->latest;

	(void)regs;
	if (written.size) {
		add_write(window, record, written);
	} else if (record->kind == RECORD_POINT || record->kind == RECORD_SYSCALL) {
		add_point(window, (const void *)record);
	} else if (record->kind == RECORD_RESULT) {
		add_mark(window, (struct window_mark){ MARK_RESULT, .moment = window->call });
	} else if (record->kind == RECORD_INPUT && latest && latest->count) {
		struct moment moment = window->after_point;

		moment.points--;
		add_mark(window,
			 (struct window_mark){ MARK_INPUT, latest->insns[latest->count - 1].input,
					       moment, .value = record->detail });
	} else if (record->kind == RECORD_THREAD) {
		add_mark(window, (struct window_mark){ MARK_SWITCH, .value = window->thread });
		take_thread(window, view);
		vec_last(&window->marks)->address = window->thread;
	} else if (record->kind == RECORD_SPAWN && record->detail != SPAWN_FORK) {
		add_mark(window, (struct window_mark){
					 MARK_SPAWN,
					 .value = thread_key(
						 ((const struct record_spawn *)record)->name) });
	} else if (record->kind == RECORD_SIGNAL && record->detail == SIGNAL_HANDLED) {
		add_mark(window, (struct window_mark){ .kind = MARK_HANDLER });
		window->call = window->after_point;
		window->call.points--;
	} else if (record->kind == RECORD_REGISTERS && record->detail == REGISTERS_SIGNAL_RETURN) {
		add_mark(window, (struct window_mark){ .kind = MARK_HANDLER_RETURN });
	}
}

static void on_look(void *window, struct replay_view *view, const struct look *look)
{
	(void)view;
	if (look->event.flags & ACCESS_BY_OTHER)
		add_mark(window, (struct window_mark){ MARK_SHARED, .moment = look->moment,
						       .address = look->event.value,
						       .size = (uint64_t)look->event.line });
}

static void on_begin(void *window, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	(void)parent, (void)spawn;
	view->state = window;
	replay_view_sight(view)->kinds = LOOK_BIT(LOOK_ACCESS);
	take_thread(window, view);
}

bool window_log(struct window *window, struct replay *replay, struct moment end)
{
	const struct replay_observer observer = { .context = window,
						  .extras = FLAVOUR_FLOW,
						  .reads_modules = true,
						  .begin = on_begin,
						  .events = on_events,
						  .record = on_record,
						  .look = on_look,
						  .look_context = window };

	window->log.count = window->marks.count = 0;
	window->start = window->after_point = replay_now(replay);
	window->latest = NULL;
	replay_observe(replay, &observer);

	const enum replay_arrival arrival = replay_run_to(replay, end);

	window->end = replay_now(replay);
	replay_observe(replay, NULL);
	return arrival != ARRIVAL_FAILED;
}

void window_deinit(struct window *window)
{
	vec_free(&window->log);
	vec_free(&window->marks);
}
