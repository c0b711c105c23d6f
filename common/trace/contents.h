/* Telling a trace's own files from a user's, and removing only the former. */
#pragma once

#include <stdbool.h>

struct trace_contents {
	bool empty;    /* no file is there, and no folder but a trace's own */
	bool is_trace; /* though perhaps damaged, or hardly begun */
	char *foreign; /* the first thing that no recorder made, or NULL; the caller frees it */
};

/* Returns 0 or a negative errno. */
int trace_contents_survey(int folder_fd, struct trace_contents *contents);

/* Removes what a recorder makes, and leaves all else. Returns 0 or a negative errno. */
int trace_contents_remove(int folder_fd);

/* Makes what a new trace has before anything is recorded. Returns 0 or a negative errno. */
int trace_contents_create(int folder_fd);
