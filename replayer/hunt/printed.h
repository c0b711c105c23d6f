/* Reads what a run prints, a line at a time, and keeps only what a hunt needs of it. */
#pragma once

#include "common/base/alloc.h"

#include <regex.h>
#include <stdbool.h>

/* Standard output, or standard error. */
struct printed {
	int fd;		       /* a pipe that does not block; -1 once it has ended */
	const regex_t *sought; /* or NULL */
	VEC(char) line;	       /* the one that is not finished */
	bool has_match;	       /* some line had what is sought */
	char *complaint;       /* the last message of the recorder's, or NULL */
};

/* It takes the descriptor over. */
void printed_init(struct printed *printed, int fd, const regex_t *sought);
void printed_deinit(struct printed *printed);

/* Takes some of what has come. Returns false if there was nothing. */
bool printed_read(struct printed *printed);

/* Takes the rest, once the run has ended. */
void printed_finish(struct printed *printed);
