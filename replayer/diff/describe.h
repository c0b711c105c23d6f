/* Differences in words, safe for a terminal. */
#pragma once

#include "replayer/diff/align.h"

#include <stdio.h>

enum {
	DESCRIPTION_LINES = 23 /* the most that describe_in_full prints */
};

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

/* Prints the call path, a call a line with its middle elided, then what each tree has there. */
void describe_in_full(FILE *out, const struct view views[SIDES],
		      const struct difference *difference, bool colour);

/* Prints it on one line, with no newline. */
void describe_briefly(FILE *out, const struct view views[SIDES],
		      const struct difference *difference);

/* Prints "exit status 1", or the like. */
void describe_exit(FILE *out, struct program_exit exit);
