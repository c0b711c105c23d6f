/* Says where a changed line is, and what it has in each run. */
#include "replayer/cause/changes/code/couple.h"

#include "common/symbols/elf_file.h"
#include "common/symbols/module.h"
#include "replayer/state/source_text.h"

#include <inttypes.h>

enum {
	OPS_SHOWN = 4
};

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
		return couple_judge_op(couple, side, op) != VERDICT_SAME;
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

static const char *text_of(const struct couple *couple, enum side side, const char *src)
{
	const struct outline *outline = couple->contrast->outlines[side];
	struct source_texts *texts = couple->contrast->contrasts->pair->runs[side].flow.texts;

	return outline->module ? source_text_of_native(texts, src, outline->module, outline->start)
			       : source_text_of_python(texts, src);
}

/* Fills in one side of a change, with the line's text only if that is known. */
static void describe(const struct couple *couple, enum side side, struct code_change *change)
{
	struct contrasts *contrasts = couple->contrast->contrasts;
	const struct outline *outline = couple->contrast->outlines[side];
	const struct outline_line *line = couple->lines[side];

	uint64_t address = line->ops.count ? line->ops.items[0].address : 0;

	change->paths[side] = outline->path;
	if (!line->number)
		return;
	for (enum showing showing = 0; showing < SHOWINGS && !change->details[side]; showing++)
		change->details[side] =
			contrasts_keep(contrasts, list_ops(couple, side, showing, &address));
	change->src[side] = contrasts_keep(
		contrasts, line->file ? xasprintf("%s:%" PRIu32, line->file, (uint32_t)line->number)
				      : place_text(outline, address));
	if (line->file)
		change->texts[side] = text_of(couple, side, change->src[side]);
}

/* A file that was edited between two builds can pass for the source of both. */
static bool has_one_source(const struct couple *couple, const struct code_change *change)
{
	if (!couple->contrast->outlines[SIDE_A]->module || !change->texts[SIDE_A] ||
	    !change->texts[SIDE_B])
		return false;
	for (enum side side = 0; side < SIDES; side++) {
		const char *text = text_of(couple, other_side(side), change->src[side]);

		if (!text || strcmp(text, change->texts[side]) != 0)
			return false;
	}
	return true;
}

/* A line that was inlined in several places is one change. */
static const struct code_change *intern(struct contrasts *contrasts,
					const struct code_change *change)
{
	uint64_t key = change->is_plain;

	for (enum side side = 0; side < SIDES; side++)
		key = mix_text(mix_text(key, change->src[side] ?: ""), change->paths[side] ?: "");
	if (!map_get(&contrasts->by_lines, key))
		map_set_pointer(&contrasts->by_lines, key, change);
	return map_get_pointer(&contrasts->by_lines, key);
}

const struct code_change *contrast_describe(const struct contrast *contrast, enum side side,
					    uint32_t index)
{
	struct code_change *change =
		contrasts_keep(contrast->contrasts, xcalloc(1, sizeof *change));
	struct couple couple = couple_of(contrast, side, index);
	const enum verdict verdict = contrast->verdicts[side][index];

	change->function = contrast->outlines[side]->function;
	for (enum side each = 0; each < SIDES; each++)
		describe(&couple, each, change);
	if (has_one_source(&couple, change))
		change->texts[SIDE_A] = change->texts[SIDE_B] = NULL;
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
	return intern(contrast->contrasts, change);
}
