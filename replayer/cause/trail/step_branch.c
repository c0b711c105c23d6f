/* Steps of machine code at which the runs parted: where each went, and the calls that led to it. */
#include "common/symbols/module.h"
#include "replayer/cause/trail/private.h"
#include "replayer/flow/survey.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
	EVENTS_AHEAD = 12,   /* in which a branch's arm is expected to show what it is */
	EVENTS_BEHIND = 3,   /* in which the call lies whose result it tests */
	SMALL_RESULT = 4096, /* it is no address, which would differ by chance */
};

static char *line_of(const struct place *place, uint64_t pc)
{
	return place->module ? module_line_at(place->module, pc - place->bias) : NULL;
}

/* The first other line of the same file that the run came to. */
static char *next_line_text(const struct track *track, uint32_t branch)
{
	const struct place *from = track_place(track, branch);
	AUTO_FREE char *own = line_of(from, from->last_pc);
	const size_t file = own ? (size_t)(strrchr(own, ':') - own) + 1 : 0;
	uint32_t event = branch;

	for (size_t i = 0; own && i < EVENTS_AHEAD && (event = track_after(track, event)); i++) {
		const struct place *place = track_place(track, event);
		const uint64_t pcs[] = { place->pc, place->last_pc };

		for (size_t j = 0; j < COUNT_OF(pcs); j++) {
			AUTO_FREE char *src = line_of(place, pcs[j]);

			if (src && strncmp(src, own, file) == 0 && strcmp(src, own) != 0)
				return xasprintf("to line %s", src + file);
		}
	}
	return NULL;
}

static const char *callee_name(const struct track *track, uint32_t call)
{
	const struct place *place = track_place(track, call);

	if (place->library_call || track->events.items[call].end == call + 1)
		return place->library_call;
	place = track_place(track, call + 1);
	return steps_function_at(place->module, place->pc - place->bias);
}

static char *next_call_text(const struct track *track, uint32_t event)
{
	for (size_t i = 0; i < EVENTS_AHEAD && event; i++, event = track_after(track, event)) {
		const enum place_kind kind = track_place(track, event)->kind;
		const char *name = kind == PLACE_CALL || kind == PLACE_CALL_INDIRECT
					   ? callee_name(track, event)
					   : NULL;

		if (name)
			return xasprintf("calls %s", name);
		if (kind == PLACE_RETURN)
			return xstrdup("returns");
	}
	return NULL;
}

static char *direction_text(const struct track *track, uint32_t branch)
{
	const struct place *from = track_place(track, branch), *to = track_place(track, branch + 1);

	if (from->kind == PLACE_BRANCH)
		return xstrdup(to->pc == from->after ? "not taken" : "taken");
	return xasprintf("to %#" PRIx64, to->pc - to->bias);
}

static bool is_named(const char *function)
{
	return function && !strstr(function, "+0x");
}

/* The innermost of the library's functions that has a name, or else the event's own. */
static const char *named_function(const struct track *track, uint32_t event)
{
	const struct place *own = track_place(track, event);

	for (const struct place *place = own; event && place->module == own->module;
	     place = track_place(track, event = track->events.items[event].parent)) {
		const char *name = steps_function_at(place->module, place->last_pc - place->bias);

		if (is_named(name))
			return name;
	}
	return steps_function_at(own->module, own->last_pc - own->bias);
}

static bool read_result(struct trail *trail, const struct track *track, uint32_t call,
			uint64_t *result)
{
	const uint32_t next = track_after(track, call);
	struct replay *replay =
		next ? trail_visit(trail, track->course->side, track_moment(track, next)) : NULL;

	if (!replay)
		return false;
	*result = replay_regs(replay).gpr[GPR_RAX];
	replay_close(replay);
	return true;
}

/* With the first argument if that is an address in code, since then it has a name. */
static char *result_name(struct trail *trail, const struct track *track, uint32_t call)
{
	struct replay *replay = trail_visit(trail, SIDE_B, branch_moment(track, call));
	const uint64_t first = replay ? replay_regs(replay).gpr[GPR_RDI] : 0;
	const struct code_area *area =
		replay ? space_area_at(replay_view(replay)->space, GUEST(first)) : NULL;
	struct module *module = area && area->origin ? area->origin->module : NULL;
	char *name = !module ? xstrdup("returns")
			     : xasprintf("given %s+%" PRIu64 ", returns",
					 steps_function_at(module, first - area->bias),
					 first - area->bias -
						 module_code_at(module, first - area->bias).start);

	if (replay)
		replay_close(replay);
	return name;
}

