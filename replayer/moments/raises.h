/* What a replay of a Python process, or of its last part, has seen of its exceptions. */
#pragma once

#include "replayer/moments/search.h"

/* The first raise of an exception. */
struct raise {
	struct moment moment;
	bool is_certain; /* else it is only the first that was seen of it */
	bool is_in_own_code;
};

/* An exception that went from the user's own code to a library's, and stayed there. */
struct escape {
	struct raise raise;
	char *text;	  /* NULL once it has come back */
	size_t own_depth; /* how many of the user's calls were open under the library's */
	bool is_assertion;
	bool is_for_runner; /* the library runs tests or tasks, and reports what they raise */
};

struct raises {
	bool has_program; /* the call of the script or the main module was open */
	bool has_runner;  /* such a library ran */

	/* The exception that left that call. `text` is NULL if none did. */
	struct raise last;
	char *text, *thread;
	bool is_exit; /* it is a SystemExit */

	VEC(struct escape) escapes; /* in order */
};

/* Replays the image from a checkpoint of its own, or with NULL the whole run. Listing the escapes
 * costs a stop for each exception. */
struct raises raises_follow(const struct search *search, const struct census_image *image,
			    const struct manifest_checkpoint *from, bool lists_escapes);
void raises_deinit(struct raises *raises);
