/* Finds an event's twin or its detour, by going down through the calls around it. */
#include "replayer/cause/course/level.h"

enum {
	BLOCKS_AFTER_BRANCH = 4 /* that may have the same symbols, where a program was rebuilt */
};

void tracks_deinit(struct tracks *tracks)
{
	for (size_t i = 0; i < tracks->levels.capacity; i++)
		if (tracks->levels.slots[i].value)
			level_destroy((void *)(uintptr_t)tracks->levels.slots[i].value);
	map_deinit(&tracks->levels);
	vec_free(&tracks->path);
	vec_free(&tracks->climb);
}

static bool began_in_course(const struct track *track, uint32_t call)
{
	return track->course->has_start || track_place(track, call)->pc;
}

/* Whether all that makes it a detour is where a course begins or ends. */
static bool is_at_edge(const struct tracks *tracks, const struct detour *detour)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct track *track = tracks->of[side];

		if ((!detour->before.in[side] && !began_in_course(track, detour->call.in[side])) ||
		    (detour->from.in[side] == track->events.count && !track->course->has_end))
			return true;
	}
	return false;
}

/* Keeps the part of the last path that has the event, and lists the calls below that. */
static void climb(struct tracks *tracks, enum side side, uint32_t event)
{
	const struct track *track = tracks->of[side];

	if (track->course->is_python)
		tracks->path.count = 0;
	while (tracks->path.count &&
	       (vec_last(&tracks->path)->in[side] > event ||
		track->events.items[vec_last(&tracks->path)->in[side]].end <= event))
		tracks->path.count--;
	if (!tracks->path.count)
		vec_push(&tracks->path, (struct event_pair){ 0 });
	tracks->climb.count = 0;
	for (; event != vec_last(&tracks->path)->in[side];
	     event = track->events.items[event].parent)
		vec_push(&tracks->climb, event);
}

/* From the outermost call of a library, goes straight to the user's code within it. */
static bool take_callback(struct tracks *tracks, enum side side)
{
	const struct track *track = tracks->of[side];
	const struct event_pair call = *vec_last(&tracks->path);
	size_t at = tracks->climb.count, stretch;
	struct event_pair pair;

	if (!track->course->is_python || track_enters_own(track, call.in[side]) ||
	    (call.in[side] && !track_place(track, call.in[side])->is_own))
		return false;
	while (at && !track_enters_own(track, tracks->climb.items[at - 1]))
		at--;
	if (!at || !level_find(level_of(tracks, call, LEVEL_CALLBACKS), side,
			       tracks->climb.items[at - 1], &pair, &stretch))
		return false;
	tracks->climb.count = at - 1;
	vec_push(&tracks->path, pair);
	return true;
}

struct kin tracks_kin(struct tracks *tracks, enum side side, uint32_t event)
{
	struct kin kin = { KIN_UNKNOWN, .tracks = tracks };

	kin.events.in[side] = event;
	if (!tracks->of[!side])
		return kin;
	climb(tracks, side, event);
	while (tracks->climb.count && !tracks_agree(tracks, *vec_last(&tracks->path))) {
		if (take_callback(tracks, side))
			continue;

		const struct level *level =
			level_of(tracks, *vec_last(&tracks->path), LEVEL_DIRECT);
		struct event_pair pair;
		size_t stretch;

		if (!level_find(level, side, tracks->climb.items[--tracks->climb.count], &pair,
				&stretch)) {
			level_detour(tracks, level, stretch, &kin.detour);
			kin.kinship = is_at_edge(tracks, &kin.detour) ? KIN_UNKNOWN : KIN_ALONE;
			return kin;
		}
		vec_push(&tracks->path, pair);
	}
	kin.kinship = KIN_TWIN;
	kin.events.in[!side] =
		vec_last(&tracks->path)->in[!side] + event - vec_last(&tracks->path)->in[side];
	return kin;
}

bool tracks_last_detour(struct tracks *tracks, struct event_pair call, struct detour *detour)
{
	if (tracks_agree(tracks, call))
		return false;

	const struct level *level = level_of(tracks, call, LEVEL_DIRECT);

	return level_detour(tracks, level, level->stretches.count, detour);
}

