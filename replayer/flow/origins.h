/* From the ends of a slice to a short list of origins, the likeliest first. */
#pragma once

#include "replayer/flow/survey.h"

/* From the most to the least telling. */
enum finding_class {
	FINDING_INPUT,
	FINDING_OWN,	 /* a constant of the user's, or memory that nothing wrote */
	FINDING_LIBRARY, /* a constant of a library, or an address that the kernel chose */
};

struct finding {
	struct origin origin;
	enum finding_class class;
	uint32_t node;	  /* where its path ends */
	uint32_t seed;	  /* where that begins */
	uint8_t weakness; /* as in a node */
	uint64_t bytes;
	uint64_t line;	   /* of a file that is text, or 0 */
	bool is_by_branch; /* it made a library choose the constant that it gave */
	bool is_pointer;   /* it is where a Python object was made or named */
	bool is_absent;	   /* a variable that was looked for, and not found */

	/* The oldest line of its path that is the user's, which the survey owns; or NULL. */
	const struct flow_site *site;
};

struct findings {
	VEC(struct finding) list;
	size_t omitted; /* inputs that the list has no room for */
	VEC(char *) names;
};

/* Surveys the paths of those that it lists, and that of the first closely. False if the timeline
 * has failed. They are to be freed either way. */
bool findings_make(struct survey *survey, struct findings *findings);
void findings_deinit(struct findings *findings);
