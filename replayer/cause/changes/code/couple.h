/* What the files that pair, judge and describe the lines of a contrast offer each other. */
#pragma once

#include "replayer/cause/changes/code/contrast.h"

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

/* A line and its partner, which is empty and has the number 0 if there is none. */
struct couple {
	const struct contrast *contrast;
	const struct outline_line *lines[SIDES];
	struct map meanings[SIDES], exacts[SIDES]; /* sets */
};

/* judge.c */

struct couple couple_of(const struct contrast *contrast, enum side side, uint32_t index);
void couple_deinit(struct couple *couple);

/* Whether the other line does what this instruction does. */
enum verdict couple_judge_op(const struct couple *couple, enum side side,
			     const struct outline_op *op);

/* Sets all the verdicts. */
void contrast_judge(struct contrast *contrast);

/* describe.c */

/* For a line that has been judged to differ. */
const struct code_change *contrast_describe(const struct contrast *contrast, enum side side,
					    uint32_t index);
