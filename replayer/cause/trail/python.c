/* Explains a line of Python that both runs came to, by what differs in it: the objects that it
 * names, the results of its calls, its system calls, and its code.
 *
 * The interpreter's own branches would not do. They differ with every cache and count of
 * references.
 */
#include "replayer/cause/trail/private.h"
#include "replayer/flow/seeds/operands.h"

#include <stdlib.h>

enum {
	QUESTIONS_AT_ONCE = 8,
	LINES_FOR_QUESTION = 8, /* its own, and those that its calls ended on */
	CALLS_OF_LINE = 3,	/* the last are looked at */
	SYSTEM_CALLS_OF_LINE = 8,
	PARTS_OF_LINE = 6,
};

/* A line, up to the last of its events that is of interest. */
struct topic {
	struct event_pair last;
	bool is_parting;
	uint32_t link;
};

struct inquiry {
	struct trail *trail;
	struct tracks *tracks;
	VEC(struct topic) topics;
};

/* Both runs, stopped in one frame. */
struct both_stopped {
	struct replay *replays[SIDES];
	struct scene scenes[SIDES];
	const struct python_process *pythons[SIDES];
	uint64_t frames[SIDES];
};

uint32_t python_line_start(const struct track *track, uint32_t event)
{
	while (track_place(track, event)->kind != PLACE_LINE && track_before(track, event))
		event = track_before(track, event);
	return event;
}

uint32_t python_own_event(const struct track *track, uint32_t event)
{
	while (event && !track_place(track, event)->is_own)
		event = track->events.items[event].parent;
	return event;
}

static void stop_deinit(struct both_stopped *stop)
{
	for (enum side side = 0; side < SIDES; side++)
		if (stop->replays[side]) {
			scene_deinit(&stop->scenes[side]);
			replay_close(stop->replays[side]);
		}
}

/* It is to be freed either way. */
static bool stop_init(struct both_stopped *stop, const struct inquiry *inquiry,
		      struct event_pair events)
{
	*stop = (struct both_stopped){ 0 };
	for (enum side side = 0; side < SIDES; side++) {
		const struct moment moment =
			track_moment(inquiry->tracks->of[side], events.in[side]);

		stop->replays[side] = moment.pc ? trail_visit(inquiry->trail, side, moment) : NULL;
		if (!stop->replays[side])
			return false;
		scene_init(&stop->scenes[side], &inquiry->trail->pair->runs[side].flow,
			   stop->replays[side]);

		const struct python_stack_frame *top = scene_python_top(&stop->scenes[side]);

		stop->pythons[side] = &stop->scenes[side].reader->python;
		stop->frames[side] = top ? top->address : 0;
	}
	return true;
}

static void lead_parts(struct trail *trail, const struct both_stopped *stop,
		       const object_pair_list *parts, uint32_t link, unsigned doubt)
{
	vec_each(part, parts)
		for (enum side side = 0; side < SIDES; side++)
			if (part->objects[side] &&
			    (part->slots[side] ||
			     replay_regs(stop->replays[side]).gpr[GPR_RAX] == part->objects[side]))
				trail_lead(trail, side,
					   (struct seed){ replay_now(stop->replays[side]),
							  SEED_OBJECT, GPR_RAX, part->slots[side],
							  .size = sizeof(uint64_t) },
					   link, doubt + part->doubt);
}

struct operand_search {
	const struct both_stopped *stop;
	struct python_variables variables[SIDES];
	object_pair_list parts;
	struct trail_link *link; /* it is given the first name that differs */
};

static void compare_operand(struct operand_search *search, const char *text)
{
	const struct python_process *const *pythons = search->stop->pythons;
	const struct python_place a =
		python_place_of(pythons[SIDE_A], &search->variables[SIDE_A], text);
	const struct python_place b =
		python_place_of(pythons[SIDE_B], &search->variables[SIDE_B], text);
	const size_t before = search->parts.count;
	AUTO_FREE char *name = xasprintf("%.*s", (int)MAX(a.length, b.length), text);
	/* One run may lack a key or an attribute. */
	const struct object_pair pair = { { a.length < b.length ? 0 : a.object,
					    b.length < a.length ? 0 : b.object },
					  .slots = { a.slot, b.slot } };

	if ((a.object || b.object) && before < PARTS_OF_LINE)
		objects_compare(pythons, pair, &search->parts);
	if (search->parts.count == before || search->link->name)
		return;
	search->link->name = xstrdup(name);
	for (enum side side = 0; side < SIDES; side++)
		search->link->values[side] =
			pair.objects[side] ? python_value_repr(pythons[side], pair.objects[side])
					   : NULL;
}

