/* Slices one run's leads, and steers the slice by what the other run did. */
#include "common/process/python_hooks.h"
#include "replayer/cause/trail/private.h"

#include <stdlib.h>
#include <string.h>

enum {
	SEEDS_MAX = 48, /* that need a visit */
	DECISIONS_MAX = 4096,
	SHORT_PATH =
		64, /* nodes; each time that a path grows four times longer, its doubt does by 1 */
	ADDRESS_DOUBTS = 10, /* addresses are followed until the doubt has grown by so much */
	INNER_FRAMES = 4,
	INNER_BRANCHES = 2, /* in each */
	INNER_EVENTS = 32,  /* among which they are looked for */
};

/* What a node inherits. */
struct lineage {
	uint32_t root, length;
	bool is_of_address; /* it tells where a value was kept */
	uint32_t detour;    /* the event that begins the one that it is in, or 0 */
};

struct guide {
	struct trail *trail;
	enum side side;
	lead_list leads;
	VEC(struct lineage) lineages;
	struct map asked; /* by the symbol of a line of Python, and whether it is a parting */
	size_t decisions;
	size_t ends_met;
	struct slice_guide steering;
};

static struct reach reach_of(const struct guide *guide, const struct slice *slice, uint32_t node)
{
	const uint32_t from = guide->leads.items[guide->lineages.items[node].root].link;
	const unsigned doubt = slice->nodes.items[node].weakness;

	return (struct reach){ guide->trail, guide->side, doubt,
			       (struct trail_link){ LINK_SLICE, from,
						    doubt - guide->trail->links.items[from].doubt,
						    .side = guide->side,
						    .pass = (uint32_t)guide->trail->passes.count,
						    .node = node } };
}

static void weaken(struct flow_node *node, unsigned doubt)
{
	node->weakness = (uint8_t)MIN(node->weakness + doubt, WEAKNESS_OF_CONSTANT - 1);
}

/* The leads that have just been added for this run can join the slice that is under way. */
static void take_own_leads(struct guide *guide, size_t kept, const struct flow_node *node,
			   decision_list *decisions)
{
	lead_list *leads = &guide->trail->leads[guide->side];

	for (const struct lead *lead = leads->items + kept; lead < leads->items + leads->count;
	     lead++) {
		if (lead->seed.kind == SEED_DECISION)
			vec_push(decisions, (struct decision){ lead->seed.moment,
							       (uint8_t)(lead->seed.weakness -
									 node->weakness) });
		else
			leads->items[kept++] = *lead;
	}
	leads->count = kept;
}

/* A detour may be a whole turn of a loop that the other run lacks. Then its parting says only that,
 * and the latest branches within it say what the turn was about. */
static void add_inner_branches(struct guide *guide, const struct kin *kin, unsigned doubt,
			       decision_list *decisions)
{
	const struct track *track = kin->tracks->of[guide->side];
	const uint32_t first = kin->detour.from.in[guide->side];
	uint32_t call = kin->events.in[guide->side];

	for (size_t frames = 0; frames < INNER_FRAMES && call >= first; frames++) {
		size_t found = 0;
		uint32_t event = track_before(track, call);

		for (size_t i = 0; i < INNER_EVENTS && found < INNER_BRANCHES && event >= first;
		     i++) {
			const enum place_kind kind = track_place(track, event)->kind;
			const struct moment moment = branch_moment(track, event);

			if ((kind == PLACE_BRANCH || kind == PLACE_JUMP_INDIRECT) && ++found &&
			    trail_is_new(guide->trail, 'b', guide->side, moment,
					 doubt + DOUBT_INNER_BRANCH))
				vec_push(decisions,
					 (struct decision){ moment, DOUBT_INNER_BRANCH });
			event = track_before(track, event);
		}
		call = track->events.items[call].parent;
	}
}

/* Of a line that is met again and again, the latest time stands for all. */
static void ask_of_line(struct guide *guide, struct reach *reach, const struct kin *kin,
			struct moment moment)
{
	const struct track *track = kin->tracks->of[guide->side];
	const uint32_t event = kin->events.in[guide->side], own = python_own_event(track, event);
	const struct place *place = track_place(track, own ? own : event);

	if (!place->routine || map_get(&guide->asked, (uintptr_t)place->routine + place->line))
		return;
	map_set(&guide->asked, (uintptr_t)place->routine + place->line, true);
	vec_push(&guide->trail->questions,
		 (struct question){ guide->side, moment, reach_link(reach),
				    reach->doubt + (own ? 0 : DOUBT_OPERAND),
				    .is_of_own_line = own });
}

