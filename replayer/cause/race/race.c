/* Tries each kind of race on the signs of a symptom, and keeps the surest. */
#include "replayer/cause/race/private.h"

#include <stdlib.h>

enum {
	SIGNS_FOLLOWED = 2
};

static bool (*const finders[])(const struct ancestry *ancestry, struct race *race) = {
	find_lost_update, find_stale_check, find_wrong_order, find_shared_race, find_file_race,
};

bool race_is_possible(const struct pair *pair)
{
	const census *images = &pair->runs[SIDE_B].images;

	vec_each(image, images)
		if (image->threads.count > 1 || image->is_fork)
			return true;
	return false;
}

/* Takes over what a finder has left. */
static void keep_surer(struct race *best, struct race *other)
{
	if (other->title && (!best->title || (other->is_traced && !best->is_traced))) {
		race_deinit(best);
		*best = *other;
	} else {
		race_deinit(other);
	}
}

static void follow_sign(struct pair *pair, const struct sign *sign, struct race *best)
{
	struct ancestry ancestry;

	ancestry_init(&ancestry, pair, sign);
	for (size_t i = 0; i < COUNT_OF(finders) && !best->is_traced && !pair_failure(pair); i++) {
		struct race found = { 0 };

		finders[i](&ancestry, &found);
		keep_surer(best, &found);
	}
	ancestry_deinit(&ancestry);
}

bool race_find(struct pair *pair, const struct symptom *symptom, struct race *race)
{
	size_t followed = 0;

	*race = (struct race){ 0 };
	if (!symptom->signs.count)
		return false;
	if (!find_deadlock(pair, symptom, race))
		find_mixed_output(pair, symptom->signs.items, race);
	vec_each(sign, &symptom->signs)
		if (sign->is_in[SIDE_B] && !sign->is_noise && sign->kind != SIGN_WORK &&
		    !race->is_traced && !pair_failure(pair) && followed++ < SIGNS_FOLLOWED)
			follow_sign(pair, sign, race);
	return race->title && !pair_failure(pair);
}

void race_deinit(struct race *race)
{
	vec_each(thread, &race->threads)
		free(*thread);
	vec_free(&race->threads);
	free(race->title);
	free(race->orders[SIDE_A]);
	free(race->orders[SIDE_B]);
	step_list_free(&race->steps);
}
