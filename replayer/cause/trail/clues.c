/* Notes the changes that a trail reaches, and goes on where one is explained by another. */
#include "replayer/cause/trail/private.h"

#include <errno.h>
#include <string.h>

/* What a change adds to the doubt of the way to it. */
enum {
	DOUBT_NEAR = 10, /* the bytes themselves are the same, though their line is not */
	DOUBT_EQUAL_USE = 7,
	DOUBT_COMPILER = 13, /* the code may differ by the compiler's doing alone */
	DOUBT_MOVED = 13,    /* what chose its path says more */
	DOUBT_WHOLE_MODULE = 16,
	DOUBT_UNMENTIONED = 18,
	DOUBT_LOOSE_NOISE = 8, /* runs often part by chance, and to no effect */
};

static const unsigned weight_doubts[] = {
	[WEIGHT_NOISE] = 10, [WEIGHT_USUAL] = 8, [WEIGHT_STRONG] = 0
};

uint32_t reach_link(struct reach *reach)
{
	if (reach->link.kind != LINK_START)
		reach->link = (struct trail_link){ .from = trail_link(reach->trail, reach->link) };
	return reach->link.from;
}

/* Where both runs took the same bytes from a line, its change has hardly mattered. Returns whether
 * they have. */
static bool note_equal_use(struct clue *known, enum side side)
{
	if (!known->is_near[!side])
		return false;
	known->doubt += known->is_near[side] ? 0 : DOUBT_EQUAL_USE;
	known->is_near[side] = true;
	return true;
}

static void note(struct reach *reach, struct clue clue, unsigned doubt)
{
	struct trail *trail = reach->trail;
	const uintptr_t key = clue.input ? (uintptr_t)clue.input : (uintptr_t)clue.code;
	const uint64_t number = map_get(&trail->clue_numbers, key);

	clue.side = reach->side;
	clue.doubt = reach->doubt + doubt;
	if (number && clue.is_near[clue.side] &&
	    note_equal_use(&trail->clues.items[number - 1], clue.side))
		return;
	/* The report speaks of B, so its way is the better of two that are as good. */
	if (number && trail->clues.items[number - 1].doubt <
			      clue.doubt + (clue.side <= trail->clues.items[number - 1].side))
		return;
	trail->least_doubt = trail->clues.count ? MIN(trail->least_doubt, clue.doubt) : clue.doubt;
	clue.link = reach_link(reach);
	clue.is_loose = trail->links.items[clue.link].is_loose;
	if (number) {
		trail->clues.items[number - 1] = clue;
		return;
	}
	vec_push(&trail->clues, clue);
	map_set(&trail->clue_numbers, key, trail->clues.count);
}

static void follow_path(struct reach *reach, const struct origin *origin)
{
	struct trail *trail = reach->trail;
	const struct lone_path *lone =
		origin->path ? changes_lone_path(trail->changes, reach->side, origin) : NULL;

	if (!lone || !lone->size || lone->weight == WEIGHT_NOISE ||
	    !trail_is_new(trail, 'p', reach->side, lone->origin.moment, reach->doubt))
		return;

	const uint32_t from = reach_link(reach);
	struct trail_link link = {
		LINK_PATH,
		from,
		reach->doubt - MIN(reach->doubt, trail->links.items[from].doubt) + DOUBT_PATH,
		.side = reach->side,
		.moment = lone->origin.moment,
		.name = xstrdup(lone->origin.name ? lone->origin.name : "path")
	};

	link.values[reach->side] = xstrdup(lone->path);
	trail_lead(trail, reach->side,
		   (struct seed){ link.moment, SEED_MEMORY, .address = lone->address,
				  .size = lone->size },
		   trail_link(trail, link), 0);
}

static bool is_wait(const struct origin *origin)
{
	return origin->kind == ORIGIN_SYSCALL && origin->name && !origin->error &&
	       (strcmp(origin->name, "wait4") == 0 || strcmp(origin->name, "waitid") == 0);
}

