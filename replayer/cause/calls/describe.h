/* Differences in words, safe for a terminal. */
#pragma once

#include "replayer/diff/align.h"

#include <stdio.h>

/* Text that is printed into memory. */
struct draft {
	FILE *file;
	char *text;
	size_t size;
};

/* The draft must not be moved until it is finished. */
void draft_init(struct draft *draft);

/* The text, which the caller frees. */
char *draft_finish(struct draft *draft);

size_t draft_lines(const struct draft *draft);

/* The two ends of a line that is about one run: "- A:  " and the newline. */
void describe_side_start(FILE *out, enum side side, bool colour);
void describe_side_end(FILE *out, bool colour);

/* Prints the call path, a call a line with its middle elided to fit `path_lines`, then what each
 * tree has there. */
void describe_in_full(FILE *out, const struct view views[SIDES],
		      const struct difference *difference, size_t path_lines, bool colour);

/* A difference in two phrases. It owns them. */
struct brief {
	char *place;  /* "main > tax_rate", with at most so many calls; it may be empty */
	char *change; /* "only B has fallback_rate" */
};

struct brief describe_briefly(const struct view views[SIDES], const struct difference *difference,
			      size_t calls);
void brief_deinit(struct brief *brief);

/* Prints "exit status 1", or the like. */
void describe_exit(FILE *out, struct program_exit exit);

/* Prints the words with spaces between them. */
void describe_command(FILE *out, char *const *words, size_t count);
