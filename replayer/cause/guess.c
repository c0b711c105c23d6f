/* Ranks the changes when no trail has reached one: by their values, and by their kinds. */
#include "replayer/cause/verdict.h"

#include <stdlib.h>
#include <string.h>

enum {
	GUESSES_MAX = 3,
	WORD_MIN = 3, /* bytes that are unlikely to be somewhere by chance */
	MERIT_OF_MATCH = 10,
};

/* Among the changes of one weight. */
static const unsigned kind_merits[ORIGIN_UNINITIALISED + 1] = {
	[ORIGIN_ARGUMENT] = 3, [ORIGIN_FILE] = 3,    [ORIGIN_CODE] = 3,	     [ORIGIN_ENV] = 2,
	[ORIGIN_RANDOM] = 2,   [ORIGIN_SYSCALL] = 1, [ORIGIN_DIRECTORY] = 1,
};

struct guess {
	struct cause cause;
	unsigned merit;
	size_t order;
};

static bool has_text(const char *text, const char *word)
{
	return text && strstr(text, word);
}

/* Whether the symptom or a step shows the word in this run, and not in the other. */
static bool is_shown(const struct verdict *verdict, enum side side, const char *word)
{
	bool is_found = false;

	if (!word || strlen(word) < WORD_MIN)
		return false;
	vec_each(sign, &verdict->symptom.signs)
		is_found |= !sign->is_noise && (has_text(sign->at[side].failure, word) ||
						(has_text(sign->texts[side], word) &&
						 !has_text(sign->texts[!side], word)));
	vec_each(step, &verdict->steps)
		is_found |=
			has_text(step->values[side], word) && !has_text(step->values[!side], word);
	return is_found;
}

static bool is_matched(const struct verdict *verdict, const struct input_change *change)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct origin *origin = &change->origins[side];

		if (is_shown(verdict, side, change->values[side]) ||
		    (change->kind == ORIGIN_ENV && is_shown(verdict, side, origin->name)) ||
		    (change->kind == ORIGIN_SYSCALL && origin->path &&
		     is_shown(verdict, side, basename(origin->path))))
			return true;
	}
	return false;
}

static bool is_listed(const struct verdict *verdict, const struct input_change *change)
{
	vec_each(cause, &verdict->causes)
		if (cause->input == change)
			return true;
	return false;
}

static int compare_guesses(const void *left, const void *right)
{
	const struct guess *a = left, *b = right;

	return a->merit != b->merit ? ORDER(b->merit, a->merit) : ORDER(a->order, b->order);
}

/* Chance explains other calls with the same result better than anything but a weighty change. */
static struct guess guess_at(const struct verdict *verdict, const struct input_change *change)
{
	const bool has_match = is_matched(verdict, change);
	const bool is_harmless_chance =
		verdict->symptom.kind == SYMPTOM_NONE && change->kind == ORIGIN_RANDOM;
	const unsigned weight = is_harmless_chance ? WEIGHT_USUAL : change->weight;

	return (struct guess){
		{ change, .evidence = has_match ? EVIDENCE_MATCHED : EVIDENCE_GUESSED,
		  .reason = has_match ? "its value shows in the symptom, but no trail leads there"
				      : "it differs, but no trail leads there" },
		.merit = (weight + has_match) * MERIT_OF_MATCH + has_match +
			 kind_merits[change->kind]
	};
}

void verdict_guess(struct verdict *verdict, struct trail *trail)
{
	size_t count;
	const struct input_change *changes = changes_list(verdict->changes, &count);
	const bool has_trail = verdict->causes.count;
	VEC(struct guess) guesses = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (is_listed(verdict, &changes[i]) ||
		    (changes[i].kind == ORIGIN_ENV && (changes[i].weight == WEIGHT_NOISE ||
						       trail_is_unmentioned(trail, &changes[i]))))
			continue;
		vec_push(&guesses, guess_at(verdict, &changes[i]));
		vec_last(&guesses)->order = i;
	}
	if (guesses.count)
		qsort(guesses.items, guesses.count, sizeof *guesses.items, compare_guesses);
	vec_each(guess, &guesses) {
		const bool is_first = !verdict->causes.count;

		if (verdict->causes.count >= GUESSES_MAX ||
		    guess->merit / MERIT_OF_MATCH <
			    (is_first ? 0 : MAX(guesses.items->merit / MERIT_OF_MATCH, 1)))
			break;
		guess->cause.standing = has_trail ? STANDING_WEAKER : STANDING_RIVAL;
		vec_push(&verdict->causes, guess->cause);
	}
	vec_free(&guesses);
}
