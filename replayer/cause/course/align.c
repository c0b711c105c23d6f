/* Aligns two lists of events in step, and again from anchors where a loop may have slipped. */
#include "replayer/cause/course/align.h"

#include <stdlib.h>

enum {
	FEW_FLAWS = 2 /* an alignment with no more is not worth improving */
};

struct aligner {
	const struct item_list *lists;
	struct rejoiner *rejoiner; /* or NULL, until one is needed */
	stretch_list stretches;
};

static bool follows_pair(const stretch_list *stretches, const uint32_t at[SIDES])
{
	const struct stretch *last = stretches->count ? vec_last(stretches) : NULL;

	return last && last->at[SIDE_A] + last->length == at[SIDE_A] &&
	       last->at[SIDE_B] + last->length == at[SIDE_B];
}

/* Pairs items from `at` on, and leaves that anywhere before `end`. */
static void align_in_step(struct aligner *aligner, uint32_t at[SIDES], const uint32_t end[SIDES])
{
	const struct item *a = aligner->lists[SIDE_A].items, *b = aligner->lists[SIDE_B].items;

	while (at[SIDE_A] < end[SIDE_A] && at[SIDE_B] < end[SIDE_B]) {
		if (a[at[SIDE_A]].symbol != b[at[SIDE_B]].symbol) {
			if (!aligner->rejoiner)
				aligner->rejoiner = rejoiner_create(aligner->lists);
			if (!rejoiner_find(aligner->rejoiner, at, end,
					   follows_pair(&aligner->stretches, at)))
				return;
		}
		if (!follows_pair(&aligner->stretches, at))
			vec_push(&aligner->stretches,
				 (struct stretch){ { at[SIDE_A], at[SIDE_B] }, 0 });
		vec_last(&aligner->stretches)->length++;
		at[SIDE_A]++;
		at[SIDE_B]++;
	}
}

static stretch_list align_through(struct aligner *aligner, const stretch_list *anchors)
{
	uint32_t at[SIDES] = { 0 };

	aligner->stretches = (stretch_list){ 0 };
	vec_each(anchor, anchors) {
		align_in_step(aligner, at, anchor->at);
		at[SIDE_A] = anchor->at[SIDE_A];
		at[SIDE_B] = anchor->at[SIDE_B];
	}
	align_in_step(aligner, at,
		      (uint32_t[]){ aligner->lists[SIDE_A].count, aligner->lists[SIDE_B].count });
	return aligner->stretches;
}

/* Each pair whose insides differ is a flaw, and so is each place where the lists part. */
static size_t count_flaws(const struct item_list lists[SIDES], const stretch_list *stretches,
			  size_t *unpaired)
{
	size_t flaws = stretches->count - !!stretches->count;

	*unpaired = (size_t)lists[SIDE_A].count + lists[SIDE_B].count;
	vec_each(stretch, stretches) {
		*unpaired -= (size_t)SIDES * stretch->length;
		for (uint32_t i = 0; i < stretch->length; i++)
			flaws += lists[SIDE_A].items[stretch->at[SIDE_A] + i].hash !=
				 lists[SIDE_B].items[stretch->at[SIDE_B] + i].hash;
	}
	return flaws;
}

stretch_list align_items(const struct item_list lists[SIDES])
{
	struct aligner aligner = { .lists = lists };
	stretch_list best = align_through(&aligner, &(stretch_list){ 0 });
	size_t unpaired, other_unpaired;
	const size_t flaws = count_flaws(lists, &best, &unpaired);

	if (flaws + unpaired > FEW_FLAWS) {
		stretch_list anchors = anchors_find(lists);
		stretch_list other = anchors.count ? align_through(&aligner, &anchors) : anchors;
		const size_t other_flaws = count_flaws(lists, &other, &other_unpaired);

		if (SIDES * other_flaws + other_unpaired < SIDES * flaws + unpaired) {
			vec_free(&best);
			best = other;
		} else if (anchors.count) {
			vec_free(&other);
		}
		vec_free(&anchors);
	}
	rejoiner_destroy(aligner.rejoiner);
	return best;
}
