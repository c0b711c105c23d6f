/* Pairs the lines of two outlines. */
#include "replayer/cause/changes/code/couple.h"

#include <stdlib.h>

enum {
	NEIGHBOURS_MAX = 32
};

static const struct outline no_outline = { .build = UINT64_MAX };

void *contrasts_keep(struct contrasts *contrasts, void *memory)
{
	vec_push(&contrasts->owned, memory);
	return memory;
}

void contrasts_deinit(struct contrasts *contrasts)
{
	vec_each(contrast, &contrasts->all)
		for (enum side side = 0; side < SIDES; side++)
			map_deinit(&(*contrast)->changes[side]);
	vec_each(memory, &contrasts->owned)
		free(*memory);
	vec_free(&contrasts->all);
	vec_free(&contrasts->owned);
	map_deinit(&contrasts->by_outlines);
	map_deinit(&contrasts->by_lines);
}

static struct match_list list_lines(struct contrasts *contrasts, const struct outline *outline)
{
	struct match_item *items = xcalloc(outline->lines.count + 1, sizeof *items);

	for (size_t i = 0; i < outline->lines.count; i++)
		items[i] = (struct match_item){ .sketch = &outline->lines.items[i].sketch,
						.number = (int64_t)outline->lines.items[i].number };
	return (struct match_list){ contrasts_keep(contrasts, items), outline->lines.count };
}

/* The order of blocks is the compiler's choice, so equal ones are partners wherever they lie. */
static void pair_moved_blocks(struct contrast *contrast)
{
	const struct match_list *a = &contrast->lists[SIDE_A], *b = &contrast->lists[SIDE_B];
	struct map lone = { 0 };

	for (size_t i = 0; i < a->count; i++)
		if (a->items[i].partner == NO_PARTNER &&
		    !contrast->outlines[SIDE_A]->lines.items[i].file)
			map_set(&lone, a->items[i].sketch->hash, i + 1);
	for (uint32_t i = 0; i < b->count; i++) {
		const uint64_t found = map_get(&lone, b->items[i].sketch->hash);

		if (!found || b->items[i].partner != NO_PARTNER)
			continue;
		b->items[i].partner = (uint32_t)found - 1;
		a->items[found - 1].partner = i;
		map_set(&lone, b->items[i].sketch->hash, 0);
	}
	map_deinit(&lone);
}

struct contrast *contrast_of(struct contrasts *contrasts, enum side side, const struct outline *own,
			     const struct outline *other)
{
	const struct outline *both[SIDES];

	both[side] = own;
	both[other_side(side)] = other ?: &no_outline;

	const uint64_t key = hash_64((const void *)both, sizeof both, 0);
	struct contrast *contrast = map_get_pointer(&contrasts->by_outlines, key);

	if (contrast)
		return contrast;
	contrast = contrasts_keep(contrasts, xcalloc(1, sizeof *contrast));
	contrast->contrasts = contrasts;
	for (enum side each = 0; each < SIDES; each++) {
		contrast->outlines[each] = both[each];
		contrast->lists[each] = list_lines(contrasts, both[each]);
	}
	match_lists(contrast->lists, (int64_t)both[SIDE_B]->first_line - both[SIDE_A]->first_line);
	pair_moved_blocks(contrast);
	vec_push(&contrasts->all, contrast);
	map_set_pointer(&contrasts->by_outlines, key, contrast);
	return contrast;
}

const struct outline_line *contrast_partner(const struct contrast *contrast, enum side side,
					    uint32_t index)
{
	const uint32_t partner = contrast->lists[side].items[index].partner;

	return partner == NO_PARTNER ? NULL
				     : &contrast->outlines[other_side(side)]->lines.items[partner];
}

const struct outline_line *contrast_neighbour(const struct contrast *contrast, uint32_t index,
					      uint64_t *distance)
{
	const struct outline *own = contrast->outlines[SIDE_B];
	const struct outline_line *lines = own->lines.items, *before = NULL, *after = NULL;
	uint32_t low = index, high = index;

	while (!before && low && index - low < NEIGHBOURS_MAX)
		before = contrast_partner(contrast, SIDE_B, --low);
	while (!after && high + 1 < own->lines.count && high - index < NEIGHBOURS_MAX)
		after = contrast_partner(contrast, SIDE_B, ++high);
	*distance = lines[index].number - lines[low].number;
	return before && after &&
			       after->number - before->number ==
				       lines[high].number - lines[low].number
		       ? before
		       : NULL;
}

const struct code_change *contrast_change(struct contrast *contrast, enum side side, uint32_t index)
{
	const uint32_t partner = contrast->lists[side].items[index].partner;

	if (!contrast->verdicts[side])
		contrast_judge(contrast);
	if (contrast->verdicts[side][index] && !map_get(&contrast->changes[side], index)) {
		const struct code_change *change = contrast_describe(contrast, side, index);

		map_set_pointer(&contrast->changes[side], index, change);
		map_set_pointer(&contrast->changes[other_side(side)], partner, change);
	}
	return map_get_pointer(&contrast->changes[side], index);
}
