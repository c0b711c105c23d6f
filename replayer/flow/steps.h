/* A path of a slice as a short list of source lines. */
#pragma once

#include "replayer/flow/survey.h"

struct flow_step {
	struct flow_site site;
	struct label label;
	struct moment moment;
	uint32_t node;	/* whose label it is */
	bool repeats;	/* the value passed through the line more often than is listed */
	size_t omitted; /* how many steps are left out after it */
};

typedef VEC(struct flow_step) flow_steps;

/* Newest first, from those of the path's nodes that the survey has visited. */
flow_steps steps_of_path(const struct survey *survey, const node_list *path);
void steps_free(flow_steps *steps);
