/* The debuggee's threads, and their registers as a debugger should see them. */
#include "replayer/gdb/debuggee/private.h"

#include <string.h>

thread_number debuggee_thread_named(const struct debuggee *debuggee, const char *id)
{
	for (size_t i = 0; i < debuggee->image->threads.count; i++)
		if (strcmp(debuggee->image->threads.items[i].id, id) == 0)
			return (thread_number)i + 1;
	return 0;
}

const char *debuggee_thread_id(const struct debuggee *debuggee, thread_number thread)
{
	return debuggee->image->threads.items[thread - 1].id;
}

/* Once the last thread has ended, its registers stand for the first one's. */
thread_number threads_running(const struct debuggee *debuggee, struct replay_view *view)
{
	const thread_number thread = debuggee_thread_named(debuggee, replay_view_thread(view));

	return thread ? thread : 1;
}

struct listing_of_threads {
	const struct debuggee *debuggee;
	thread_list threads;
};

static void list_parked(void *context, const char *name, const struct guest_regs *regs,
			uint64_t fs_base)
{
	struct listing_of_threads *listing = context;
	const thread_number thread = debuggee_thread_named(listing->debuggee, name);

	(void)regs, (void)fs_base;
	if (thread && thread != listing->threads.items[0])
		vec_push(&listing->threads, thread);
}

static int compare_numbers(const void *a, const void *b)
{
	const thread_number *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

thread_list debuggee_threads(const struct debuggee *debuggee)
{
	struct replay_view *view = replay_view(debuggee->replay);
	struct listing_of_threads listing = { .debuggee = debuggee };

	vec_push(&listing.threads, threads_running(debuggee, view));
	replay_view_threads(view, list_parked, &listing);
	qsort(listing.threads.items, listing.threads.count, sizeof(thread_number), compare_numbers);
	return listing.threads;
}

static void read_xstate(struct replay_view *view, const char *name, struct thread_state *state)
{
	uint8_t xstate[XSTATE_MAX];
	const size_t size = replay_view_xstate(view, name, xstate);

	memset(state->xstate, 0, sizeof state->xstate);
	memcpy(state->xstate, xstate, MIN(size, sizeof state->xstate));
}

void threads_capture(struct replay_view *view, const struct guest_regs *regs,
		     struct thread_state *state)
{
	state->regs = *regs;
	state->fs_base = replay_view_fs_base(view);
	state->gs_base = replay_view_gs_base(view, NULL);
	read_xstate(view, NULL, state);
}

struct wanted_thread {
	const char *id;
	struct thread_state *state;
	bool is_found;
};

static void take_if_wanted(void *context, const char *name, const struct guest_regs *regs,
			   uint64_t fs_base)
{
	struct wanted_thread *wanted = context;

	if (strcmp(name, wanted->id) != 0)
		return;
	wanted->state->regs = *regs;
	wanted->state->fs_base = fs_base;
	wanted->is_found = true;
}

static void capture_replay(struct replay *replay, struct thread_state *state)
{
	const struct guest_regs regs = replay_regs(replay);

	threads_capture(replay_view(replay), &regs, state);
}

bool threads_recorded_state(const struct debuggee *debuggee, thread_number thread,
			    struct thread_state *state)
{
	struct replay_view *view = replay_view(debuggee->replay);

	if (!thread || thread > debuggee->image->threads.count)
		return false;
	vec_each(delivery, &debuggee->deliveries)
		if (delivery->thread == thread) {
			*state = delivery->state;
			return true;
		}
	if (thread == threads_running(debuggee, view)) {
		capture_replay(debuggee->replay, state);
		return true;
	}

	struct wanted_thread wanted = { debuggee_thread_id(debuggee, thread), state, false };

	replay_view_threads(view, take_if_wanted, &wanted);
	state->gs_base = replay_view_gs_base(view, wanted.id);
	read_xstate(view, wanted.id, state);
	return wanted.is_found;
}

bool debuggee_thread_state(const struct debuggee *debuggee, thread_number thread,
			   struct thread_state *state)
{
	if (!thread || thread != debuggee->scratch.thread)
		return threads_recorded_state(debuggee, thread, state);
	capture_replay(debuggee->scratch.replay, state);
	return true;
}