static void meet_alone(struct guide *guide, struct slice *slice, uint32_t index,
		       const struct kin *kin, decision_list *decisions)
{
	struct flow_node *node = &slice->nodes.items[index];
	const uint32_t first = kin->detour.from.in[guide->side];
	const struct track *track = kin->tracks->of[guide->side];
	struct reach reach = reach_of(guide, slice, index);

	guide->lineages.items[index].detour = first;
	if (trail_is_new(guide->trail, 'd', guide->side, track_moment(track, first),
			 node->weakness)) {
		const size_t leads = guide->trail->leads[guide->side].count;

		trail_note_difference(guide->trail, reach_link(&reach),
				      track_place(track, kin->events.in[guide->side])->is_own);
		trail_follow_detour(guide->trail, kin->tracks, &kin->detour, reach_link(&reach));
		if (leads < guide->trail->leads[guide->side].count)
			take_own_leads(guide, leads, node, decisions);
	}
	if (guide->trail->effort == EFFORT_ADDRESSES && !track->course->is_python)
		add_inner_branches(guide, kin, node->weakness, decisions);
}

static void check_module(struct reach reach, const struct code_space *space, uint64_t pc)
{
	const struct code_area *area = space ? space_area_at(space, GUEST(pc)) : NULL;

	if (area && area->origin)
		clues_meet_place(reach, &(struct place){ .module = area->origin->module,
							 .last_pc = pc,
							 .bias = area->bias });
}

/* The first node in a detour is as sure as its parent, and so nearly is the parting that it leads
 * to. It is the values that went into that node that are in doubt. */
static void inherit(struct guide *guide, struct slice *slice, uint32_t index)
{
	struct flow_node *node = &slice->nodes.items[index];
	const struct flow_node *parent = &slice->nodes.items[node->parent];
	const struct lineage *above = &guide->lineages.items[node->parent];
	const struct lineage lineage = { above->root, above->length + 1,
					 .is_of_address = node->flags & FLOW_LOCATES ||
							  (above->is_of_address &&
							   !(node->flags & FLOW_DECIDES)) };
	const bool is_explaining = node->flags & FLOW_DECIDES && !(parent->flags & FLOW_SEED) &&
				   !above->detour && node->weakness == parent->weakness + 1;

	if (above->detour && above->detour != guide->lineages.items[parent->parent].detour &&
	    !(node->flags & FLOW_DECIDES))
		weaken(node, DOUBT_ALONE);
	/* Each address comes from the one before it, through the allocator, so that way leads to
	 * all. */
	if (node->flags & FLOW_ADDRESS && !(node->flags & FLOW_POINTER))
		weaken(node, lineage.is_of_address ? DOUBT_ADDRESS : DOUBT_POINTER);
	if (is_explaining)
		weaken(node, DOUBT_INNER_BRANCH - 1);
	if (lineage.length >= SHORT_PATH && !(lineage.length & (lineage.length - 1)) &&
	    __builtin_ctz(lineage.length) % 2 == 0)
		weaken(node, 1);
	vec_push(&guide->lineages, lineage);
}

static bool is_lookup(const struct place *place, struct moment moment)
{
	return place->library_call && place->pc &&
	       (moment.pc < place->pc || moment.pc >= place->after) &&
	       (!strcmp(place->library_call, "getenv") ||
		!strcmp(place->library_call, "secure_getenv"));
}

/* What it returns depends on one variable, though it reads the names of all. */
static void meet_lookup(struct guide *guide, struct reach reach, const struct kin *kin,
			struct flow_node *node)
{
	const struct moment call =
		branch_moment(kin->tracks->of[guide->side], kin->events.in[guide->side]);

	if (trail_is_new(guide->trail, 'e', guide->side, call, reach.doubt)) {
		AUTO_FREE char *name = steps_first_text(guide->trail, guide->side, call);

		clues_meet_variable(reach, name);
	}
	node->weakness = WEAKNESS_OF_CONSTANT;
}

/* Beyond that lies the compiler. A change to the constant is one to its line. */
static bool loads_constant(const struct flow_node *node, const struct routine *routine)
{
	return node->flags & FLOW_LOADS &&
	       node->address - routine->constants < routine->constants_size;
}

