/* Text that is cut to fit the columns of a report. It must have been escaped already. */
#pragma once

#include "replayer/diff/sides.h"

#include <stddef.h>
#include <stdio.h>

enum {
	REPORT_COLUMNS = 120,
	REPORT_LINES = 60,
};

/* How many columns a terminal gives it, at most. Colours take none. */
size_t fit_width(const char *text);

/* A copy, which the caller frees, with an ellipsis for as much of its middle as must go. */
char *fit_middle(const char *text, size_t columns);

/* The same with an ellipsis for its end. */
char *fit_start(const char *text, size_t columns);

/* Copies of two texts, which the caller frees, that both show the first place where they differ. */
void fit_pair(char *fitted[SIDES], const char *const texts[SIDES], size_t columns);

/* Prints lines, each fitted to REPORT_COLUMNS. */
void fit_print_lines(FILE *out, const char *text);
