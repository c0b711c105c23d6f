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

static bool read_arguments(struct trail *trail, enum side side, struct moment call,
			   struct guest_regs *regs)
{
	struct replay *replay = trail_visit(trail, side, call);

	if (!replay)
		return false;
	*regs = replay_regs(replay);
	replay_close(replay);
	return true;
}

/* A call of the C library takes as long as its sizes say. Returns whether any differs. */
static bool follow_sizes(struct trail *trail, const struct kin *kin, uint32_t link)
{
	static const enum gpr arguments[] = { GPR_RDX, GPR_RSI, GPR_RDI };
	struct guest_regs regs[SIDES];
	struct moment calls[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		calls[side] = branch_moment(kin->tracks->of[side], kin->events.in[side]);
		if (!read_arguments(trail, side, calls[side], &regs[side]))
			return false;
	}
	for (const enum gpr *gpr = arguments; gpr < arguments + COUNT_OF(arguments); gpr++) {
		if (regs[SIDE_B].gpr[*gpr] > UINT32_MAX ||
		    regs[SIDE_B].gpr[*gpr] <= regs[SIDE_A].gpr[*gpr])
			continue;
		for (enum side side = 0; side < SIDES; side++)
			trail_lead(trail, side,
				   (struct seed){ calls[side], SEED_REGISTER, *gpr,
						  .size = sizeof(uint32_t) },
				   link, 0);
		return true;
	}
	return false;
}

bool work_start(struct trail *trail, struct moment moment, int64_t least, struct trail_link start)
{
	struct tracks *tracks = courses_find(trail->courses, SIDE_B, moment).tracks;
	const uint32_t event = tracks && tracks->of[SIDE_A] ? find_slowest(tracks, &least) : 0;
	const struct kin kin = event ? tracks_kin(tracks, SIDE_B, event) : (struct kin){ 0 };

	if (kin.kinship != KIN_TWIN)
		return false;

	const uint32_t link = trail_link(trail, start);

	if (!tracks->of[SIDE_B]->course->is_python)
		return follow_sizes(trail, &kin, link);
	vec_push(&trail->questions,
		 (struct question){ SIDE_B, track_moment(tracks->of[SIDE_B], event), link,
				    .doubt = start.doubt });
	return true;
}
