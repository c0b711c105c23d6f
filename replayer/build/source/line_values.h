/* The values that native lines and inlined calls show. */
#pragma once

#include "common/symbols/arrivals.h"
#include "replayer/state/native/variables.h"

/* The locals of one real call and of the calls inlined in it, as last seen. All zeros is none. */
struct line_values {
	VEC(struct seen_locals) calls;
	struct map index_of; /* from an instance to an index in `calls`, plus 1 */
};

void line_values_deinit(struct line_values *values);

/* A new call of the instance begins. */
void line_values_forget(struct line_values *values, const struct inlined *inlined);

/* The next two return an object of keys, which the caller puts; or NULL. */

/* "set", for the line that the call has left by this arrival. */
struct json_object *line_values_arrive(struct line_values *values, const struct native_scope *scope,
				       const struct step *arrival);

/* "args" and "detail", for an inlined call that is beginning. */
struct json_object *line_values_arguments(const struct native_scope *scope,
					  const struct inlined *inlined);
