/* Tries the ways of finding a cause, from the surest on, and sorts the changes by what they gave.
 */
#include "replayer/cause/verdict.h"

#include <string.h>

#define STANDARD_CHANNEL "standard "

enum {
	CAUSES_MAX = 4,
	RIVAL_DOUBT = 2, /* a clue with no more than this beyond the best's is as likely */
	LISTED_DOUBT = 6,
	SURE_DOUBT = 22, /* with more, a greater effort may find a better clue */
	FIRM_DOUBT = 40, /* with more, the way has too many weak links to be called traced */
};

static bool has_strong_change(const struct verdict *verdict, struct trail *trail)
{
	size_t count;
	const struct input_change *changes = changes_list(verdict->changes, &count);

	for (size_t i = 0; i < count; i++)
		if (changes[i].weight == WEIGHT_STRONG && !trail_is_unmentioned(trail, &changes[i]))
			return true;
	return false;
}

static const struct clue *best_clue(struct trail *trail)
{
	size_t count;
	const struct clue *clues = trail_clues(trail, &count);

	return count ? clues : NULL;
}

static bool is_sure(const struct clue *clue)
{
	return clue && clue->doubt <= SURE_DOUBT && !clue->is_unmentioned;
}

static bool is_weighty(const struct clue *clue)
{
	return clue->code ? clue->code->is_plain
			  : clue->input->weight == WEIGHT_STRONG && !clue->is_unmentioned;
}

/* Whether it is better than any that only made the runs part. */
static bool is_firm(const struct clue *clue)
{
	return is_sure(clue) || (clue && clue->doubt <= FIRM_DOUBT && is_weighty(clue));
}

static bool try_race(struct verdict *verdict)
{
	return verdict->symptom.kind != SYMPTOM_NONE && race_is_possible(&verdict->pair) &&
	       race_find(&verdict->pair, &verdict->symptom, &verdict->race);
}

static void add_race(struct verdict *verdict)
{
	vec_push(
		&verdict->causes,
		(struct cause){
			.race = &verdict->race,
			.evidence = verdict->race.is_traced ? EVIDENCE_TRACED : EVIDENCE_MATCHED,
			.reason = verdict->race.is_traced
					  ? NULL
					  : "their order differs, but no value leads from there" });
	if (verdict->causes.count > 1)
		return;
	verdict->steps = verdict->race.steps;
	verdict->race.steps = (step_list){ 0 };
	verdict->leads_to_cause = true;
}

static struct cause cause_of(const struct clue *clue, const struct clue *best, bool is_on_way)
{
	const bool is_rival = clue->doubt <= best->doubt + RIVAL_DOUBT;
	const char *reason =
		clue->is_loose
			? "it made the runs part, but no value leads from there to the symptom"
		: clue->is_unmentioned && clue->doubt > SURE_DOUBT
			? "a trail leads there, but nothing in the program names it"
		: clue->doubt > FIRM_DOUBT || !(is_rival || is_on_way)
			? "a trail leads there, but by weak links"
			: NULL;

	if (is_on_way && clue->moved)
		return (struct cause){ clue->moved, .standing = STANDING_ON_WAY };
	return (struct cause){
		clue->input,
		clue->code,
		NULL,
		reason ? EVIDENCE_MATCHED : EVIDENCE_TRACED,
		reason,
		is_on_way ? STANDING_ON_WAY : is_rival ? STANDING_RIVAL : STANDING_WEAKER
	};
}

/* A changed line says all that its module does. */
static bool is_said(const struct verdict *verdict, const struct clue *clue)
{
	vec_each(cause, &verdict->causes)
		if (clue->input && clue->input->is_module &&
		    (cause->code || cause->input == clue->input))
			return true;
	return false;
}

static bool is_worth_listing(const struct clue *clue, const struct clue *best)
{
	return is_weighty(clue) ? clue->doubt <= best->doubt + LISTED_DOUBT
				: clue == best || (!is_weighty(best) &&
						   clue->doubt <= best->doubt + RIVAL_DOUBT);
}

static bool has_own_line(const step_list *steps)
{
	vec_each(step, steps)
		if (step->site.grade == SITE_LINE && !step->is_in_library)
			return true;
	return false;
}

static void add_clues(struct verdict *verdict, struct trail *trail)
{
	size_t count;
	const struct clue *clues = trail_clues(trail, &count);

	for (const struct clue *clue = clues;
	     clue < clues + count && verdict->causes.count < CAUSES_MAX; clue++) {
		const bool is_on_way =
			(is_weighty(clue) || clue->moved) && trail_passes(trail, clues, clue);

		if ((!is_worth_listing(clue, clues) && !is_on_way) || is_said(verdict, clue))
			continue;
		if (clue->input && clue->origin.moment.pc)
			changes_focus(verdict->changes, clue->side, &clue->origin);
		vec_push(&verdict->causes, cause_of(clue, clues, is_on_way));
	}
	verdict->steps = trail_steps(trail, clues);
	verdict->leads_to_cause = true;
	if (has_own_line(&verdict->steps))
		return;

	/* The user's own lines tell more than a way that lies all in libraries. */
	step_list others = trail_steps(trail, NULL);

	verdict->leads_to_cause = !has_own_line(&others);
	step_list_free(verdict->leads_to_cause ? &others : &verdict->steps);
	if (!verdict->leads_to_cause)
		verdict->steps = others;
}

