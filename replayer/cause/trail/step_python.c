/* Steps of Python: how a line ended in each run. */
#include "common/base/text.h"
#include "replayer/cause/trail/private.h"
#include "replayer/flow/forward.h"
#include "replayer/flow/seeds/operands.h"

#include <stdlib.h>
#include <string.h>

/* One run's pass through a line. */
struct line_pass {
	enum side side;
	const struct track *track; /* NULL if the run did not come there */
	uint32_t raise, result;	   /* events, or 0 */
	uint32_t next;		   /* the first that is no part of it, or 0 */
};

static struct line_pass pass_of(const struct track *track, uint32_t event)
{
	struct line_pass pass = { track->course->side, .track = track };

	for (; event && !pass.next; event = track_after(track, event)) {
		const enum place_kind kind = track_place(track, event)->kind;
		const uint32_t next = track_after(track, event);

		pass.raise = kind == PLACE_RAISE && !pass.raise ? event : pass.raise;
		pass.result = kind == PLACE_RESULT ? event : pass.result;
		pass.next = next && track_place(track, next)->kind == PLACE_LINE ? next : 0;
	}
	return pass;
}

static char *variable_text(const struct scene *scene, const char *name)
{
	const struct python_process *python = &scene->reader->python;
	const struct python_stack_frame *top = scene_python_top(scene);

	if (!top)
		return NULL;

	struct python_variables variables =
		python_frame_variables(python, top->address, PYTHON_FRAME_OWN | PYTHON_GLOBAL);
	const struct python_place place = python_place_of(python, &variables, name);

	python_variables_deinit(&variables);
	return place.object && !name[place.length] ? python_value_repr(python, place.object) : NULL;
}

/* At an event: the value of the name, or with none, the event's own object. */
static char *read_at(struct trail *trail, const struct line_pass *pass, uint32_t event,
		     const char *name)
{
	struct replay *replay = trail_visit(trail, pass->side, track_moment(pass->track, event));
	const struct event_object *object = track_object(pass->track, event);
	struct scene scene;
	char *text = NULL;

	if (!replay)
		return NULL;
	scene_init(&scene, &trail->pair->runs[pass->side].flow, replay);
	if (name)
		text = variable_text(&scene, name);
	else if (event == pass->raise)
		text = python_exception_text(&scene.reader->python, object->type, object->value);
	else if (object->value)
		text = python_value_repr(&scene.reader->python, object->value);
	scene_deinit(&scene);
	replay_close(replay);
	return text;
}

/* What stands before "=" or "+=", if that is one expression. The caller frees it. */
static char *assigned_by(const char *line)
{
	const size_t length = line ? strcspn(line, " =(") : 0;
	const char *after = length ? line + length + strspn(line + length, " +-*/|&") : "";

	return after[0] == '=' && after[1] != '=' ? xasprintf("%.*s", (int)length, line) : NULL;
}

static char *direction_text(const struct line_pass *pass, uint32_t last)
{
	const uint32_t next = track_after(pass->track, last);
	const struct place *place = next ? track_place(pass->track, next) : NULL;

	if (!place)
		return xstrdup("never ends");
	if (place->kind == PLACE_ENTER)
		return xasprintf("calls %s", place->callee->name);
	return place->kind == PLACE_LINE ? xasprintf("to line %u", place->line)
					 : xstrdup("returns");
}

/* Sets `last` to the line's last pair of events. Returns whether the runs went different ways from
 * there. */
static bool find_parting(const struct tracks *tracks, struct event_pair *last)
{
	const struct track *a = tracks->of[SIDE_A], *b = tracks->of[SIDE_B];

	for (;;) {
		const uint32_t in_a = track_after(a, last->in[SIDE_A]),
			       in_b = track_after(b, last->in[SIDE_B]);

		if (!in_a || !in_b)
			return in_a || in_b;
		if (track_place(a, in_a)->symbol != track_place(b, in_b)->symbol)
			return true;
		if (track_place(b, in_b)->kind == PLACE_LINE)
			return false;
		*last = (struct event_pair){ { in_a, in_b } };
	}
}

static bool returns(const struct flow_site *site)
{
	return site->text && (!strncmp(site->text, "return ", strlen("return ")) ||
			      !strncmp(site->text, "yield ", strlen("yield ")));
}

