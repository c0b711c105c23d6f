/* What the native and the Python choice of seeds share. */
#pragma once

#include "replayer/flow/seeds/operands.h"
#include "replayer/flow/seeds/seeds.h"

enum {
	SEEDS_MAX = 8 /* of those that nobody asked for by name */
};

struct seeding {
	const struct flow_run *run;
	const struct scene *scene;
	struct subject *subject;
};

/* A seed with no moment gets the subject's. The strings are copied, and may be NULL. */
void seeding_add(struct seeding *seeding, struct seed seed, const char *name, const char *value);
void seeding_entitle(struct seeding *seeding, const char *title);

/* A call's arguments, a line's operands, or those that an exception is about. */
void seeding_add_python(struct seeding *seeding, const struct destination *at);

bool seeding_add_python_expression(struct seeding *seeding, const char *expression,
				   struct failure *failure);
