/* Pairs the lines of two outlines, and judges whether each does something else. */
#include "replayer/cause/changes/code/contrast.h"

#include "common/base/macros.h"
#include "common/symbols/elf_file.h"
#include "common/symbols/module.h"
#include "replayer/state/source_text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
	OPS_SHOWN = 4,
	NEIGHBOURS_MAX = 32
};

enum verdict {
	VERDICT_SAME,
	VERDICT_REGISTERS, /* nothing else differs, and the compiler had no reason for that */
	VERDICT_DOUBTFUL,
	VERDICT_PLAIN,
};

struct contrast {
	struct contrasts *contrasts;
	const struct outline *outlines[SIDES];
	struct match_list lists[SIDES];
	struct map changes[SIDES]; /* by index */
	uint8_t *verdicts[SIDES];  /* NULL until one is needed */
	size_t changed_lines;	   /* of those that do more than move values */
};

static const struct outline no_outline = { .build = UINT64_MAX };
static const struct outline_line no_line;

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

/* A line and its partner, which may be `no_line`. */
struct couple {
	const struct contrast *contrast;
	const struct outline_line *lines[SIDES];
	struct map meanings[SIDES], exacts[SIDES]; /* sets */
};

static struct couple couple_of(const struct contrast *contrast, enum side side, uint32_t index)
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

static void couple_deinit(struct couple *couple)
{
	for (enum side side = 0; side < SIDES; side++) {
		map_deinit(&couple->meanings[side]);
		map_deinit(&couple->exacts[side]);
	}
}

/* An optimiser moves work from one line to another. It is plainly new only if the whole function
 * has more of it. */
static enum verdict judge_op(const struct couple *couple, enum side side,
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
			const enum verdict found = judge_op(&couple, each, op);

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

static void judge_all(struct contrast *contrast)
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

/* Which of a line's instructions are shown: the first of these that leaves any. */
enum showing {
	SHOW_NEW_MEANINGS,
	SHOW_NEW_FORMS,
	SHOW_MEANINGS,
	SHOWINGS
};

static bool is_shown(const struct couple *couple, enum side side, const struct outline_op *op,
		     enum showing showing)
{
	if (showing == SHOW_NEW_MEANINGS)
		return judge_op(couple, side, op) != VERDICT_SAME;
	if (showing == SHOW_NEW_FORMS)
		return !map_get(&couple->exacts[other_side(side)], op->exact);
	return op->meanings[0] != 0;
}

static char *text_with_targets(const struct outline_line *line, const struct outline_op *op)
{
	char *text = xstrdup(op->text);

	for (size_t i = 0; line->file && i < OP_TARGETS && op->targets[i]; i++) {
		AUTO_FREE char *before = text;
		const char *joint = i ? " or" : " to";

		text = op->targets[i] == TARGET_EXIT ? xasprintf("%s%s the end", before, joint)
						     : xasprintf("%s%s line %" PRIu32, before,
								 joint, (uint32_t)op->targets[i]);
	}
	return text;
}

/* Sets `*address` to that of the first. NULL if there are none. */
static char *list_ops(const struct couple *couple, enum side side, enum showing showing,
		      uint64_t *address)
{
	char *list = NULL;
	size_t count = 0;

	vec_each(op, &couple->lines[side]->ops) {
		if (!is_shown(couple, side, op, showing) || count++ > OPS_SHOWN)
			continue;

		AUTO_FREE char *before = list;
		AUTO_FREE char *text = showing == SHOW_MEANINGS
					       ? text_with_targets(couple->lines[side], op)
					       : xstrdup(op->text);

		*address = before ? *address : op->address;
		list = before ? xasprintf("%s; %s", before, count > OPS_SHOWN ? "…" : text)
			      : xstrdup(text);
	}
	return list;
}

/* A function with no name is called after its place in the file already. */
static char *place_text(const struct outline *outline, uint64_t address)
{
	if (address < outline->start || strstr(outline->function, "+0x"))
		return xasprintf("%s+0x%" PRIx64, module_name(outline->module),
				 elf_file_offset_of(module_file(outline->module), address));
	return xasprintf("%s+0x%" PRIx64, outline->function, address - outline->start);
}

/* Fills in one side of a change, with the line's text only if that is known. */
static void describe(const struct couple *couple, enum side side, struct code_change *change)
{
	struct contrasts *contrasts = couple->contrast->contrasts;
	const struct outline *outline = couple->contrast->outlines[side];
	const struct outline_line *line = couple->lines[side];
	struct source_texts *texts = contrasts->pair->runs[side].flow.texts;
	uint64_t address = line->ops.count ? line->ops.items[0].address : 0;

	change->paths[side] = outline->path;
	if (line == &no_line)
		return;
	for (enum showing showing = 0; showing < SHOWINGS && !change->details[side]; showing++)
		change->details[side] =
			contrasts_keep(contrasts, list_ops(couple, side, showing, &address));
	change->src[side] = contrasts_keep(
		contrasts, line->file ? xasprintf("%s:%" PRIu32, line->file, (uint32_t)line->number)
				      : place_text(outline, address));
	if (line->file && texts)
		change->texts[side] = outline->module
					      ? source_text_of_native(texts, change->src[side],
								      outline->module, address)
					      : source_text_of_python(texts, change->src[side]);
}

static const struct code_change *make_change(const struct contrast *contrast, enum side side,
					     uint32_t index)
{
	struct code_change *change =
		contrasts_keep(contrast->contrasts, xcalloc(1, sizeof *change));
	struct couple couple = couple_of(contrast, side, index);
	const enum verdict verdict = contrast->verdicts[side][index];

	change->function = contrast->outlines[side]->function;
	for (enum side each = 0; each < SIDES; each++)
		describe(&couple, each, change);
	couple_deinit(&couple);

	const bool has_texts = change->texts[SIDE_A] && change->texts[SIDE_B];
	const bool reads_same = has_texts && !strcmp(change->texts[SIDE_A], change->texts[SIDE_B]);

	change->is_plain = verdict == VERDICT_PLAIN || (has_texts && !reads_same) ||
			   (verdict == VERDICT_REGISTERS && contrast->changed_lines == 1 &&
			    contrast->lists[side].items[index].sketch->size);
	/* The text does not show a change of a macro. */
	for (enum side each = 0; each < SIDES; each++)
		if (reads_same || !change->texts[each])
			change->texts[each] = change->details[each];
	return change;
}

const struct code_change *contrast_change(struct contrast *contrast, enum side side, uint32_t index)
{
	const uint32_t partner = contrast->lists[side].items[index].partner;

	if (!contrast->verdicts[side])
		judge_all(contrast);
	if (contrast->verdicts[side][index] && !map_get(&contrast->changes[side], index)) {
		const struct code_change *change = make_change(contrast, side, index);

		map_set_pointer(&contrast->changes[side], index, change);
		map_set_pointer(&contrast->changes[other_side(side)], partner, change);
	}
	return map_get_pointer(&contrast->changes[side], index);
}
