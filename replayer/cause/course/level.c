/* Aligns the events within a pair of calls, and looks them up. */
#include "replayer/cause/course/level.h"

#include <stdlib.h>

enum {
	SOLID_STRETCH = 16, /* events that show two runs to be together again */
	CLUSTER_MAX = 256,  /* detours */
};

struct level *level_create(const struct tracks *tracks, struct event_pair call,
			   enum level_kind kind)
{
	struct level *level = xmemdup(&(struct level){ .call = call }, sizeof *level);
	VEC(struct item) items[SIDES] = { 0 };
	struct item_list lists[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		const struct track *track = tracks->of[side];
		const uint32_t end = track->events.items[call.in[side]].end;

		for (uint32_t at = call.in[side] + 1; at < end;) {
			const struct place *place = track_place(track, at);

			if (kind == LEVEL_CALLBACKS && !track_enters_own(track, at)) {
				at++;
				continue;
			}
			vec_push(&level->events[side], at);
			vec_push(&items[side],
				 (struct item){ kind == LEVEL_CALLBACKS ? place->callee->symbol
									: place->symbol,
						track->events.items[at].hash });
			at = track->events.items[at].end;
		}
		lists[side] = (struct item_list){ items[side].items, (uint32_t)items[side].count,
						  end < track->events.count };
	}
	level->stretches = align_items(lists);
	vec_free(&items[SIDE_A]);
	vec_free(&items[SIDE_B]);
	return level;
}

void level_destroy(struct level *level)
{
	vec_free(&level->events[SIDE_A]);
	vec_free(&level->events[SIDE_B]);
	vec_free(&level->stretches);
	free(level);
}

const struct level *level_of(struct tracks *tracks, struct event_pair call, enum level_kind kind)
{
	const uint64_t key = (uint64_t)call.in[SIDE_A] << 32 | call.in[SIDE_B] << 1 | kind;
	struct level *level = map_get_pointer(&tracks->levels, key);

	if (!level)
		map_set_pointer(&tracks->levels, key, level = level_create(tracks, call, kind));
	return level;
}

bool level_find(const struct level *level, enum side side, uint32_t event, struct event_pair *pair,
		size_t *stretch)
{
	const struct stretch *stretches = level->stretches.items;
	size_t at, passed;

	COUNT_WHILE(at, level->events[side].count, level->events[side].items[at] < event);
	COUNT_WHILE(passed, level->stretches.count,
		    stretches[passed].at[side] + stretches[passed].length <= at);
	*stretch = passed;
	if (passed == level->stretches.count || stretches[passed].at[side] > at)
		return false;
	pair->in[side] = event;
	pair->in[!side] =
		level->events[!side]
			.items[stretches[passed].at[!side] + at - stretches[passed].at[side]];
	return true;
}

static struct event_pair last_of(const struct level *level, const struct stretch *stretch)
{
	return (struct event_pair){
		{ level->events[SIDE_A].items[stretch->at[SIDE_A] + stretch->length - 1],
		  level->events[SIDE_B].items[stretch->at[SIDE_B] + stretch->length - 1] }
	};
}

bool level_detour(const struct tracks *tracks, const struct level *level, size_t stretch,
		  struct detour *detour)
{
	const struct stretch *stretches = level->stretches.items;
	size_t first = stretch;

	*detour = (struct detour){ .call = level->call };
	while (first > 1 && stretch - first < CLUSTER_MAX &&
	       stretches[first - 1].length < SOLID_STRETCH)
		first--;
	if (stretch) {
		detour->before = last_of(level, &stretches[stretch - 1]);
		detour->earliest = last_of(level, &stretches[first - 1]);
	}
	for (enum side side = 0; side < SIDES; side++) {
		const struct course_event *events = tracks->of[side]->events.items;

		detour->from.in[side] =
			stretch ? events[detour->before.in[side]].end : level->call.in[side] + 1;
		detour->to.in[side] =
			stretch < level->stretches.count
				? level->events[side].items[stretches[stretch].at[side]]
				: events[level->call.in[side]].end;
	}
	return detour->from.in[SIDE_A] < detour->to.in[SIDE_A] ||
	       detour->from.in[SIDE_B] < detour->to.in[SIDE_B];
}
