/* From WHERE, as users write it, to a moment. docs/moments.md has the forms. */
#pragma once

#include "replayer/moments/census.h"

enum where_kind {
	WHERE_PLAIN, /* nothing more is known of the moment */
	WHERE_CALL,
	WHERE_LINE,
	WHERE_OUTPUT,
	WHERE_SIGNAL,
	WHERE_EXCEPTION,
};

struct destination {
	struct moment moment;
	enum where_kind kind;
	char *failure; /* "SIGSEGV" or "KeyError: 'us'"; NULL unless it is one of those */

	/* Of a line of Python, or 0. Where 3.11 or 3.12 has fused the whole line with the one
	 * before, the frame itself is on the next by then. */
	uint32_t python_line;

	/* Of output: where the process has the text, or as much of it as this write has. */
	uint64_t address, size;
};

/* Finds WHERE in the run, or if `thread` is not NULL in that thread alone. It replays as it needs,
 * and leaves the replay anywhere, with no observer. A WHERE that is malformed or never happened
 * gives false and sets `failure`; after that the replay can still be used, unless it has failed
 * too. */
bool where_find(struct replay *replay, const char *where, const char *thread,
		struct destination *found, struct failure *failure);

/* The same, for a caller that has taken the census. */
bool where_find_among(struct replay *replay, const census *images, const char *where,
		      const char *thread, struct destination *found, struct failure *failure);

/* The moment `failure` of one image, whatever its children did. False if it has none but its end.
 */
bool where_find_failure_in(struct replay *replay, const census *images,
			   const struct census_image *image, struct destination *found,
			   struct failure *failure);

/* The raise of the last exception of Python's that went from the user's code to a library's before
 * the moment, and stayed there, as one that ends a thread does. False if there is none. */
bool where_find_escape_before(struct replay *replay, const census *images, struct moment moment,
			      struct destination *found, struct failure *failure);

/* The image that crashed, or else the command's own if that failed; NULL if neither did. */
const struct census_image *census_failed(const census *images);

void destination_deinit(struct destination *destination);

struct moment_text {
	char text[sizeof "@4294967295.18446744073709551615.4294967295.ffffffffffffffff"];
};

/* The form that begins with @. */
struct moment_text moment_text(struct moment moment);
