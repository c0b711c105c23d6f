/* Finds where B spent its extra time when it went the same way, as in a slower call of C. */
#include "replayer/cause/trail/private.h"

/* Until the next event, so without the calls that it has. */
static uint32_t own_ticks(const struct track *track, uint32_t event)
{
	return event + 1 < track->events.count
		       ? track->events.items[event + 1].ticks - track->events.items[event].ticks
		       : 0;
}

static struct map ticks_by_symbol(const struct track *track)
{
	struct map ticks = { 0 };

	for (uint32_t event = 1; event < track->events.count; event++) {
		const uint32_t symbol = track_place(track, event)->symbol;

		if (own_ticks(track, event) > 1)
			map_set(&ticks, symbol, map_get(&ticks, symbol) + own_ticks(track, event));
	}
	return ticks;
}

/* Returns B's longest event among those whose symbol has the greatest excess, which it sets. */
static uint32_t find_slowest(const struct tracks *tracks, int64_t *most)
{
	const struct track *track = tracks->of[SIDE_B];
	struct map in_a = ticks_by_symbol(tracks->of[SIDE_A]), in_b = ticks_by_symbol(track);
	uint32_t best = 0;

	for (uint32_t event = 1; event < track->events.count; event++) {
		const uint32_t symbol = track_place(track, event)->symbol;
		const int64_t excess =
			own_ticks(track, event) > 1
				? (int64_t)(map_get(&in_b, symbol) - map_get(&in_a, symbol))
				: 0;

		if (excess > *most ||
		    (best && excess == *most && own_ticks(track, event) > own_ticks(track, best))) {
			*most = excess;
			best = event;
		}
	}
	map_deinit(&in_a);
	map_deinit(&in_b);
	return best;
}

/* A call of the C library takes as long as its arguments say. */
static void follow_arguments(struct trail *trail, const struct kin *kin, uint32_t link)
{
	static const enum gpr arguments[] = { GPR_RDX, GPR_RSI, GPR_RDI };

	for (enum side side = 0; side < SIDES; side++)
		for (unsigned i = 0; i < COUNT_OF(arguments); i++)
			trail_lead(trail, side,
				   (struct seed){ branch_moment(kin->tracks->of[side],
								kin->events.in[side]),
						  SEED_REGISTER, arguments[i],
						  .size = sizeof(uint64_t) },
				   link, i);
}

bool work_start(struct trail *trail, struct moment moment, int64_t least, struct trail_link start)
{
	struct tracks *tracks = courses_find(trail->courses, SIDE_B, moment).tracks;
	const uint32_t event = tracks && tracks->of[SIDE_A] ? find_slowest(tracks, &least) : 0;
	const struct kin kin = event ? tracks_kin(tracks, SIDE_B, event) : (struct kin){ 0 };

	if (kin.kinship != KIN_TWIN)
		return false;

	const uint32_t link = trail_link(trail, start);

	if (tracks->of[SIDE_B]->course->is_python)
		vec_push(&trail->questions,
			 (struct question){ SIDE_B, track_moment(tracks->of[SIDE_B], event), link,
					    .doubt = start.doubt });
	else
		follow_arguments(trail, &kin, link);
	return true;
}
