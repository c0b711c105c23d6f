/* Keeps copies of a replay, and goes back by way of them. */
#include "replayer/replay/travel/timeline.h"

#include "replayer/replay/session.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define COPIES_BUDGET MIB(640)

/* All but the first two are in ticks. */
enum {
	COPIES_MAX = 32,
	LADDER_STEP = 8, /* each copy on the way to a moment is so much nearer than the last */
	NEAR = 1 << 16,	 /* running this far costs less than a copy does */
	RESTORE_WORTH = 1 << 22, /* and this far, less than restoring a checkpoint */
	SLICE = 1 << 24,	 /* between two questions whether to go on */
	SLICES_PER_COPY = 4,
};

struct copy {
	struct moment at;
	struct replay *replay;
};

struct timeline {
	struct replay *lender; /* is never anywhere */
	struct failure *failure;
	VEC(struct copy) copies;
	bool (*is_interrupted)(void *context);
	void *context;
};

struct timeline *timeline_open(struct replay *replay, struct failure *failure)
{
	return xmemdup(
		&(struct timeline){ .lender = replay_sibling(replay, failure), .failure = failure },
		sizeof(struct timeline));
}

void timeline_close(struct timeline *timeline)
{
	vec_each(copy, &timeline->copies)
		replay_close(copy->replay);
	vec_free(&timeline->copies);
	replay_close(timeline->lender);
	free(timeline);
}

bool timeline_has_failed(const struct timeline *timeline)
{
	return failure_is_set(timeline->failure);
}

void timeline_set_interrupt(struct timeline *timeline, bool (*is_due)(void *context), void *context)
{
	timeline->is_interrupted = is_due;
	timeline->context = context;
}

/* At worst, the program goes on to change every page that it shares with a copy. */
static size_t affordable_copies(struct replay *replay)
{
	AUTO_CLOSE int fd = tracee_open_proc(replay_view(replay)->tracee, O_RDONLY, "status");
	AUTO_FREE char *text = tracee_read_text(fd, NULL);
	const char *field = strstr(text, "RssAnon:");
	const uint64_t bytes = field ? KIB(strtoull(field + strlen("RssAnon:"), NULL, 10)) : 0;

	return MIN(COPIES_BUDGET / (bytes + REPLAY_CONTROL_SIZE), COPIES_MAX);
}

static struct copy *latest_before(const struct timeline *timeline, struct moment moment,
				  bool may_equal)
{
	struct copy *best = NULL;

	vec_each(copy, &timeline->copies)
		if (copy->at.image == moment.image &&
		    moment_compare(copy->at, moment) < may_equal &&
		    (!best || moment_compare(copy->at, best->at) > 0))
			best = copy;
	return best;
}

/* How much running a copy spares, for its distance from the present. */
static double worth_of(const struct timeline *timeline, const struct copy *copy,
		       struct moment present)
{
	const struct copy *earlier = latest_before(timeline, copy->at, false);
	const uint64_t spared =
		earlier ? copy->at.ticks - earlier->at.ticks : copy->at.ticks + RESTORE_WORTH;
	const bool is_ahead = copy->at.ticks > present.ticks;

	if (copy->at.image != present.image)
		return 0;
	return (double)spared /
	       (double)(NEAR + (is_ahead ? (copy->at.ticks - present.ticks) * LADDER_STEP
					 : present.ticks - copy->at.ticks));
}

static void drop_one(struct timeline *timeline, struct moment present)
{
	struct copy *least = timeline->copies.items;

	vec_each(copy, &timeline->copies)
		if (worth_of(timeline, copy, present) < worth_of(timeline, least, present))
			least = copy;
	replay_close(least->replay);
	*least = timeline->copies.items[--timeline->copies.count];
}

static void keep(struct timeline *timeline, struct replay *replay)
{
	const struct moment now = replay_now(replay);
	const struct copy *known = latest_before(timeline, now, true);
	const size_t most = affordable_copies(replay);

	if (replay->driven->ended || (known && !moment_compare(known->at, now)))
		return;
	while (timeline->copies.count && timeline->copies.count >= most)
		drop_one(timeline, now);

	struct replay *copy = most ? replay_copy(replay, timeline->failure) : NULL;

	if (copy)
		vec_push(&timeline->copies, (struct copy){ now, copy });
}

/* A replay at the latest place, no later than the moment, that can be had without running. It is
 * later only if the image has no such place. */
static struct replay *start_for(struct timeline *timeline, struct moment moment, bool may_equal)
{
	const struct copy *copy = latest_before(timeline, moment, may_equal);
	const struct moment earlier = { moment.image, .ticks = moment.ticks - !!moment.ticks };
	const struct manifest_checkpoint *checkpoint =
		replay_checkpoint_before(timeline->lender, earlier);
	struct moment start = moment_start(moment.image);

