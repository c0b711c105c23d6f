/* Answers where a value came from, and writes the answer. docs/why.md describes the reports.
 *
 * Its parts can be used alone: seeds/seeds.h chooses the value, slice.h follows it, origins.h ranks
 * where it ended, steps.h lists the lines on the way, and scene.h places any moment. */
#pragma once

#include "replayer/flow/origins.h"
#include "replayer/flow/steps.h"

#include <stdio.h>

/* It points into itself, so it must not move. */
struct why_answer {
	const struct flow_run *run;
	char *failure; /* as in the destination */
	struct subject subject;
	struct slice slice;
	struct survey survey;
	struct findings findings;
	flow_steps steps; /* to the first of the findings, or to where the search gave up */
	struct flow_site gave_up_in; /* if the slice has given up */
};

/* `expression` may be NULL. On failure it sets `failure`, unless the timeline has set its own. The
 * answer is to be freed either way. */
bool why_ask(const struct flow_run *run, const struct destination *at, const char *expression,
	     struct why_answer *answer, struct failure *failure);
void why_answer_deinit(struct why_answer *answer);

void why_write_text(FILE *out, const struct why_answer *answer);
void why_write_json(FILE *out, const struct why_answer *answer);

/* Single entries of the JSON report, which the caller owns. */
struct json_object *why_step_json(const struct flow_step *step);
struct json_object *why_finding_json(const struct inputs *inputs, const struct finding *finding);

/* A finding in words, such as "the environment variable HOME". The caller frees it. */
char *why_finding_text(const struct finding *finding);

/* Asks, and writes the text report. For a moment of which nothing more is known, `at` is
 * `&(struct destination){ .moment = moment }`. */
bool why_print(FILE *out, const struct flow_run *run, const struct destination *at,
	       const char *expression, struct failure *failure);

/* The moment `failure`, with a panic of Rust as one: the write of its message, with a
 * `failure`. Otherwise as where_find_among. */
bool why_find_failure(struct replay *replay, const census *images, const char *thread,
		      struct destination *found, struct failure *failure);

/* The same for one image, whatever its children did. With no such moment it gives its end. */
void why_find_failure_in(struct replay *replay, const census *images,
			 const struct census_image *image, struct destination *found,
			 struct failure *failure);
