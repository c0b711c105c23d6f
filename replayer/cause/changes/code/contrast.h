/* A contrast: the outlines of one function in both runs, with their lines paired and judged. */
#pragma once

#include "replayer/cause/changes/code.h"
#include "replayer/cause/changes/code/outline.h"

struct contrast;

/* All zeros, with the pair, is an empty one. It owns what its functions return. */
struct contrasts {
	struct pair *pair;
	struct map by_outlines, by_lines;
	VEC(struct contrast *) all;
	VEC(void *) owned;
};

void contrasts_deinit(struct contrasts *contrasts);

/* Takes over memory from malloc, which may be NULL, and returns it. */
void *contrasts_keep(struct contrasts *contrasts, void *memory);

/* `own` is of that side. `other` is NULL if the other run lacks the function. */
struct contrast *contrast_of(struct contrasts *contrasts, enum side side, const struct outline *own,
			     const struct outline *other);

/* The rest take the index of one of that side's lines. */

/* The other side's line, or NULL. */
const struct outline_line *contrast_partner(const struct contrast *contrast, enum side side,
					    uint32_t index);

/* For a line of B that has no partner: the line of A before the place where it would be, if the
 * lines around it have kept their distance. The compiler has then only given it no code in A. */
const struct outline_line *contrast_neighbour(const struct contrast *contrast, uint32_t index,
					      uint64_t *distance);

/* NULL if the line does the same in both runs. */
const struct code_change *contrast_change(struct contrast *contrast, enum side side,
					  uint32_t index);
