/* Notes the changes that a trail reaches, and goes on where one is explained by another. */
#include "replayer/cause/trail/private.h"

#include <errno.h>
#include <string.h>

/* What a change adds to the doubt of the way to it. */
enum {
	DOUBT_NEAR = 4,
	DOUBT_COMPILER = 6, /* the code may differ by the compiler's doing alone */
	DOUBT_MOVED = 8,    /* what chose its path says more */
	DOUBT_WHOLE_MODULE = 14,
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

static void note(struct reach *reach, struct clue clue, unsigned doubt)
{
	struct trail *trail = reach->trail;
	const uintptr_t key = clue.input ? (uintptr_t)clue.input : (uintptr_t)clue.code;
	const uint64_t number = map_get(&trail->clue_numbers, key);

	clue.side = reach->side;
	clue.doubt = reach->doubt + doubt;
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
	if (!change || is_interruption(change))
		return false;
	if (origin->kind == ORIGIN_CODE && origin->size)
		clues_meet_code(reach, code_change_of_constant(trail->code, reach.side, origin));

	const unsigned nearness = touch == TOUCH_NEAR ? DOUBT_NEAR : 0;

	note(&reach, (struct clue){ change, .origin = *origin },
	     change->is_module ? DOUBT_WHOLE_MODULE : weight_doubts[change->weight] + nearness);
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

	note(&reach, (struct clue){ .code = change },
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

unsigned trail_doubt_limit(const struct trail *trail)
{
	return trail->clues.count ? MIN(trail->least_doubt + 1, DOUBT_MAX) : DOUBT_MAX;
}
