/* Steps of machine code: what each run had at an instruction, and where each went from a branch. */
#include "common/base/text.h"
#include "common/symbols/module.h"
#include "replayer/cause/trail/private.h"
#include "replayer/flow/survey.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
	TEXT_ARGUMENTS = 3,
	TEXT_BYTES = 120,
};

const char *steps_function_at(struct module *module, uint64_t address)
{
	return module ? module_name_at(module, module_code_at(module, address).owner) : NULL;
}

void steps_name_innermost(struct flow_site *site, const struct place *place)
{
	if (site->src || site->is_direct || !place->module)
		return;

	const uint64_t address = place->last_pc - place->bias;

	free(site->function);
	site->function = xasprintf("%s+%#" PRIx64, steps_function_at(place->module, address),
				   address - module_code_at(place->module, address).start);
}

bool steps_keep_if_apart(char *texts[SIDES])
{
	if (texts[SIDE_A] && texts[SIDE_B] && strcmp(texts[SIDE_A], texts[SIDE_B]) != 0)
		return true;
	for (enum side side = 0; side < SIDES; side++) {
		free(texts[side]);
		texts[side] = NULL;
	}
	return false;
}

static char *value_at(struct trail *trail, enum side side, struct flow_node node, const char *name)
{
	struct replay *replay = trail_visit(trail, side, node.moment);
	char *value =
		replay ? survey_value(&trail->pair->runs[side].flow, replay, &node, name) : NULL;

	if (replay)
		replay_close(replay);
	return value;
}

static void move_to_b(struct trail *trail, struct step *step, struct moment moment)
{
	struct flow_site site;

	if (step->side == SIDE_B || !site_at(&trail->pair->runs[SIDE_B].flow, moment, &site))
		return;
	site_deinit(&step->site);
	step->site = site;
	step->side = SIDE_B;
	step->moment = moment;
}

/* What the C library stores is whole only once it has returned. */
static void read_after_call(struct trail *trail, const struct kin *kin, struct step *step)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct track *track = kin->tracks->of[side];
		const uint32_t next = kin->events.in[side] + 1;
		char *value = next < track->events.count
				      ? value_at(trail, side,
						 (struct flow_node){
							 .moment = track_moment(track, next) },
						 step->name)
				      : NULL;

		if (value) {
			free(step->values[side]);
			step->values[side] = value;
		}
	}
}

/* A number with no name says something only if it differs, and with no source, not even then. */
static bool keep_what_tells(struct step *step)
{
	const char *a = step->values[SIDE_A], *b = step->values[SIDE_B];

	if (!step->name && !step->is_alone && (!a || !b || strcmp(a, b) == 0))
		for (enum side side = 0; side < SIDES; side++) {
			free(step->values[side]);
			step->values[side] = NULL;
		}
	return step->site.src;
}

/* Two builds may have the same line in blocks that do not correspond. */
static bool is_rebuilt(struct trail *trail, const struct kin *kin, enum side side)
{
	struct module *module = track_place(kin->tracks->of[side], kin->events.in[side])->module;

	return module && code_module_differs(trail->code, side, module);
}

void steps_add_value(struct trail *trail, struct step step, const struct flow_node *node,
		     step_list *steps)
{
	const enum side side = step.side;
	const struct kin kin = step.site.src ? courses_find(trail->courses, side, node->moment)
					     : (struct kin){ 0 };
	struct flow_node twin = *node;

	if (kin.kinship == KIN_TWIN && !tracks_may_have_slipped(kin.tracks, kin.events)) {
		if (kin_same_instruction(&kin, side, node->moment, &twin.moment)) {
			if (step.values[side])
				step.values[!side] =
					value_at(trail, other_side(side), twin, step.name);
		} else {
			twin.moment = branch_moment(kin.tracks->of[!side], kin.events.in[!side]);
			if (step.name)
				read_after_call(trail, &kin, &step);
		}
		move_to_b(trail, &step, twin.moment);
	}
	step.is_alone = kin.kinship == KIN_ALONE && !is_rebuilt(trail, &kin, side);
	if (keep_what_tells(&step))
		steps_add(steps, step);
	else
		step_deinit(&step);
}

