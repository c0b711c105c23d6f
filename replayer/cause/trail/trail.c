/* Takes turns between the runs until the best clue cannot be bettered, or the budget is spent. */
#include "replayer/cause/trail/private.h"

#include <stdlib.h>

/* The budget, in instructions that a slice looks at. */
#define BUDGET_MIN UINT64_C(500000000)

enum {
	BUDGET_PER_TICK = 2,
	ROUNDS_MAX = 6,
	PLAIN_DOUBT = 9,       /* a clue with no more is not worth trying to better */
	NEAR_EVENTS = 6 << 20, /* that courses may have before the least effort logs no more */
	FAR_EVENTS = 32 << 20,
	NODES_MAX = 4 << 20, /* of all slices, which are kept for their steps */
};

struct trail *trail_open(struct pair *pair, struct changes *changes, struct code_changes *code,
			 const struct symptom *symptom)
{
	const uint64_t ticks = symptom->ticks[SIDE_A] + symptom->ticks[SIDE_B];

	return xmemdup(&(struct trail){ pair, changes, code, symptom, courses_open(pair, code),
					.budget = MAX(BUDGET_MIN, ticks * BUDGET_PER_TICK) },
		       sizeof(struct trail));
}

void trail_close(struct trail *trail)
{
	vec_each(link, &trail->links) {
		free(link->name);
		free(link->values[SIDE_A]);
		free(link->values[SIDE_B]);
	}
	vec_each(pass, &trail->passes)
		slice_deinit(&pass->slice);
	vec_free(&trail->links);
	vec_free(&trail->passes);
	vec_free(&trail->clues);
	map_deinit(&trail->clue_numbers);
	map_deinit(&trail->mentions);
	courses_close(trail->courses);
	free(trail);
}

bool trail_has_run_out(const struct trail *trail)
{
	return trail->has_run_out;
}

bool trail_has_only_suspect(struct trail *trail)
{
	size_t count, suspects = 0;
	const struct input_change *changes = changes_list(trail->changes, &count);
	bool is_reached = false;

	vec_each(clue, &trail->clues)
		is_reached |= clue->input && clue->input->weight == WEIGHT_STRONG &&
			      !clue->input->is_module && !clue->is_unmentioned;
	for (size_t i = 0; is_reached && suspects <= 1 && i < count; i++)
		suspects += changes[i].weight == WEIGHT_STRONG &&
			    !trail_is_unmentioned(trail, &changes[i]);
	return is_reached && suspects <= 1;
}

static bool goes_on(struct trail *trail)
{
	trail->has_run_out |= trail->nodes > NODES_MAX;
	return trail->budget && trail->nodes <= NODES_MAX && !pair_failure(trail->pair) &&
	       !trail_has_only_suspect(trail) &&
	       !(trail->clues.count && trail->least_doubt <= PLAIN_DOUBT);
}

void trail_follow(struct trail *trail, enum effort effort)
{
	const bool was_refused = courses_have_refused(trail->courses);

	trail->effort = effort;
	if (effort <= EFFORT_PARTINGS)
		courses_allow_more(trail->courses,
				   effort == EFFORT_NEAR ? NEAR_EVENTS : FAR_EVENTS);
	if (goes_on(trail) && (effort != EFFORT_PARTINGS || was_refused))
		signs_start(trail);
	for (size_t round = 0; round < ROUNDS_MAX; round++)
		for (enum side side = SIDES; side-- && goes_on(trail);) {
			python_answer_questions(trail);
			pass_take(trail, side);
		}
	vec_free(&trail->leads[SIDE_A]);
	vec_free(&trail->leads[SIDE_B]);
	vec_free(&trail->questions);
	map_deinit(&trail->seen);
}

static int compare_clues(const void *left, const void *right)
{
	const struct clue *a = left, *b = right;

	return a->doubt != b->doubt ? ORDER(a->doubt, b->doubt) : ORDER(a->link, b->link);
}

const struct clue *trail_clues(struct trail *trail, size_t *count)
{
	*count = trail->clues.count;
	if (*count)
		qsort(trail->clues.items, *count, sizeof *trail->clues.items, compare_clues);
	for (size_t i = 0; i < *count; i++) {
		const struct clue *clue = &trail->clues.items[i];

		map_set(&trail->clue_numbers,
			clue->input ? (uintptr_t)clue->input : (uintptr_t)clue->code, i + 1);
	}
	return trail->clues.items;
}

bool trail_passes(const struct trail *trail, const struct clue *clue, const struct clue *other)
{
	const bool has_moved =
		other != clue && (other->moved || (other->input && other->input->has_moved));

	for (uint32_t at = trail->links.items[clue->link].from; at != NO_LINK;
	     at = trail->links.items[at].from)
		if (at == other->link || (has_moved && trail->links.items[at].kind == LINK_PATH))
			return true;
	return false;
}