/* Whether a weighty change that no trail has reached may be as likely. */
static bool is_weak(const struct cause *cause)
{
	return cause->evidence != EVIDENCE_TRACED && !cause->code;
}

/* A weighty change that was not reached is likelier than noise that weak links lead to. */
static bool is_outweighed(const struct verdict *verdict, struct trail *trail,
			  const struct clue *best)
{
	return best->input && !is_weighty(best) &&
	       best->doubt > (best->is_unmentioned ? SURE_DOUBT : FIRM_DOUBT) &&
	       has_strong_change(verdict, trail);
}

/* Where the runs were given the same but for chance, a race is looked for first. */
static void search(struct verdict *verdict, struct trail *trail)
{
	const bool has_suspect = has_strong_change(verdict, trail);
	bool has_race = !has_suspect && try_race(verdict);

	if (!verdict->race.is_traced)
		trail_follow(trail, EFFORT_NEAR);
	if (has_suspect && !is_sure(best_clue(trail)))
		has_race = try_race(verdict);
	for (enum effort effort = EFFORT_PARTINGS; effort < EFFORT_LOOSE; effort++)
		if (!verdict->race.is_traced && !is_sure(best_clue(trail)))
			trail_follow(trail, effort);
	if (!verdict->race.is_traced && !is_firm(best_clue(trail)) &&
	    verdict->symptom.kind != SYMPTOM_NONE)
		trail_follow(trail, EFFORT_LOOSE);

	const struct clue *best = best_clue(trail);

	if (verdict->race.is_traced || (has_race && (!is_sure(best) || best->is_loose))) {
		add_race(verdict);
	} else if (best && !is_outweighed(verdict, trail, best)) {
		add_clues(verdict, trail);
	} else {
		verdict->steps = trail_steps(trail, NULL);
	}
	verdict->has_run_out = trail_has_run_out(trail);
	if (!verdict->causes.count || is_weak(verdict->causes.items))
		verdict_guess(verdict, trail);
}

static bool is_module_of(const struct input_change *change, const struct code_change *code)
{
	const char *path = change->origins[SIDE_B].path, *own = code->paths[SIDE_B];

	return change->is_module && path && own && strcmp(basename(path), basename(own)) == 0;
}

static bool is_cause(const struct verdict *verdict, const struct input_change *change)
{
	vec_each(cause, &verdict->causes)
		if (cause->input == change || (cause->code && is_module_of(change, cause->code)))
			return true;
	return false;
}

static bool lies_in_trace(const char *path, const struct run *run)
{
	const char *name = basename(run->trace), *at = strstr(path, name);

	return *name && at && (at == path || at[-1] == '/') &&
	       (!at[strlen(name)] || at[strlen(name)] == '/');
}

/* Nobody needs to be told of files' times and of caches, or that one run saw the other's trace. */
static bool is_worth_naming(const struct verdict *verdict, const struct input_change *change)
{
	for (enum side side = 0; side < SIDES; side++)
		if (change->kind == ORIGIN_FILE &&
		    lies_in_trace(change->name, &verdict->pair.runs[side]))
			return false;
	return change->weight != WEIGHT_NOISE || change->kind == ORIGIN_CLOCK ||
	       change->kind == ORIGIN_RANDOM;
}

/* The weightiest come first. */
static void list_unrelated(struct verdict *verdict)
{
	size_t count;
	const struct input_change *changes = changes_list(verdict->changes, &count);

	for (enum change_weight weight = WEIGHT_STRONG + 1; weight--;)
		for (size_t i = 0; i < count; i++)
			if (changes[i].weight == weight && is_worth_naming(verdict, &changes[i]) &&
			    !is_cause(verdict, &changes[i]))
				vec_push(&verdict->unrelated, changes[i].name);
}

bool verdict_reach(struct verdict *verdict, const char *const traces[SIDES], bool calls_differ)
{
	*verdict = (struct verdict){ 0 };
	if (!pair_open(&verdict->pair, traces) || !symptom_find(&verdict->pair, &verdict->symptom))
		return false;
	verdict->changes = changes_find(&verdict->pair);
	verdict->code = code_changes_open(&verdict->pair);
	if (calls_differ || verdict->symptom.kind != SYMPTOM_NONE) {
		struct trail *trail = trail_open(&verdict->pair, verdict->changes, verdict->code,
						 &verdict->symptom);

		search(verdict, trail);
		trail_close(trail);
	}
	list_unrelated(verdict);
	return !pair_failure(&verdict->pair);
}

bool verdict_output_differs(const struct verdict *verdict)
{
	vec_each(sign, &verdict->symptom.signs)
		if (sign->kind == SIGN_BYTES &&
		    !strncmp(sign->channel, STANDARD_CHANNEL, strlen(STANDARD_CHANNEL)))
			return true;
	return false;
}

void verdict_deinit(struct verdict *verdict)
{
	vec_free(&verdict->unrelated);
	vec_free(&verdict->causes);
	step_list_free(&verdict->steps);
	race_deinit(&verdict->race);
	if (verdict->code)
		code_changes_close(verdict->code);
	if (verdict->changes)
		changes_free(verdict->changes);
	symptom_deinit(&verdict->symptom);
	pair_close(&verdict->pair);
}
