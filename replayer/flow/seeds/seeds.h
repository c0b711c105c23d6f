/* From a moment, and perhaps an expression, to the values that are to be followed back. */
#pragma once

#include "replayer/flow/scene.h"
#include "replayer/moments/where.h"

/* What a seed is called, and what it holds, as text. Either may be NULL. */
struct label {
	char *name, *value;
};

void label_deinit(struct label *label);

/* A native value in JSON as a label's text, which the caller frees; NULL for null. */
char *label_text(struct json_object *value);

struct subject {
	char *title; /* such as "the bad pointer" */
	struct flow_site site;
	struct moment moment;
	bool has_interpreter;	  /* the process runs Python */
	VEC(struct seed) seeds;	  /* the likeliest first; there may be none */
	VEC(struct label) labels; /* one for each seed */
	char *missing_variable;	  /* of the environment, if its absence raised the exception */
};

/* With no expression, it takes what the moment is about. An expression that names nothing sets
 * `failure`. The subject is to be freed either way. */
bool subject_find(const struct flow_run *run, const struct destination *at, const char *expression,
		  struct subject *subject, struct failure *failure);
void subject_deinit(struct subject *subject);
