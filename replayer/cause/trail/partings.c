/* Starts a trail from the places where the runs parted, when no value leads there. */
#include "replayer/cause/trail/private.h"

#include <stdlib.h>

enum {
	IMAGES_SEARCHED = 3,
	PLACES_FOLLOWED = 12,
	WORK_SHARE =
		4, /* a place that made less than this share of the most extra work is left out */
};

/* All the detours that begin at one place. */
struct parting {
	struct tracks *tracks;
	struct detour first, longest;
	uint64_t first_tick;
	int64_t excess, longest_excess; /* B's ticks in them, less A's */
	bool is_own;
};

struct gathering {
	VEC(struct parting) partings;
	struct map numbers; /* by symbol: an index, plus 1 */
	bool by_work;
};

static uint64_t tick_of(const struct track *track, uint32_t event)
{
	return event < track->events.count ? track_moment(track, event).ticks
					   : track->course->last_tick;
}

static int64_t ticks_in(const struct tracks *tracks, const struct detour *detour, enum side side)
{
	return (int64_t)(tick_of(tracks->of[side], detour->to.in[side]) -
			 tick_of(tracks->of[side], detour->from.in[side]));
}

static void gather(void *context, struct tracks *tracks, const struct detour *detour)
{
	struct gathering *gathering = context;
	const struct track *track = tracks->of[SIDE_B];
	const struct place *place =
		track_place(track, detour->before.in[SIDE_B] ? detour->before.in[SIDE_B]
							     : detour->call.in[SIDE_B]);
	const int64_t excess = ticks_in(tracks, detour, SIDE_B) - ticks_in(tracks, detour, SIDE_A);
	const uint64_t tick = tick_of(track, detour->from.in[SIDE_B]);

	if (place->routine && place->routine->is_import)
		return;
	if (!map_get(&gathering->numbers, place->symbol)) {
		vec_push(&gathering->partings, (struct parting){ tracks, *detour, *detour, tick, 0,
								 excess, place->is_own });
		map_set(&gathering->numbers, place->symbol, gathering->partings.count);
	}

	struct parting *parting =
		&gathering->partings.items[map_get(&gathering->numbers, place->symbol) - 1];

	parting->excess += excess;
	if (parting->tracks == tracks && tick < parting->first_tick) {
		parting->first = *detour;
		parting->first_tick = tick;
	}
	if (parting->tracks == tracks && excess > parting->longest_excess) {
		parting->longest = *detour;
		parting->longest_excess = excess;
	}
}

static int compare_partings(const void *left, const void *right, void *gathering)
{
	const struct parting *a = left, *b = right;

	if (((const struct gathering *)gathering)->by_work)
		return ORDER(b->excess, a->excess);
	return a->is_own != b->is_own ? ORDER(b->is_own, a->is_own)
				      : ORDER(a->first_tick, b->first_tick);
}

static void follow_best(struct trail *trail, struct gathering *gathering, struct trail_link start)
{
	const struct parting *partings = gathering->partings.items;

	qsort_r(gathering->partings.items, gathering->partings.count, sizeof *partings,
		compare_partings, gathering);
	for (unsigned i = 0; i < MIN(gathering->partings.count, PLACES_FOLLOWED); i++) {
		if (gathering->by_work ? partings[i].excess * WORK_SHARE <= partings[0].excess
				       : partings[i].is_own != partings[0].is_own)
			break;
		trail_follow_detour(trail, partings[i].tracks,
				    gathering->by_work ? &partings[i].longest : &partings[i].first,
				    trail_link(trail, start));
		start.doubt += i < 2;
	}
}

static uint64_t ticks_of(const struct census_image *image)
{
	return image->last_tick - image->first_tick;
}

/* The symptom's own image comes first, and then those whose work differs most. */
static uint64_t interest_of(const struct trail *trail, const struct census_image *image,
			    bool by_work)
{
	const struct census_image *twin = pair_twin(trail->pair, SIDE_B, image->number);
	const sign_list *signs = &trail->symptom->signs;

	if (!twin || ticks_of(image) == ticks_of(twin) ||
	    (by_work && ticks_of(image) < ticks_of(twin)))
		return 0;
	if (!by_work && signs->count && signs->items->is_in[SIDE_B] &&
	    signs->items->at[SIDE_B].moment.image == image->number)
		return UINT64_MAX - 1;
	return MAX(ticks_of(image), ticks_of(twin)) - MIN(ticks_of(image), ticks_of(twin));
}

/* The runs parted before the shorter one ended. */
static void search_image(struct trail *trail, const struct census_image *image,
			 struct trail_link start, bool by_work)
{
	const uint64_t other = ticks_of(pair_twin(trail->pair, SIDE_B, image->number));
	const uint64_t elapsed = MIN(other, ticks_of(image)) / (by_work ? 2 : 1);
	const struct moment moment = { image->number, .ticks = image->first_tick + elapsed };
	struct gathering gathering = { .by_work = by_work };
	int64_t most = 0;

	if (!by_work)
		courses_each_detour(trail->courses, SIDE_B, moment, true, gather, &gathering);
	if (!gathering.partings.count)
		courses_each_detour(trail->courses, SIDE_B, moment, false, gather, &gathering);
	vec_each(parting, &gathering.partings)
		most = MAX(most, parting->excess);
	if (!(by_work && work_start(trail, moment, most, start)) && gathering.partings.count)
		follow_best(trail, &gathering, start);
	vec_free(&gathering.partings);
	map_deinit(&gathering.numbers);
}

void partings_start(struct trail *trail, struct trail_link start, bool by_work)
{
	uint64_t limit = UINT64_MAX;

	for (size_t i = 0; i < (by_work ? 1 : IMAGES_SEARCHED); i++) {
		const struct census_image *best = NULL;
		uint64_t most = 0;

		vec_each(image, &trail->pair->runs[SIDE_B].images) {
			const uint64_t interest = interest_of(trail, image, by_work);

			if (interest > most && interest < limit) {
				most = interest;
				best = image;
			}
		}
		if (!best)
			return;
		search_image(trail, best, start, by_work);
		limit = most;
		start.doubt += DOUBT_FURTHER_SIGN;
	}
}