/* With no `line`, all the frame's variables are compared. Returns whether any differs. */
static bool compare_operands(struct trail *trail, const struct both_stopped *stop, const char *line,
			     uint32_t link, unsigned doubt)
{
	struct operand_search search = { stop, .link = &trail->links.items[link] };
	operand_list operands = operands_of_line(line ? line : "", true);

	if (!stop->frames[SIDE_A] || !stop->frames[SIDE_B])
		return false;
	for (enum side side = 0; side < SIDES; side++)
		search.variables[side] =
			python_frame_variables(stop->pythons[side], stop->frames[side],
					       PYTHON_FRAME_OWN | (line ? PYTHON_GLOBAL : 0));
	vec_each(operand, &operands)
		compare_operand(&search, operand->text);
	for (size_t i = 0; !line && i < search.variables[SIDE_B].count; i++)
		compare_operand(&search, search.variables[SIDE_B].items[i].name);
	lead_parts(trail, stop, &search.parts, link, doubt);

	const bool differs = search.parts.count;

	python_variables_deinit(&search.variables[SIDE_A]);
	python_variables_deinit(&search.variables[SIDE_B]);
	vec_free(&search.parts);
	operands_free(&operands);
	return differs;
}

static struct event_pair last_within(const struct tracks *tracks, struct event_pair call)
{
	return (struct event_pair){ { track_last_within(tracks->of[SIDE_A], call.in[SIDE_A]),
				      track_last_within(tracks->of[SIDE_B], call.in[SIDE_B]) } };
}

/* A result has a slot at the bottom of its frame's stack, or else is in a register. */
static bool compare_results(struct inquiry *inquiry, struct event_pair ends, uint32_t link)
{
	struct object_pair whole = { 0 };
	object_pair_list parts = { 0 };
	struct both_stopped stop;

	if (stop_init(&stop, inquiry, ends)) {
		for (enum side side = 0; side < SIDES; side++) {
			const uint64_t base = stop.frames[side]
						      ? python_frame_stack_base(stop.pythons[side],
										stop.frames[side])
						      : 0;

			whole.objects[side] =
				track_object(inquiry->tracks->of[side], ends.in[side])->value;
			if (base &&
			    python_slot_object(stop.pythons[side], base) == whole.objects[side])
				whole.slots[side] = base;
		}
		if (whole.objects[SIDE_A] && whole.objects[SIDE_B])
			objects_compare(stop.pythons, whole, &parts);
		lead_parts(inquiry->trail, &stop, &parts, link, DOUBT_OPERAND);
	}
	stop_deinit(&stop);

	const bool differs = parts.count;

	vec_free(&parts);
	return differs;
}

static void add_detour_topic(struct inquiry *inquiry, const struct detour *detour, uint32_t link)
{
	vec_push(&inquiry->topics,
		 (struct topic){ detour->before.in[SIDE_B] ? detour->before : detour->call, true,
				 link });
}

/* Returns whether the call ended otherwise in the two runs. */
static bool compare_call(struct inquiry *inquiry, struct event_pair call, uint32_t link)
{
	const struct tracks *tracks = inquiry->tracks;
	const struct event_pair ends = last_within(tracks, call);
	const struct routine *callee = track_place(tracks->of[SIDE_B], call.in[SIDE_B])->callee;
	const enum place_kind in_a = track_place(tracks->of[SIDE_A], ends.in[SIDE_A])->kind,
			      in_b = track_place(tracks->of[SIDE_B], ends.in[SIDE_B])->kind;
	struct detour detour;

	if (!callee || !ends.in[SIDE_A] || !ends.in[SIDE_B] ||
	    (callee->is_import && in_a == in_b) ||
	    (in_a == PLACE_RESULT && in_b == PLACE_RESULT && !compare_results(inquiry, ends, link)))
		return false;
	if (tracks_last_detour(inquiry->tracks, call, &detour) && detour.before.in[SIDE_B])
		add_detour_topic(inquiry, &detour, link);
	else if (in_a == in_b)
		vec_push(&inquiry->topics, (struct topic){ ends, false, link });
	return true;
}