/* An exception's message is shown only if its type does not tell the runs apart. */
static void cut_messages(const struct line_pass passes[SIDES], char *values[SIDES])
{
	const char *a = values[SIDE_A], *b = values[SIDE_B];

	if (a && b && !strncmp(a, b, strcspn(a, ":")))
		return;
	for (enum side side = 0; side < SIDES; side++)
		if (passes[side].raise && values[side])
			values[side][strcspn(values[side], ":")] = '\0';
}

static void fill_values(struct trail *trail, const struct line_pass passes[SIDES],
			struct event_pair last, struct step *step)
{
	const bool has_raised = passes[SIDE_A].raise || passes[SIDE_B].raise;

	for (const struct line_pass *pass = passes; pass < passes + SIDES; pass++) {
		const uint32_t end = pass->next ? pass->next : pass->result;
		char **value = &step->values[pass->side];

		if (!pass->track)
			continue;
		if (pass->raise)
			*value = read_at(trail, pass, pass->raise, NULL);
		else if (step->is_parting && !has_raised)
			*value = direction_text(pass, last.in[pass->side]);
		else if (end && step->name)
			*value = read_at(trail, pass, end, step->name);
		else if (pass->result && returns(&step->site))
			*value = read_at(trail, pass, pass->result, NULL);
		if (!*value && has_raised && !pass->raise)
			*value = xstrdup("passes");
	}
	cut_messages(passes, step->values);
}

static struct flow_site site_of(struct trail *trail, const struct track *track,
				const struct place *place)
{
	const struct run *run = &trail->pair->runs[track->course->side];
	char *src = xasprintf("%s:%u", place->routine->file, place->line);
	const char *thread = "";

	vec_each(known, &census_image(&run->images, track->course->image)->threads)
		if (thread_key(known->id) == track->thread)
			thread = known->id;
	return (struct flow_site){ SITE_LINE,
				   xstrdup(thread),
				   xstrdup(place->routine->name),
				   src,
				   source_text_of_python(run->flow.texts, src),
				   true,
				   true };
}

static struct step step_of_line(struct trail *trail, struct tracks *tracks, enum side side,
				uint32_t event, const char *name)
{
	struct kin kin = tracks_kin(tracks, side, event);
	struct line_pass passes[SIDES] = { 0 };

	/* The runs may have parted within the line. */
	if (kin.kinship == KIN_ALONE)
		kin = tracks_kin(tracks, side, python_line_start(tracks->of[side], event));

	const bool has_twin =
		kin.kinship == KIN_TWIN && !tracks_may_have_slipped(tracks, kin.events);
	const enum side shown = has_twin ? SIDE_B : side;
	const struct track *track = tracks->of[shown];
	const uint32_t start = python_line_start(track, kin.events.in[shown]);
	struct step step = {
		site_of(trail, track, track_place(track, start)), shown,
		track_moment(track, track_place(track, start)->pc ? start : kin.events.in[shown]),
		.is_alone = kin.kinship == KIN_ALONE
	};

	passes[side] = pass_of(tracks->of[side], kin.events.in[side]);
	if (has_twin) {
		passes[!side] = pass_of(tracks->of[!side], kin.events.in[!side]);
		step.is_parting = find_parting(tracks, &kin.events);
	}
	step.name = assigned_by(step.site.text);
	if (!step.name && !returns(&step.site))
		step.name = text_copy(name);
	fill_values(trail, passes, kin.events, &step);
	return step;
}

bool steps_add_python(struct trail *trail, enum side side, struct moment moment, const char *name,
		      step_list *steps)
{
	const struct kin kin = courses_find(trail->courses, side, moment);

	if (!kin.tracks || !kin.tracks->of[side]->course->is_python)
		return false;

	const struct track *track = kin.tracks->of[side];
	const uint32_t event = kin.events.in[side], own = python_own_event(track, event);
	const struct routine *routine = track_place(track, event)->routine;

	if (routine && !routine->is_import && event != own) {
		struct step step = step_of_line(trail, kin.tracks, side, event, name);

		step.is_in_library = true;
		if ((step.is_parting && step.site.text) || !own)
			steps_add(steps, step);
		else
			step_deinit(&step);
	}
	if (own)
		steps_add(steps,
			  step_of_line(trail, kin.tracks, side, own, event == own ? name : NULL));
	return true;
}