typedef VEC(struct event_pair) pair_list;

static void add_unequal(const struct tracks *tracks, const struct level *level, pair_list *calls)
{
	vec_each(stretch, &level->stretches)
		for (uint32_t i = 0; i < stretch->length; i++) {
			const struct event_pair pair = {
				{ level->events[SIDE_A].items[stretch->at[SIDE_A] + i],
				  level->events[SIDE_B].items[stretch->at[SIDE_B] + i] }
			};

			if (!tracks_agree(tracks, pair))
				vec_push(calls, pair);
		}
}

void tracks_each_detour(struct tracks *tracks, bool own_only,
			void (*visit)(void *context, struct tracks *tracks,
				      const struct detour *detour),
			void *context)
{
	pair_list calls = { 0 };

	if (tracks->of[SIDE_A] && tracks->of[SIDE_B])
		vec_push(&calls, (struct event_pair){ 0 });
	while (calls.count) {
		const struct event_pair call = calls.items[--calls.count];
		const bool is_passed = own_only && tracks->of[SIDE_B]->course->is_python &&
				       !track_enters_own(tracks->of[SIDE_B], call.in[SIDE_B]);
		struct level *level =
			level_create(tracks, call, is_passed ? LEVEL_CALLBACKS : LEVEL_DIRECT);
		struct detour detour;

		for (size_t i = 0; !is_passed && i <= level->stretches.count; i++)
			if (level_detour(tracks, level, i, &detour) && !is_at_edge(tracks, &detour))
				visit(context, tracks, &detour);
		add_unequal(tracks, level, &calls);
		level_destroy(level);
	}
	vec_free(&calls);
}

static struct event_pair pair_before(const struct tracks *tracks, struct event_pair pair)
{
	return (struct event_pair){ { track_before(tracks->of[SIDE_A], pair.in[SIDE_A]),
				      track_before(tracks->of[SIDE_B], pair.in[SIDE_B]) } };
}

/* A call that one run never came back from, or came back from elsewhere, has the branch within. */
static bool enter_last_detour(struct tracks *tracks, struct detour *detour)
{
	for (struct event_pair call = detour->before;
	     call.in[SIDE_A] && call.in[SIDE_B] && !tracks_agree(tracks, call);
	     call = (struct event_pair){
		     { track_last_within(tracks->of[SIDE_A], call.in[SIDE_A]),
		       track_last_within(tracks->of[SIDE_B], call.in[SIDE_B]) } })
		if (tracks_last_detour(tracks, call, detour))
			return true;
	return false;
}

bool detour_find_branch(struct tracks *tracks, struct detour detour, struct event_pair *branch)
{
	const struct track *track = tracks->of[SIDE_B];

	while (enter_last_detour(tracks, &detour))
		;
	*branch = detour.before;
	if (!branch->in[SIDE_B]) {
		*branch = detour.call;
		return track_place(track, branch->in[SIDE_B])->kind == PLACE_CALL_INDIRECT;
	}
	for (size_t i = 0; i < BLOCKS_AFTER_BRANCH && branch->in[SIDE_A] && branch->in[SIDE_B];
	     i++) {
		const enum place_kind kind = track_place(track, branch->in[SIDE_B])->kind;

		if (kind != PLACE_PLAIN)
			return kind == PLACE_BRANCH || kind == PLACE_JUMP_INDIRECT;
		*branch = pair_before(tracks, *branch);
	}
	return false;
}

bool tracks_may_have_slipped(const struct tracks *tracks, struct event_pair events)
{
	const struct track *track = tracks->of[SIDE_B];
	uint32_t event = events.in[SIDE_B];
	size_t repeats = 0;

	while (event && began_in_course(track, track->events.items[event].parent))
		event = track->events.items[event].parent;
	if (track->course->has_start)
		return false;
	for (uint32_t at = track->events.items[event].parent + 1; at; at = track_after(track, at))
		repeats += track->events.items[at].hash == track->events.items[event].hash ||
			   (at < event &&
			    track_place(track, at)->symbol == track_place(track, event)->symbol);
	return repeats > 1;
}
