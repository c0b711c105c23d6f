/* The state that the comparisons of machine code and of Python share. */
#pragma once

#include "replayer/cause/changes/code/contrast.h"

struct code_changes {
	struct contrasts contrasts;
	struct natives *natives; /* each is NULL until it is needed */
	struct pythons *pythons;
};

/* Each takes NULL too. */
void natives_free(struct natives *natives);
void pythons_free(struct pythons *pythons);

static inline const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