static bool compare_calls(struct inquiry *inquiry, struct topic topic, uint32_t start,
			  uint32_t link)
{
	const struct track *track = inquiry->tracks->of[SIDE_B];
	size_t calls = 0;
	bool differs = false;

	for (uint32_t event = topic.last.in[SIDE_B]; event >= start && calls < CALLS_OF_LINE;
	     event = track_before(track, event)) {
		if (track_place(track, event)->kind != PLACE_ENTER)
			continue;

		const struct kin kin = tracks_kin(inquiry->tracks, SIDE_B, event);

		calls++;
		differs |= kin.kinship == KIN_TWIN && compare_call(inquiry, kin.events, link);
	}
	return differs;
}

/* As a file's times are. Only a trail of values can show that they matter. */
static bool is_mere_noise(struct reach reach, const struct origin *origin)
{
	enum touch touch;
	const struct input_change *change =
		changes_touch(reach.trail->changes, reach.side, origin, &touch);

	return change && change->weight == WEIGHT_NOISE && origin->kind == ORIGIN_SYSCALL;
}

/* Those that the line made itself, between its last event that both runs had and its next. */
static bool compare_system_calls(struct reach reach, const struct track *track, uint32_t last)
{
	const struct inputs *inputs = reach.trail->pair->runs[reach.side].inputs;
	const uint32_t next = track->events.items[last].end, image = track->course->image;
	const struct moment from = track_moment(track, next - 1);
	const struct moment to =
		next < track->events.count ? track_moment(track, next) : moment_end(image);
	struct input_call call;
	bool differs = false;
	size_t end;

	COUNT_WHILE(end, UINT32_MAX,
		    inputs_call(inputs, image, end, &call) &&
			    moment_compare(call.origin.moment, to) < 0);
	for (size_t i = end; i-- && end - i <= SYSTEM_CALLS_OF_LINE &&
			     inputs_call(inputs, image, i, &call) &&
			     moment_compare(call.origin.moment, from) > 0;)
		differs |= !is_mere_noise(reach, &call.origin) &&
			   clues_meet_origin(reach, &call.origin);
	return differs;
}

/* A loop's variable has its next value only once the line is over. */
static bool compare_afterwards(struct inquiry *inquiry, struct event_pair last, const char *line,
			       uint32_t link)
{
	struct event_pair next;
	struct both_stopped stop;

	for (enum side side = 0; side < SIDES; side++) {
		next.in[side] = track_after(inquiry->tracks->of[side], last.in[side]);
		if (!next.in[side] ||
		    track_place(inquiry->tracks->of[side], next.in[side])->kind == PLACE_ENTER)
			return false;
	}

	const bool differs = stop_init(&stop, inquiry, next) &&
			     compare_operands(inquiry->trail, &stop, line, link, DOUBT_OPERAND);

	stop_deinit(&stop);
	return differs;
}

static bool meet_changes(struct inquiry *inquiry, struct topic topic, uint32_t link)
{
	bool differs = false;

	for (enum side side = 0; side < SIDES; side++) {
		const struct track *track = inquiry->tracks->of[side];
		struct reach reach = { inquiry->trail, side,
				       inquiry->trail->links.items[link].doubt, .link.from = link };

		differs |= clues_meet_place(reach, track_place(track, topic.last.in[side]));
		reach.doubt += DOUBT_OPERAND;
		differs |= compare_system_calls(reach, track, topic.last.in[side]);
	}
	return differs;
}