	if (copy && (!checkpoint || checkpoint->ticks <= copy->at.ticks + RESTORE_WORTH))
		return replay_copy(copy->replay, timeline->failure);
	if (checkpoint && !checkpoint->is_first && checkpoint->stream != checkpoint->image)
		start.ticks = checkpoint->ticks + 1;

	struct replay *replay = replay_sibling(timeline->lender, timeline->failure);

	if (replay_go_to(replay, start) == ARRIVAL_FAILED) {
		replay_close(replay);
		return NULL;
	}
	keep(timeline, replay);
	return replay;
}

struct replay *timeline_visit(struct timeline *timeline, struct moment moment)
{
	struct replay *replay = start_for(timeline, moment, true);
	enum replay_arrival arrival = replay ? ARRIVED : ARRIVAL_FAILED;

	while (arrival == ARRIVED && moment.ticks != UINT64_MAX &&
	       replay_now(replay).ticks + NEAR < moment.ticks) {
		const uint64_t distance = moment.ticks - replay_now(replay).ticks;

		arrival = replay_run_to(
			replay, (struct moment){ moment.image,
						 .ticks = moment.ticks - distance / LADDER_STEP });
		if (arrival == ARRIVED)
			keep(timeline, replay);
	}
	if (arrival == ARRIVED)
		arrival = replay_run_to(replay, moment);
	if (arrival != ARRIVAL_FAILED)
		return replay;
	if (replay)
		replay_close(replay);
	return NULL;
}

static enum travel run_in_slices(struct timeline *timeline, struct replay *replay,
				 struct moment until, bool keeps_copies)
{
	for (unsigned slices = 1;; slices++) {
		const struct moment next = { until.image,
					     .ticks = replay_now(replay).ticks + SLICE };
		const bool is_last = next.ticks >= until.ticks;
		const enum replay_arrival arrival = replay_run_to(replay, is_last ? until : next);

		if (arrival == ARRIVAL_FAILED)
			return TRAVEL_FAILED;
		if (replay->is_halting)
			return TRAVEL_FOUND;
		if (is_last || arrival == ARRIVED_AT_END)
			return TRAVEL_EXHAUSTED;
		if (timeline->is_interrupted && timeline->is_interrupted(timeline->context))
			return TRAVEL_INTERRUPTED;
		if (keeps_copies && slices % SLICES_PER_COPY == 0)
			keep(timeline, replay);
	}
}

enum travel timeline_run(struct timeline *timeline, struct replay *replay, struct moment until)
{
	return run_in_slices(timeline, replay, until, true);
}

enum travel timeline_search_back(struct timeline *timeline, struct moment before,
				 const struct replay_observer *observer, const bool *is_found)
{
	while (!*is_found) {
		struct replay *replay = start_for(timeline, before, false);

		if (!replay)
			return TRAVEL_FAILED;

		const struct moment start = replay_now(replay);
		const bool is_earlier = moment_compare(start, before) < 0;
		enum travel travel = TRAVEL_EXHAUSTED;

		if (is_earlier) {
			replay_observe(replay, observer);
			travel = run_in_slices(timeline, replay, before, false);
		}
		replay_close(replay);
		if (!is_earlier || travel == TRAVEL_FAILED || travel == TRAVEL_INTERRUPTED)
			return travel;
		before = start;
	}
	return TRAVEL_FOUND;
}

void timeline_forget_spots(struct timeline *timeline, const struct code_spots *spots)
{
	replay_forget_spots(timeline->lender, spots);
}

struct moment timeline_first(struct timeline *timeline, uint32_t image)
{
	struct replay *replay = start_for(timeline, moment_start(image), true);
	const struct moment first = replay ? replay_now(replay) : moment_start(image);

	if (replay)
		replay_close(replay);
	return first;
}

bool timeline_previous(struct timeline *timeline, struct moment moment, struct moment *previous)
{
	struct replay *replay =
		moment.ticks == UINT64_MAX ? timeline_visit(timeline, moment) : NULL;
	bool is_found = false;

	if (replay) {
		moment = replay_now(replay);
		moment.pc = UINT64_MAX;
		replay_close(replay);
	}
	replay = timeline_visit(
		timeline, (struct moment){ moment.image, .ticks = moment.ticks - !!moment.ticks });
	if (!replay)
		return false;
	for (enum replay_arrival arrival = ARRIVED;
	     arrival == ARRIVED && moment_compare(replay_now(replay), moment) < 0;
	     arrival = replay_step(replay)) {
		*previous = replay_now(replay);
		is_found = true;
	}
	replay_close(replay);
	return is_found;
}
