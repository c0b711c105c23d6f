/* Turns the links from a clue to the symptom into steps. */
#include "replayer/flow/steps.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "replayer/cause/trail/private.h"

#include <stdlib.h>
#include <string.h>

enum {
	PATH_SAMPLES = 160,
	MERIT_OF_EQUALS = 2,
	STEP_EVENTS = 1 << 20, /* that courses may be logged for, after the search */
	BRANCHES_SHOWN = 12,   /* of one path */
};

static unsigned merit_of(const struct step *step)
{
	const char *a = step->values[SIDE_A], *b = step->values[SIDE_B];

	if (step->is_parting)
		return 5;
	if (!a || !b)
		return a || b;
	return strcmp(a, b) == 0 ? MERIT_OF_EQUALS : step->name || step->site.is_python ? 4 : 3;
}

void steps_add(step_list *steps, struct step step)
{
	if (!steps->count || vec_last(steps)->moment.image != step.moment.image ||
	    !site_equals(&vec_last(steps)->site, &step.site)) {
		vec_push(steps, step);
	} else if (merit_of(&step) > merit_of(vec_last(steps))) {
		step_deinit(vec_last(steps));
		*vec_last(steps) = step;
	} else {
		step_deinit(&step);
	}
}

static void add_flow_step(struct trail *trail, const struct pass *pass,
			  const struct flow_step *flow, step_list *steps)
{
	const struct flow_node *node = &pass->slice.nodes.items[flow->node];

	if (steps_add_python(trail, pass->side, node->moment, flow->label.name, steps))
		return;

	struct step step = { site_copy(&flow->site), pass->side, flow->moment,
			     .name = text_copy(flow->label.name) };

	step.values[pass->side] = text_copy(flow->label.value);
	steps_add_value(trail, step, node, steps);
	if (!flow->site.is_direct)
		steps_add_library_call(trail, pass->side, flow->moment, steps);
}

/* Where the bytes came into a process, or left one. */
static void add_transfer(struct trail *trail, enum side side, const struct flow_node *node,
			 step_list *steps)
{
	struct run *run = &trail->pair->runs[side];
	struct step step = { .side = side, .moment = node->moment };
	struct input_call call;

	if (!inputs_call_at(run->inputs, node->moment, &call) || !call.origin.name ||
	    !site_at(&run->flow, node->moment, &step.site))
		return;
	if (step.site.src) {
		step_deinit(&step);
		return;
	}
	if (step.site.grade == SITE_FOREIGN)
		*step.site.function = '\0';
	step.name = xasprintf("%s%s%s", call.origin.name, call.origin.path ? " " : "",
			      call.origin.path ? basename(call.origin.path) : "");
	if (call.origin.error)
		step.values[side] = xstrdup(errno_name(call.origin.error).text);
	steps_add(steps, step);
}

/* A later node of a path has a higher number. */
static void add_path(struct trail *trail, const struct trail_link *link, step_list *steps)
{
	struct pass *pass = &trail->passes.items[link->pass];
	struct survey survey = { &trail->pair->runs[pass->side].flow, .slice = &pass->slice };
	node_list path = slice_path(&pass->slice, link->node);
	size_t branches = 0;

	/* A seed is visited like any other node. */
	vec_each(node, &path)
		pass->slice.nodes.items[*node].flags &= (uint8_t)~FLOW_SEED;
	survey_want(&survey, &path, PATH_SAMPLES);
	survey_take(&survey);

	flow_steps flow = steps_of_path(&survey, &path);
	size_t left = flow.count;

	for (size_t i = path.count; i--;) {
		const struct flow_node *node = &pass->slice.nodes.items[path.items[i]];

		if (left && flow.items[left - 1].node == path.items[i])
			add_flow_step(trail, pass, &flow.items[--left], steps);
		else if (i + 1 == path.count)
			steps_add_library_call(trail, pass->side, node->moment, steps);
		if (node->flags & FLOW_CALL)
			add_transfer(trail, pass->side, node, steps);
		if (node->flags & FLOW_DECIDES && branches++ < BRANCHES_SHOWN)
			steps_add_branch(trail, pass->side, node->moment, steps);
	}
	steps_free(&flow);
	survey_deinit(&survey);
	vec_free(&path);
}

/* A write or an exit is mostly made by the C library as the program ends, which tells nothing. */
static void add_moment(struct trail *trail, const struct trail_link *link, step_list *steps)
{
	struct step step = { .side = link->side, .moment = link->moment };

	if (link->moment.ticks == UINT64_MAX ||
	    (!link->name && steps_add_python(trail, link->side, link->moment, NULL, steps)) ||
	    !site_at(&trail->pair->runs[link->side].flow, link->moment, &step.site))
		return;
	step.name = text_copy(link->name);
	for (enum side side = 0; side < SIDES; side++)
		step.values[side] = text_copy(link->values[side]);
	if (link->kind == LINK_SIGN && link->name && step.site.grade != SITE_LINE)
		step_deinit(&step);
	else
		steps_add(steps, step);
}

static bool has_better(const step_list *steps, size_t count, const struct step *step)
{
	for (const struct step *other = steps->items; other < steps->items + count; other++)
		if (site_equals(&other->site, &step->site) && merit_of(other) >= merit_of(step))
			return true;
	return false;
}

static bool comes_again(const step_list *steps, const struct step *step)
{
	for (const struct step *other = step + 1; other < steps->items + steps->count; other++)
		if (other->side == step->side && !moment_compare(other->moment, step->moment) &&
		    merit_of(other) >= merit_of(step))
			return true;
	return false;
}

/* A line that the way comes back to is shown again only if it has more to say. */
static void drop_repeats(step_list *steps)
{
	size_t kept = 0;

	vec_each(step, steps) {
		if (comes_again(steps, step) ||
		    (merit_of(step) <= MERIT_OF_EQUALS && step != vec_last(steps) &&
		     has_better(steps, kept, step)))
			step_deinit(step);
		else
			steps->items[kept++] = *step;
	}
	steps->count = kept;
}

static void add_chain(struct trail *trail, uint32_t at, step_list *steps)
{
	for (; at != NO_LINK && !pair_failure(trail->pair); at = trail->links.items[at].from) {
		const struct trail_link *link = &trail->links.items[at];

		if (link->kind == LINK_SLICE)
			add_path(trail, link, steps);
		else if (link->kind == LINK_LINE)
			steps_add_python(trail, link->side, link->moment, link->name, steps);
		else if (link->kind != LINK_START)
			add_moment(trail, link, steps);
	}
}

step_list trail_steps(struct trail *trail, const struct clue *clue)
{
	step_list steps = { 0 };

	trail->budget = UINT64_MAX;
	courses_allow_more(trail->courses, STEP_EVENTS);
	if (clue)
		add_chain(trail, clue->link, &steps);
	if (trail->furthest_merit &&
	    (!clue || (clue->is_loose && !trail->links.items[trail->furthest].is_loose)))
		add_chain(trail, trail->furthest, &steps);
	trail->budget = 0;
	drop_repeats(&steps);
	return steps;
}