/* The signal that ends a run which hangs is no cause of that. */
static bool is_interruption(const struct input_change *change)
{
	return change->weight == WEIGHT_NOISE && change->kind == ORIGIN_SYSCALL &&
	       change->origins[SIDE_B].error && change->origins[SIDE_B].error != EAGAIN;
}

bool clues_meet_origin(struct reach reach, const struct origin *origin)
{
	struct trail *trail = reach.trail;
	enum touch touch = TOUCH_NONE;
	const struct input_change *change =
		changes_touch(trail->changes, reach.side, origin, &touch);

	if (is_wait(origin) &&
	    trail_is_new(trail, 'w', reach.side, moment_start(origin->moment.image), reach.doubt))
		signs_follow_children(trail, reach.side, origin->moment.image, reach_link(&reach));
	if (origin->kind != ORIGIN_CODE || (change && change->has_moved))
		follow_path(&reach, origin);

	const struct trail_link *from = &trail->links.items[reach.link.from];

	/* A log has the time or a process's id whatever went wrong. */
	if (!change || is_interruption(change) ||
	    (change->weight == WEIGHT_NOISE && from->is_of_further_sign))
		return false;

	const bool is_loose_noise = change->weight == WEIGHT_NOISE && from->is_loose;

	if (origin->kind == ORIGIN_CODE && origin->size)
		clues_meet_code(reach, code_change_of_constant(trail->code, reach.side, origin));

	const bool is_unmentioned = trail_is_unmentioned(trail, change);
	const unsigned doubt = weight_doubts[change->weight] +
			       (touch == TOUCH_NEAR ? DOUBT_NEAR : 0U) +
			       (is_unmentioned ? DOUBT_UNMENTIONED : 0U) +
			       (is_loose_noise ? DOUBT_LOOSE_NOISE : 0U);
	struct clue clue = { change, .origin = *origin, .is_unmentioned = is_unmentioned };

	clue.is_near[reach.side] = touch == TOUCH_NEAR && !change->is_module;
	note(&reach, clue, change->is_module ? DOUBT_WHOLE_MODULE : doubt);
	return true;
}

bool clues_meet_code(struct reach reach, const struct code_change *change)
{
	if (!change)
		return false;

	const struct origin origin = { ORIGIN_CODE, .path = change->paths[reach.side] };
	enum touch touch;
	const struct input_change *module =
		origin.path ? changes_touch(reach.trail->changes, reach.side, &origin, &touch)
			    : NULL;
	const bool has_moved = module && module->has_moved;

	note(&reach, (struct clue){ .code = change, .moved = has_moved ? module : NULL },
	     (change->is_plain ? 0U : DOUBT_COMPILER) + (has_moved ? DOUBT_MOVED : 0U));
	if (has_moved)
		follow_path(&reach, &origin);
	return true;
}

bool clues_meet_variable(struct reach reach, const char *name)
{
	const struct input_change *change =
		name ? changes_variable(reach.trail->changes, name) : NULL;

	if (change)
		note(&reach, (struct clue){ .input = change }, weight_doubts[change->weight]);
	return change;
}

bool clues_meet_place(struct reach reach, const struct place *place)
{
	struct code_changes *code = reach.trail->code;

	if (place->routine)
		return clues_meet_code(
			reach, code_change_of_python(code, place->routine->code, place->line));
	return place->module && code_module_differs(code, reach.side, place->module) &&
	       clues_meet_code(reach, code_change_of_native(code, reach.side, place->module,
							    place->last_pc - place->bias));
}

unsigned trail_doubt_limit(const struct trail *trail, unsigned best)
{
	const unsigned limit =
		MIN(best + (trail->effort < EFFORT_ADDRESSES ? DOUBT_SPREAD : 2 * DOUBT_SPREAD),
		    DOUBT_MAX);

	return trail->clues.count ? MIN(trail->least_doubt + 1, limit) : limit;
}
