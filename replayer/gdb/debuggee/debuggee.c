/* Where the debuggee is, and its memory. */
#include "common/base/names.h"
#include "common/trace/region.h"
#include "replayer/gdb/debuggee/private.h"

#include <string.h>

static bool is_interrupted(void *context)
{
	const struct debuggee *debuggee = context;

	return debuggee->client.context &&
	       debuggee->client.is_interrupted(debuggee->client.context);
}

void debuggee_init(struct debuggee *debuggee, const char *trace)
{
	*debuggee = (struct debuggee){ .trace = replay_open(trace, FAILURE_IS_FATAL) };
	debuggee->images = census_take(debuggee->trace);
	debuggee->timeline = timeline_open(debuggee->trace, &debuggee->failure);
	debuggee->observer = forward_observer(debuggee);
	timeline_set_interrupt(debuggee->timeline, is_interrupted, debuggee);
}

void debuggee_deinit(struct debuggee *debuggee)
{
	debuggee_drop_scratch(debuggee);
	if (debuggee->replay)
		replay_close(debuggee->replay);
	timeline_close(debuggee->timeline);
	replay_close(debuggee->trace);
	traps_deinit(&debuggee->traps);
	destination_deinit(&debuggee->place);
	census_free(&debuggee->images);
	vec_free(&debuggee->deliveries);
	failure_deinit(&debuggee->failure);
}

bool debuggee_find(struct debuggee *debuggee, const char *where, const char *thread,
		   struct destination *found, struct failure *failure)
{
	struct replay *replay = replay_sibling(debuggee->trace, failure);
	const bool is_found =
		where_find_among(replay, &debuggee->images, where, thread, found, failure);

	replay_close(replay);
	return is_found;
}

/* Given the ticks of an image's end, the timeline leaves copies just before it. */
static struct replay *visit(struct debuggee *debuggee, const struct census_image *image,
			    struct moment moment)
{
	if (image && moment.ticks == UINT64_MAX)
		moment.ticks = image->last_tick + 1;
	return timeline_visit(debuggee->timeline, moment);
}

bool debuggee_go_to(struct debuggee *debuggee, struct moment moment)
{
	const struct census_image *image = census_image(&debuggee->images, moment.image);
	struct replay *replay = visit(debuggee, image, moment);

	if (!replay)
		return false;
	if (!image || !image->threads.count) {
		replay_close(replay);
		return failure_set(&debuggee->failure, "the trace has nothing of process number %u",
				   moment.image);
	}
	debuggee_drop_scratch(debuggee);
	if (debuggee->replay)
		replay_close(debuggee->replay);
	debuggee->replay = replay;
	debuggee->image = image;
	debuggee->is_at_end = replay_run_to(replay, replay_now(replay)) == ARRIVED_AT_END;
	debuggee->deliveries.count = 0;
	debuggee->knows_place = false;
	debuggee->withheld = (struct pause){ 0 };
	debuggee->pause =
		(struct pause){ .thread = threads_running(debuggee, replay_view(replay)) };
	replay_observe(replay, &debuggee->observer);
	return true;
}

static void set_place(struct debuggee *debuggee, struct destination place, const char *failure)
{
	destination_deinit(&debuggee->place);
	debuggee->place = place;
	debuggee->place.failure = failure ? xstrdup(failure) : NULL;
	debuggee->knows_place = true;
}

bool debuggee_arrive(struct debuggee *debuggee, const struct destination *destination)
{
	if (!debuggee_go_to(debuggee, destination->moment))
		return false;
	set_place(debuggee, *destination, destination->failure);
	if (!debuggee->is_at_end)
		debuggee->place.moment = replay_now(debuggee->replay);
	return true;
}

const struct destination *debuggee_place(struct debuggee *debuggee)
{
	if (debuggee->knows_place)
		return &debuggee->place;

	const struct program_exit exit = debuggee->image->exit;
	struct destination place = { .moment = backward_shown_moment(debuggee) };
	const bool is_at_fault = moment_compare(place.moment, replay_now(debuggee->replay)) < 0;
	int signal = debuggee->is_at_end && exit.kind == EXIT_SIGNAL ? exit.code : 0;

	if (is_at_fault)
		signal = debuggee->deliveries.items->signal;
	else if (debuggee->is_at_end)
		place.moment = moment_end(debuggee->image->number);
	place.kind = signal ? WHERE_SIGNAL : WHERE_PLAIN;
	set_place(debuggee, place, signal ? signal_name(signal).text : NULL);
	return &debuggee->place;
}

static void leave_scratch(struct debuggee *debuggee)
{
	static const char notice[] =
		"calltrace: the changes are dropped; the run goes on as it was "
		"recorded\n";

	if (debuggee->scratch.replay && !debuggee_has_finished_call(debuggee))
		debuggee->client.print(debuggee->client.context, notice, strlen(notice));
	debuggee_drop_scratch(debuggee);
}

void debuggee_resume(struct debuggee *debuggee, struct resumption how)
{
	struct pause pause;

	if (!how.is_backward && scratch_has_left_trace(debuggee)) {
		debuggee->pause = forward_resume_scratch(debuggee, how);
		return;
	}
	leave_scratch(debuggee);
	debuggee->knows_place = false;
	traps_resolve(&debuggee->traps, replay_view(debuggee->replay));
	traps_apply(&debuggee->traps, replay_view(debuggee->replay), true);
	traps_forget_retired(&debuggee->traps, debuggee->replay);
	pause = how.is_backward ? backward_resume(debuggee, how) : forward_resume(debuggee, how);
	if (failure_is_set(&debuggee->failure))
		pause.kind = PAUSE_FAILED;
	else if (!pause.thread)
		pause.thread = threads_running(debuggee, replay_view(debuggee->replay));
	debuggee->pause = pause;
}

struct replay_view *debuggee_view(const struct debuggee *debuggee)
{
	return replay_view(debuggee->scratch.replay ? debuggee->scratch.replay : debuggee->replay);
}

size_t debuggee_peek(const struct debuggee *debuggee, uint64_t address, void *to, size_t size)
{
	const uint64_t limit = address < REGION_BASE ? REGION_BASE : USER_SPACE_END;

	if (address >= limit || region_overlaps(address, 1))
		return 0;
	return tracee_peek_forced(debuggee_view(debuggee)->tracee, GUEST(address), to,
				  MIN(size, limit - address));
}
