/* Chooses which pieces of two runs to log, and keeps the latest. */
#include "replayer/cause/course/courses.h"

#include "common/base/progress.h"
#include "replayer/flow/forward.h"
#include "replayer/replay/travel/timeline.h"
#include "replayer/state/python_process.h"

#include <stdlib.h>

/* How much of a run a course has, in ticks. */
struct extent {
	int64_t from_start;    /* up to a moment this early, it begins with its image */
	int64_t before, after; /* the moment, otherwise */
	size_t events_max;
};

static const struct extent native_extent = { 3 << 20, 2 << 20, 1 << 18, 7 << 20 };
static const struct extent python_extent = { 240 << 20, 16 << 20, 4 << 20, 3 << 20 };

enum {
	SHRINKING = 4,	 /* of a course that was full before its moment came */
	SHORT_SHARE = 8, /* an image that lacks this share of its twin's ticks has ended early */
	EVENTS_KEPT = 11 << 20, /* besides those of the latest */
};

struct course_pair {
	struct course courses[SIDES];
	VEC(struct tracks *) threads;
	struct map by_track;
	int64_t shift; /* B's ticks less A's, at the latest twins that were found */
};

struct courses {
	struct pair *pair;
	struct code_changes *code;
	VEC(struct course_pair *) kept; /* the latest last */
	uint64_t events_kept, events_logged, events_allowed;
	bool has_refused;
};

struct courses *courses_open(struct pair *pair, struct code_changes *code)
{
	return xmemdup(&(struct courses){ pair, .code = code }, sizeof(struct courses));
}

void courses_allow_more(struct courses *all, uint64_t events)
{
	all->events_allowed = all->events_logged + events;
}

bool courses_have_refused(const struct courses *all)
{
	return all->has_refused;
}

static uint64_t count_events(const struct course_pair *both)
{
	return both->courses[SIDE_A].event_count + both->courses[SIDE_B].event_count;
}

static void both_destroy(struct course_pair *both)
{
	vec_each(tracks, &both->threads) {
		tracks_deinit(*tracks);
		free(*tracks);
	}
	vec_free(&both->threads);
	map_deinit(&both->by_track);
	course_deinit(&both->courses[SIDE_A]);
	course_deinit(&both->courses[SIDE_B]);
	free(both);
}

void courses_close(struct courses *all)
{
	vec_each(both, &all->kept)
		both_destroy(*both);
	vec_free(&all->kept);
	free(all);
}

static const struct track *track_named(const struct course *course, const char *thread)
{
	const uint64_t key = thread ? thread_key(thread) : 0;

	vec_each(track, &course->tracks)
		if ((*track)->thread == key)
			return *track;
	return NULL;
}

static void pair_threads(const struct courses *all, struct course_pair *both, enum side side)
{
	const struct course *course = &both->courses[side];

	vec_each(thread, &census_image(&all->pair->runs[side].images, course->image)->threads) {
		const struct track *track = track_named(course, thread->id);

		if (!track || map_get(&both->by_track, (uintptr_t)track))
			continue;

		struct tracks *tracks = xcalloc(1, sizeof *tracks);

		tracks->of[side] = track;
		tracks->of[!side] =
			track_named(&both->courses[!side],
				    pair_twin_thread(all->pair, side, course->image, thread->id));
		map_set_pointer(&both->by_track, (uintptr_t)tracks->of[SIDE_A], tracks);
		map_set_pointer(&both->by_track, (uintptr_t)tracks->of[SIDE_B], tracks);
		vec_push(&both->threads, tracks);
	}
}

static bool runs_python(struct run *run, struct moment moment)
{
	struct replay *replay = timeline_visit(run->flow.timeline, moment);
	struct python_process python;
	const bool is_found =
		replay && python_process_find(&python, NULL, replay_view(replay)->space);

	if (replay)
		replay_close(replay);
	return is_found;
}

static int64_t length_of(const struct census_image *image)
{
	return (int64_t)(image->last_tick - image->first_tick);
}

/* How far into its image the other run is when this one is `elapsed` into its own. */
static int64_t guess_elapsed(const struct courses *all, enum side side,
			     const struct census_image *const images[SIDES], int64_t elapsed)
{
	const int64_t own = length_of(images[side]), other = length_of(images[!side]);

	for (size_t i = all->kept.count; i--;) {
		const struct course_pair *both = all->kept.items[i];

		if (both->courses[side].image == images[side]->number)
			return elapsed + (side == SIDE_A ? both->shift : -both->shift) +
			       (int64_t)(images[side]->first_tick - images[!side]->first_tick);
	}
	if (!own || llabs(own - other) > MAX(own, other) / SHORT_SHARE)
		return elapsed;
	return (int64_t)((double)elapsed * (double)other / (double)own);
}

/* It keeps its length where it would begin after its image's end. */
static struct course course_from(enum side side, const struct census_image *image, int64_t start,
				 int64_t width, size_t events_max)
{
	const int64_t length = length_of(image), first = MAX(MIN(start, length - width / 2), 0);

	return (struct course){ side,
				image->number,
				image->first_tick + (uint64_t)first,
				image->first_tick + (uint64_t)MIN(first + width, length),
				.has_start = !first,
				.has_end = first + width >= length,
				.events_max = events_max };
}

static bool has_moment(const struct course *course, struct moment moment)
{
	return course->image == moment.image &&
	       (course->has_start || moment.ticks >= course->first_tick) &&
	       (course->has_end || moment.ticks <= course->last_tick);
}