static bool is_small(uint64_t result)
{
	return result < SMALL_RESULT || -result < SMALL_RESULT ||
	       (result <= UINT32_MAX && -(uint32_t)result < SMALL_RESULT);
}

/* Where a branch has no source, the call just before it that gave other results says what it tests.
 */
static void add_result(struct trail *trail, const struct kin *branch, const struct step *parting,
		       step_list *steps)
{
	const struct track *track = branch->tracks->of[SIDE_B];
	uint32_t call = track_before(track, branch->events.in[SIDE_B]);
	uint64_t results[SIDES];

	for (size_t i = 1;
	     i < EVENTS_BEHIND && call && track_place(track, call)->kind != PLACE_CALL; i++)
		call = track_before(track, call);
	if (!call || track_place(track, call)->kind != PLACE_CALL ||
	    !is_named(callee_name(track, call)))
		return;

	const struct kin kin = tracks_kin(branch->tracks, SIDE_B, call);

	for (enum side side = 0; side < SIDES; side++)
		if (kin.kinship != KIN_TWIN ||
		    !read_result(trail, kin.tracks->of[side], kin.events.in[side], &results[side]))
			return;
	if (results[SIDE_A] != results[SIDE_B] &&
	    (is_small(results[SIDE_A]) || is_small(results[SIDE_B])))
		steps_add(steps, (struct step){ { SITE_FOREIGN, xstrdup(parting->site.thread),
						  .function = xstrdup(callee_name(track, call)) },
						SIDE_B,
						track_moment(track, track_after(track, call)),
						result_name(trail, track, call),
						{ survey_number_text(results[SIDE_A]),
						  survey_number_text(results[SIDE_B]) },
						.is_in_library = true });
}

static void describe_arms(const struct kin *kin, struct step *step)
{
	const struct track *const *tracks = kin->tracks->of;
	const uint32_t *events = kin->events.in;
	const struct place *place = track_place(tracks[SIDE_B], events[SIDE_B]);

	steps_name_innermost(&step->site, place);
	if (step->site.src && !step->site.is_direct && place->module)
		step->name = xasprintf("in %s", named_function(tracks[SIDE_B], events[SIDE_B]));
	for (enum side side = 0; side < SIDES && step->site.src && step->site.is_direct &&
				 place->kind != PLACE_CALL_INDIRECT;
	     side++)
		step->values[side] = next_line_text(tracks[side], events[side]);
	if (steps_keep_if_apart(step->values))
		return;
	for (enum side side = 0; side < SIDES; side++)
		step->values[side] = next_call_text(tracks[side], events[side]);
	if (steps_keep_if_apart(step->values))
		return;
	for (enum side side = 0; side < SIDES; side++)
		step->values[side] = direction_text(tracks[side], events[side]);
}

void steps_add_branch(struct trail *trail, enum side side, struct moment moment, step_list *steps)
{
	const struct kin kin = courses_find(trail->courses, side, moment);
	struct step step = { .side = SIDE_B, .is_parting = true };

	if (kin.kinship != KIN_TWIN ||
	    moment_compare(branch_moment(kin.tracks->of[side], kin.events.in[side]), moment))
		return;

	const struct track *a = kin.tracks->of[SIDE_A], *b = kin.tracks->of[SIDE_B];
	const uint32_t in_a = kin.events.in[SIDE_A] + 1, in_b = kin.events.in[SIDE_B] + 1;

	step.moment = branch_moment(b, kin.events.in[SIDE_B]);
	if (in_a == a->events.count || in_b == b->events.count ||
	    track_place(a, in_a)->symbol == track_place(b, in_b)->symbol ||
	    !site_at(&trail->pair->runs[SIDE_B].flow, step.moment, &step.site))
		return;
	describe_arms(&kin, &step);
	if (!step.site.src || !step.site.is_direct)
		add_result(trail, &kin, &step, steps);
	steps_add(steps, step);
}