static void explain_stop(struct inquiry *inquiry, struct topic topic,
			 const struct both_stopped *stop, uint32_t link)
{
	struct trail *trail = inquiry->trail;
	const struct track *track = inquiry->tracks->of[SIDE_B];
	const struct place *place = track_place(track, topic.last.in[SIDE_B]);
	AUTO_FREE char *src = xasprintf("%s:%u", place->routine->file, place->line);
	AUTO_FREE char *variable = scene_environ_key(&stop->scenes[SIDE_B]);
	const char *line = source_text_of_python(trail->pair->runs[SIDE_B].flow.texts, src);

	if (clues_meet_variable((struct reach){ trail, SIDE_B, trail->links.items[link].doubt,
						.link.from = link },
				variable))
		return;

	bool differs = meet_changes(inquiry, topic, link);

	differs |= line && compare_operands(trail, stop, line, link, DOUBT_OPERAND);
	differs |= compare_calls(inquiry, topic, python_line_start(track, topic.last.in[SIDE_B]),
				 link);
	if (differs || topic.is_parting)
		trail_note_difference(trail, link, place->is_own);
	if (!differs && (topic.is_parting || !line) &&
	    !(line && compare_afterwards(inquiry, topic.last, line, link)))
		compare_operands(trail, stop, NULL, link, DOUBT_ANY_VARIABLE);
}

static void explain(struct inquiry *inquiry, struct topic topic)
{
	struct trail *trail = inquiry->trail;
	const struct track *track = inquiry->tracks->of[SIDE_B];
	const struct moment moment = track_moment(track, topic.last.in[SIDE_B]);
	const unsigned doubt = topic.is_parting ? DOUBT_PARTING : 0;
	uint32_t start = python_line_start(track, topic.last.in[SIDE_B]);

	/* A generator goes on in the middle of a line. */
	if (track_place(track, start)->kind != PLACE_LINE)
		start = track->events.items[start].parent;

	struct kin kin = tracks_kin(inquiry->tracks, SIDE_B, start);
	struct both_stopped stop;

	/* The line may have begun before the courses did. */
	if (kin.kinship != KIN_ALONE && !track_place(track, start)->pc)
		kin = (struct kin){ KIN_TWIN, .events = topic.last };
	if (kin.kinship != KIN_TWIN || !track_place(track, topic.last.in[SIDE_B])->routine ||
	    !trail_is_new(trail, topic.is_parting ? 'P' : 'L', SIDE_B, moment,
			  trail->links.items[topic.link].doubt))
		return;
	if (stop_init(&stop, inquiry, kin.events))
		explain_stop(
			inquiry, topic, &stop,
			trail_link(trail, (struct trail_link){ LINK_LINE, topic.link, doubt,
							       .is_parting = topic.is_parting,
							       .side = SIDE_B, .moment = moment }));
	stop_deinit(&stop);
}

static void answer(struct trail *trail, const struct question *question)
{
	struct kin kin = courses_find(trail->courses, question->side, question->moment);
	struct inquiry inquiry = { trail, .tracks = kin.tracks };
	const uint32_t own = kin.tracks && question->is_of_own_line
				     ? python_own_event(kin.tracks->of[question->side],
							kin.events.in[question->side])
				     : 0;

	if (own)
		kin = tracks_kin(kin.tracks, question->side, own);
	if (kin.kinship == KIN_ALONE)
		add_detour_topic(&inquiry, &kin.detour, question->link);
	else if (kin.kinship == KIN_TWIN)
		vec_push(&inquiry.topics, (struct topic){ kin.events, false, question->link });
	for (size_t i = 0; i < MIN(inquiry.topics.count, LINES_FOR_QUESTION); i++)
		explain(&inquiry, inquiry.topics.items[i]);
	vec_free(&inquiry.topics);
}

static int compare_questions(const void *left, const void *right)
{
	const struct question *a = left, *b = right;

	return a->doubt != b->doubt ? ORDER(a->doubt, b->doubt) : ORDER(a->link, b->link);
}

void python_answer_questions(struct trail *trail)
{
	__typeof__(trail->questions) questions = trail->questions;
	const size_t links = trail->links.count;

	trail->questions = (__typeof__(questions)){ 0 };
	if (questions.count)
		qsort(questions.items, questions.count, sizeof *questions.items, compare_questions);
	vec_each(question, &questions)
		if (trail->links.count < links + (size_t)QUESTIONS_AT_ONCE * 2 &&
		    question->doubt < trail_doubt_limit(trail, questions.items->doubt))
			answer(trail, question);
	vec_free(&questions);
}