/* Courses that begin with their images are surely in step, so that is worth some more ticks. */
static struct course_pair *log_courses(struct courses *all, enum side side, struct moment moment,
				       bool is_python, struct extent extent)
{
	struct pair *pair = all->pair;
	struct course_pair *both = xcalloc(1, sizeof *both);
	const struct census_image *images[SIDES];

	images[side] = census_image(&pair->runs[side].images, moment.image);
	images[!side] = pair_twin(pair, side, moment.image);

	const int64_t elapsed = (int64_t)(moment.ticks - images[side]->first_tick);
	const int64_t lag =
		MIN(llabs(length_of(images[side]) - length_of(images[!side])), extent.before);
	const bool is_early = elapsed <= extent.from_start;
	const int64_t before = is_early ? INT64_MAX / 2 : extent.before;
	const int64_t width = MIN(before, elapsed) + extent.after + (is_early ? lag : lag / 2);

	both->courses[side] =
		course_from(side, images[side], elapsed - before, width, extent.events_max);
	both->courses[!side] = course_from(!side, images[!side],
					   guess_elapsed(all, side, images, elapsed) - before,
					   width, extent.events_max);
	both->shift =
		(int64_t)(both->courses[SIDE_B].first_tick - both->courses[SIDE_A].first_tick);
	/* If the moment's own course is too long to have it, the other is of no use. */
	for (size_t i = 0; i < SIDES && has_moment(&both->courses[side], moment); i++) {
		struct course *course = &both->courses[i ? other_side(side) : side];

		progress_show("comparing what ran", 0);
		if (is_python)
			course_log_python(course, &pair->runs[course->side], all->code);
		else
			course_log_native(course, &pair->runs[course->side]);
	}
	all->events_logged += count_events(both);
	return both;
}

/* The first pair is that of the symptom, from which each effort starts anew, so it goes last. */
static void forget_one(struct courses *all)
{
	const size_t at = all->kept.count > 1;

	all->events_kept -= count_events(all->kept.items[at]);
	both_destroy(all->kept.items[at]);
	for (size_t i = at + 1; i < all->kept.count; i++)
		all->kept.items[i - 1] = all->kept.items[i];
	all->kept.count--;
}

/* The latest that has the moment, unless one does whose courses are surely in step. */
static struct course_pair *find_kept(const struct courses *all, enum side side,
				     struct moment moment)
{
	struct course_pair *best = NULL;

	vec_each(both, &all->kept) {
		if (!has_moment(&(*both)->courses[side], moment))
			continue;
		best = *both;
		if (best->courses[SIDE_A].has_start && best->courses[SIDE_B].has_start)
			break;
	}
	return best;
}

static struct course_pair *courses_with(struct courses *all, enum side side, struct moment moment)
{
	struct run *run = &all->pair->runs[side];
	struct course_pair *kept = find_kept(all, side, moment);

	if (kept)
		return kept;
	all->has_refused |= all->events_logged >= all->events_allowed;
	if (all->events_logged >= all->events_allowed ||
	    !pair_twin(all->pair, side, moment.image) || pair_failure(all->pair))
		return NULL;
	moment.ticks = MIN(moment.ticks, census_image(&run->images, moment.image)->last_tick);

	while (all->kept.count && all->events_kept > EVENTS_KEPT)
		forget_one(all);

	const bool is_python = runs_python(run, moment_end(moment.image));
	struct extent extent = is_python ? python_extent : native_extent;
	struct course_pair *both = log_courses(all, side, moment, is_python, extent);

	while (!has_moment(&both->courses[side], moment) && extent.before) {
		extent.before = both->courses[side].has_start && extent.from_start
					? extent.before
					: extent.before / SHRINKING;
		extent.from_start = 0;
		both_destroy(both);
		both = log_courses(all, side, moment, is_python, extent);
	}
	course_seal_pair(both->courses, all->code);
	pair_threads(all, both, SIDE_B);
	pair_threads(all, both, SIDE_A);
	all->events_kept += count_events(both);
	vec_push(&all->kept, both);
	return both;
}

struct kin courses_find(struct courses *all, enum side side, struct moment moment)
{
	struct course_pair *both = courses_with(all, side, moment);
	uint32_t event;
	const struct track *track = both ? course_find(&both->courses[side], moment, &event) : NULL;
	struct tracks *tracks = track ? map_get_pointer(&both->by_track, (uintptr_t)track) : NULL;

	if (!tracks)
		return (struct kin){ 0 };

	const struct kin kin = tracks_kin(tracks, side, event);

	if (kin.kinship == KIN_TWIN)
		both->shift =
			(int64_t)(track_moment(tracks->of[SIDE_B], kin.events.in[SIDE_B]).ticks -
				  track_moment(tracks->of[SIDE_A], kin.events.in[SIDE_A]).ticks);
	return kin;
}

void courses_each_detour(struct courses *all, enum side side, struct moment moment, bool own_only,
			 void (*visit)(void *context, struct tracks *tracks,
				       const struct detour *detour),
			 void *context)
{
	const struct course_pair *both = courses_with(all, side, moment);

	for (size_t i = 0; both && i < both->threads.count; i++)
		tracks_each_detour(both->threads.items[i], own_only, visit, context);
}

bool kin_same_instruction(const struct kin *kin, enum side side, struct moment moment,
			  struct moment *twin)
{
	if (kin->kinship != KIN_TWIN)
		return false;

	const struct place *own = track_place(kin->tracks->of[side], kin->events.in[side]);
	const struct place *other = track_place(kin->tracks->of[!side], kin->events.in[!side]);

	*twin = track_moment(kin->tracks->of[!side], kin->events.in[!side]);
	twin->pc += moment.pc - own->pc;
	return own->pc && moment.pc >= own->pc && moment.pc <= own->last_pc &&
	       own->after - own->pc == other->after - other->pc;
}