static void meet(void *context, struct slice *slice, uint32_t index, const struct code_space *space,
		 decision_list *decisions)
{
	struct guide *guide = context;
	struct trail *trail = guide->trail;
	struct flow_node *node = &slice->nodes.items[index];
	struct moment moment = node->moment;

	inherit(guide, slice, index);
	if (node->weakness >= guide->steering.weakness_max || node->flags & FLOW_SEED)
		return;

	struct reach reach = reach_of(guide, slice, index);

	check_module(reach, space, moment.pc);
	if (guide->decisions >= DECISIONS_MAX ||
	    (!pair_twin(trail->pair, guide->side, moment.image) &&
	     !signs_find_birth(trail, guide->side, moment.image, &moment)))
		return;

	const struct kin kin = courses_find(trail->courses, guide->side, moment);
	const struct place *place =
		kin.tracks ? track_place(kin.tracks->of[guide->side], kin.events.in[guide->side])
			   : NULL;

	if (!place || (place->kind >= PLACE_LINE && !place->routine))
		return;
	if (!place->routine || !place->routine->is_import) {
		if (place->routine)
			clues_meet_place(reach, place);
		if (is_lookup(place, moment))
			meet_lookup(guide, reach, &kin, node);
		if (kin.kinship == KIN_ALONE)
			meet_alone(guide, slice, index, &kin, decisions);
		if (place->routine)
			ask_of_line(guide, &reach, &kin, moment);
	}
	if (place->routine && loads_constant(node, place->routine))
		node->weakness = WEAKNESS_OF_CONSTANT;
	guide->decisions += decisions->count;
}

/* The leads must be sorted. */
static uint8_t limit_of(const struct guide *guide)
{
	return (uint8_t)trail_doubt_limit(guide->trail, guide->leads.items[0].seed.weakness);
}

/* The last end may yet grow, so it is met again. */
static bool meet_ends(void *context, const struct slice *slice)
{
	struct guide *guide = context;

	for (size_t i = guide->ends_met - !!guide->ends_met; i < slice->ends.count; i++)
		clues_meet_origin(reach_of(guide, slice, slice->ends.items[i].node),
				  &slice->ends.items[i].origin);
	guide->ends_met = slice->ends.count;
	guide->steering.weakness_max = limit_of(guide);
	return !trail_has_only_suspect(guide->trail);
}

static int compare_leads(const void *a, const void *b)
{
	const struct lead *left = a, *right = b;

	return left->seed.weakness != right->seed.weakness
		       ? ORDER(left->seed.weakness, right->seed.weakness)
		       : ORDER(left->link, right->link);
}

/* Leaves the leads that can still find a better clue, as many as are worth a visit. */
static void choose_leads(struct guide *guide)
{
	size_t kept = 0, visits = 0;

	qsort(guide->leads.items, guide->leads.count, sizeof *guide->leads.items, compare_leads);

	const unsigned limit = limit_of(guide);

	vec_each(lead, &guide->leads)
		if (lead->seed.weakness <= limit && kept < DECISIONS_MAX &&
		    (lead->seed.kind == SEED_DECISION || ++visits <= SEEDS_MAX))
			guide->leads.items[kept++] = *lead;
	guide->leads.count = kept;
}

static void slice_leads(struct guide *guide, struct slice *slice)
{
	struct trail *trail = guide->trail;
	const struct run *run = &trail->pair->runs[guide->side];
	AUTO_FREE struct seed *seeds = xcalloc(guide->leads.count, sizeof *seeds);

	guide->steering =
		(struct slice_guide){ guide,
				      meet,
				      meet_ends,
				      limit_of(guide),
				      DOUBT_ADDRESS,
				      trail->effort == EFFORT_ADDRESSES
					      ? guide->leads.items[0].seed.weakness + ADDRESS_DOUBTS
					      : 0 };
	for (uint32_t i = 0; i < guide->leads.count; i++) {
		seeds[i] = guide->leads.items[i].seed;
		vec_push(&guide->lineages, (struct lineage){ .root = i });
	}
	/* The other run is left its half. */
	slice_follow(&(struct slice_request){ run->flow.timeline, run->inputs, seeds,
					      guide->leads.count, trail->budget / 2 + 1, true,
					      &guide->steering },
		     slice);
	trail->budget -= MIN(trail->budget, slice->spent);
	trail->nodes += slice->nodes.count;
	trail->has_run_out |= slice->has_given_up;
}

void pass_take(struct trail *trail, enum side side)
{
	struct guide guide = { trail, side, .leads = trail->leads[side] };
	struct pass pass = { .side = side };

	trail->leads[side] = (lead_list){ 0 };
	if (guide.leads.count)
		choose_leads(&guide);
	if (guide.leads.count) {
		slice_leads(&guide, &pass.slice);
		meet_ends(&guide, &pass.slice);
		vec_free(&pass.slice.ends);
		vec_push(&trail->passes, pass);
	}
	vec_free(&guide.leads);
	vec_free(&guide.lineages);
	map_deinit(&guide.asked);
}
