/* Adds links and leads to a trail. */
#include "common/base/hash.h"
#include "replayer/cause/trail/private.h"
#include "replayer/replay/travel/timeline.h"

enum {
	VISIT_COST = 1 << 20, /* as instructions */
	CLEAR_DOUBT = 12,
	FIRST_EVENTS = 3, /* of a detour, in which a change of code may have begun it */
};

uint32_t trail_link(struct trail *trail, struct trail_link link)
{
	if (link.from != NO_LINK) {
		link.doubt += trail->links.items[link.from].doubt;
		link.is_loose = trail->links.items[link.from].is_loose;
		link.is_of_further_sign = trail->links.items[link.from].is_of_further_sign;
	}
	vec_push(&trail->links, link);
	return (uint32_t)trail->links.count - 1;
}

void trail_lead(struct trail *trail, enum side side, struct seed seed, uint32_t link,
		unsigned doubt)
{
	doubt += trail->links.items[link].doubt;
	seed.weakness = (uint8_t)MIN(doubt, UINT8_MAX);
	if (doubt <= DOUBT_MAX)
		vec_push(&trail->leads[side], (struct lead){ seed, link });
}

bool trail_is_new(struct trail *trail, char topic, enum side side, struct moment moment,
		  unsigned doubt)
{
	const uint64_t key = hash_64(&moment, sizeof moment, (uint64_t)topic * SIDES + side);
	const uint64_t known = map_get(&trail->seen, key);

	if (known && known <= doubt + 1)
		return false;
	map_set(&trail->seen, key, doubt + 1);
	return true;
}

struct replay *trail_visit(struct trail *trail, enum side side, struct moment moment)
{
	trail->has_run_out |= trail->budget < VISIT_COST;
	if (trail->budget < VISIT_COST)
		return NULL;
	trail->budget -= VISIT_COST;
	return timeline_visit(trail->pair->runs[side].flow.timeline, moment);
}

/* The further from the symptom, the more it tells; but only as long as the way there is clear. */
void trail_note_difference(struct trail *trail, uint32_t link, bool is_own)
{
	const struct trail_link *known = &trail->links.items[link];
	unsigned merit = (known->is_loose ? 0U : CLEAR_DOUBT) + (is_own ? 2U * CLEAR_DOUBT : 0);

	for (uint32_t at = link, length = 0; at != NO_LINK && length < CLEAR_DOUBT; length++) {
		at = trail->links.items[at].from;
		merit++;
	}
	if (known->doubt <= CLEAR_DOUBT && merit > trail->furthest_merit) {
		trail->furthest = link;
		trail->furthest_merit = merit;
	}
}

struct moment branch_moment(const struct track *track, uint32_t event)
{
	struct moment moment = track_moment(track, event);

	moment.pc = track_place(track, event)->last_pc;
	return moment;
}

static void follow_branch(struct trail *trail, const struct tracks *tracks,
			  struct event_pair branch, uint32_t link, unsigned doubt)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct seed seed = { branch_moment(tracks->of[side], branch.in[side]),
					   .kind = SEED_DECISION };

		if (trail_is_new(trail, 'b', side, seed.moment,
				 trail->links.items[link].doubt + doubt))
			trail_lead(trail, side, seed, link, doubt);
	}
}

/* A line that only one build has parts the runs with no branch. */
static void check_first_events(struct trail *trail, const struct tracks *tracks,
			       const struct detour *detour, uint32_t link)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct track *track = tracks->of[side];
		const struct reach reach = { trail, side,
					     trail->links.items[link].doubt + DOUBT_FIRST_EVENTS,
					     .link.from = link };
		uint32_t event = detour->from.in[side];

		for (size_t i = 0; i < FIRST_EVENTS && event < detour->to.in[side]; i++) {
			clues_meet_place(reach, track_place(track, event));
			event = track->events.items[event].end;
		}
	}
}

void trail_follow_detour(struct trail *trail, struct tracks *tracks, const struct detour *detour,
			 uint32_t link)
{
	struct detour earliest = *detour;
	struct event_pair branch;

	check_first_events(trail, tracks, detour, link);
	if (tracks->of[SIDE_B]->course->is_python) {
		const enum side side =
			detour->from.in[SIDE_B] < detour->to.in[SIDE_B] ? SIDE_B : SIDE_A;

		vec_push(&trail->questions,
			 (struct question){ side,
					    track_moment(tracks->of[side], detour->from.in[side]),
					    link, .doubt = trail->links.items[link].doubt });
		return;
	}
	if (detour_find_branch(tracks, *detour, &branch))
		follow_branch(trail, tracks, branch, link, DOUBT_PARTING);
	earliest.before = detour->earliest;
	if (detour_find_branch(tracks, earliest, &branch))
		follow_branch(trail, tracks, branch, link, DOUBT_PARTING + DOUBT_EARLIER_PARTING);
}
