/* One function's costs by source line, which both exports are made of. */
#pragma once

#include "replayer/profile/profile.h"

struct source_line {
	char *file; /* NULL if it is unknown; the holder frees it */
	uint64_t number;
};

struct line_cost {
	struct source_line line;
	uint64_t instructions;	      /* that ran there */
	uint64_t runs;		      /* of the instruction that ran most */
	const struct call_cost *call; /* or NULL; such an entry has no cost of its own */
};

/* Sorted by file and line. A line has at most one entry of its own, and then one for each call. */
struct line_costs {
	VEC(struct line_cost) all;
};

/* Where a function is defined. */
struct source_line lines_definition(const struct profile *profile, function_id function);

/* Code with no line, and all of a function that is not native, counts at the definition. */
struct line_costs lines_of(const struct profile *profile, function_id function);
void lines_deinit(struct line_costs *costs);

/* The order of `line_costs`. */
int lines_compare(const struct source_line *a, const struct source_line *b);
