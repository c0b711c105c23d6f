/* Judges whether a line does something else than its partner. */
#include "replayer/cause/changes/code/couple.h"

#include "common/base/macros.h"

static const struct outline_line no_line;

struct couple couple_of(const struct contrast *contrast, enum side side, uint32_t index)
{
	struct couple couple = { .contrast = contrast };

	couple.lines[side] = &contrast->outlines[side]->lines.items[index];
	couple.lines[other_side(side)] = contrast_partner(contrast, side, index) ?: &no_line;
	for (enum side each = 0; each < SIDES; each++)
		vec_each(op, &couple.lines[each]->ops) {
			for (size_t i = 0; i < OP_MEANINGS; i++)
				map_set(&couple.meanings[each], op->meanings[i], 1);
			map_set(&couple.meanings[each], op->alias, 1);
			map_set(&couple.exacts[each], op->exact, 1);
		}
	return couple;
}

void couple_deinit(struct couple *couple)
{
	for (enum side side = 0; side < SIDES; side++) {
		map_deinit(&couple->meanings[side]);
		map_deinit(&couple->exacts[side]);
	}
}

/* An optimiser moves work from one line to another. It is plainly new only if the whole function
 * has more of it. */
enum verdict couple_judge_op(const struct couple *couple, enum side side,
			     const struct outline_op *op)
{
	const struct outline *own = couple->contrast->outlines[side];
	const struct outline *other = couple->contrast->outlines[other_side(side)];
	const struct map *known = &couple->meanings[other_side(side)];
	enum verdict verdict = VERDICT_SAME;

	for (size_t i = 0; i < OP_MEANINGS; i++) {
		const uint64_t meaning = op->meanings[i];

		if (!meaning || map_get(known, meaning) ||
		    (!i && op->alias && map_get(known, op->alias)))
			continue;
		if (own->is_literal ||
		    map_get(&own->counts, meaning) > map_get(&other->counts, meaning))
			return VERDICT_PLAIN;
		verdict = VERDICT_DOUBTFUL;
	}
	return verdict;
}

/* What a target is called in A; 0 if only one run has that line. */
static uint64_t target_in_a(const struct contrast *contrast, enum side side, uint64_t target)
{
	const uint32_t index = outline_find(contrast->outlines[side], target);
	const struct outline_line *partner =
		index == NO_PARTNER ? NULL : contrast_partner(contrast, side, index);

	if (!partner)
		return target == TARGET_EXIT ? target : 0;
	return side == SIDE_A ? target : partner->number;
}

static enum verdict judge_targets(const struct contrast *contrast, const struct outline_op *a,
				  const struct outline_op *b)
{
	const struct outline *in_a = contrast->outlines[SIDE_A];
	uint64_t from_a[OP_TARGETS], from_b[OP_TARGETS];
	bool differs = false;

	for (size_t i = 0; i < OP_TARGETS; i++) {
		from_a[i] = target_in_a(contrast, SIDE_A, a->targets[i]);
		from_b[i] = target_in_a(contrast, SIDE_B, b->targets[i]);
		differs |= from_a[i] && from_b[i] && from_a[i] != from_b[i];
	}
	if (!differs)
		return VERDICT_SAME;
	if (in_a->is_literal || (from_a[0] == from_b[1] && from_a[1] == from_b[0]))
		return VERDICT_PLAIN;
	return in_a->shape == contrast->outlines[SIDE_B]->shape ? VERDICT_REGISTERS : VERDICT_SAME;
}

/* The next instruction that means something, or NULL. */
static const struct outline_op *next_op(const struct outline_line *line, size_t *position)
{
	while (*position < line->ops.count) {
		const struct outline_op *op = &line->ops.items[(*position)++];

		if (op->meanings[0])
			return op;
	}
	return NULL;
}

static uint64_t exact_hash(const struct outline_line *line)
{
	uint64_t hash = 0;

	vec_each(op, &line->ops)
		hash += op->exact;
	return hash;
}

/* For lines that are made of the same parts. */
static enum verdict judge_arrangement(const struct couple *couple)
{
	const struct outline *const *outlines = couple->contrast->outlines;
	const struct outline_line *a = couple->lines[SIDE_A], *b = couple->lines[SIDE_B];
	const bool is_python = !outlines[SIDE_A]->module;
	enum verdict verdict = VERDICT_SAME;
	const struct outline_op *of_a, *of_b;

	/* Even a compiler that does not optimise may write a whole line out several times. */
	if (a->sketch.size != b->sketch.size)
		return outlines[SIDE_A]->is_literal && a->sketch.hash * b->sketch.size !=
							       b->sketch.hash * a->sketch.size
			       ? VERDICT_DOUBTFUL
			       : VERDICT_SAME;
	for (size_t i = 0, j = 0; (of_a = next_op(a, &i)) && (of_b = next_op(b, &j));) {
		const enum verdict found = of_a->meanings[0] == of_b->meanings[0]
						   ? judge_targets(couple->contrast, of_a, of_b)
					   : is_python ? VERDICT_PLAIN
						       : VERDICT_SAME;

		verdict = MAX(verdict, found);
	}
	if (!verdict && !is_python && outlines[SIDE_A]->shape == outlines[SIDE_B]->shape &&
	    exact_hash(a) != exact_hash(b))
		return VERDICT_REGISTERS;
	return verdict;
}

/* Whether one line calls what the other has inlined. */
static bool inlines_otherwise(const struct couple *couple)
{
	for (enum side side = 0; side < SIDES; side++)
		vec_each(op, &couple->lines[side]->ops)
			if (op->is_inlined &&
			    map_get(&couple->meanings[other_side(side)], op->meanings[0]) &&
			    !map_get(&couple->exacts[other_side(side)], op->exact))
				return true;
	return false;
}

static enum verdict judge(const struct contrast *contrast, enum side side, uint32_t index)
{
	struct couple couple = couple_of(contrast, side, index);
	enum verdict verdict = VERDICT_SAME;

	for (enum side each = 0; each < SIDES; each++)
		vec_each(op, &couple.lines[each]->ops) {
			const enum verdict found = couple_judge_op(&couple, each, op);

			verdict = MAX(verdict, found);
		}
	if (!verdict && contrast_partner(contrast, side, index))
		verdict = judge_arrangement(&couple);
	if (verdict && (contrast->outlines[SIDE_A]->build != contrast->outlines[SIDE_B]->build ||
			inlines_otherwise(&couple)))
		verdict = VERDICT_DOUBTFUL;
	couple_deinit(&couple);
	return verdict;
}

void contrast_judge(struct contrast *contrast)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct match_list *list = &contrast->lists[side];
		uint8_t *verdicts = contrasts_keep(contrast->contrasts, xmalloc(list->count + 1));

		contrast->verdicts[side] = verdicts;
		for (uint32_t i = 0; i < list->count; i++) {
			const uint32_t partner = list->items[i].partner;
			const bool is_known = side == SIDE_B && partner != NO_PARTNER;

			verdicts[i] = is_known ? contrast->verdicts[SIDE_A][partner]
					       : (uint8_t)judge(contrast, side, i);
			contrast->changed_lines +=
				!is_known && verdicts[i] && list->items[i].sketch->size;
		}
	}
}