/* NULL if the memory has no text. */
static char *text_at(struct replay *replay, enum gpr pointer)
{
	struct peek peek = { .tracee = replay_view(replay)->tracee };
	char bytes[TEXT_BYTES + 1] = { 0 };

	peek_bytes(&peek, replay_regs(replay).gpr[pointer], bytes, TEXT_BYTES);
	peek_deinit(&peek);

	AUTO_FREE char *valid = text_to_utf8(bytes);
	bool is_text = *bytes && strcmp(valid, bytes) == 0;

	for (const char *at = bytes; *at; at++)
		is_text &= !iscntrl((unsigned char)*at) || isspace((unsigned char)*at);
	return is_text ? xstrdup(bytes) : NULL;
}

char *steps_first_text(struct trail *trail, enum side side, struct moment call)
{
	struct replay *replay = trail_visit(trail, side, call);
	char *text = replay ? text_at(replay, GPR_RDI) : NULL;

	if (replay)
		replay_close(replay);
	return text;
}

/* As its third argument. */
static bool takes_size(const char *function)
{
	return strstr(function, "mem") || strstr(function, "strnc") || !strcmp(function, "write");
}

/* The texts that a call's first arguments point to, each quoted or else NULL. */
static void read_texts(struct trail *trail, enum side side, struct moment call,
		       const char *function, char *texts[TEXT_ARGUMENTS])
{
	static const enum gpr arguments[TEXT_ARGUMENTS] = { GPR_RSI, GPR_RDI, GPR_RDX };
	struct replay *replay = trail_visit(trail, side, call);

	if (!replay)
		return;
	for (size_t i = 0; i < TEXT_ARGUMENTS; i++) {
		AUTO_FREE char *text = text_at(replay, arguments[i]);

		if (text && takes_size(function))
			text[strnlen(text, replay_regs(replay).gpr[GPR_RDX])] = '\0';
		texts[i] = text ? text_quoted(text) : NULL;
	}
	replay_close(replay);
}

void steps_add_library_call(struct trail *trail, enum side side, struct moment inside,
			    step_list *steps)
{
	const struct kin kin = courses_find(trail->courses, side, inside);
	const struct place *place =
		kin.tracks ? track_place(kin.tracks->of[side], kin.events.in[side]) : NULL;
	char *texts[SIDES][TEXT_ARGUMENTS] = { 0 };

	if (kin.kinship != KIN_TWIN || !place || !place->library_call || !place->pc ||
	    (inside.pc >= place->pc && inside.pc < place->after) ||
	    tracks_may_have_slipped(kin.tracks, kin.events))
		return;

	struct step step = { .side = SIDE_B,
			     .moment =
				     branch_moment(kin.tracks->of[SIDE_B], kin.events.in[SIDE_B]) };

	for (enum side each = 0; each < SIDES; each++)
		read_texts(trail, each, branch_moment(kin.tracks->of[each], kin.events.in[each]),
			   place->library_call, texts[each]);
	for (size_t i = 0; i < TEXT_ARGUMENTS; i++) {
		char *pair[SIDES] = { texts[SIDE_A][i], texts[SIDE_B][i] };

		if (step.name) {
			free(pair[SIDE_A]);
			free(pair[SIDE_B]);
		} else if (steps_keep_if_apart(pair)) {
			memcpy(step.values, pair, sizeof pair);
			step.name = xstrdup(place->library_call);
		}
	}
	if (step.name && site_at(&trail->pair->runs[SIDE_B].flow, step.moment, &step.site)) {
		steps_name_innermost(&step.site, place);
		steps_add(steps, step);
	} else {
		step_deinit(&step);
	}
}
