/* Puts a question's parts together: seeds, slice, origins and steps. */
#include "replayer/flow/why.h"

enum {
	PATH_SAMPLES = 400
};

/* These unwind the stack and exit, so only their message marks the place. */
static const struct {
	int status;
	const char *where;
} panics[] = {
	{ 101, "output:panicked at" }, /* Rust */
	{ 2, "output:panic: " },       /* Go */
};

bool why_find_failure(struct replay *replay, const census *images, const char *thread,
		      struct destination *found, struct failure *failure)
{
	if (!where_find_among(replay, images, "failure", thread, found, failure))
		return false;

	const struct census_image *image = census_image(images, found->moment.image);

	for (size_t i = 0; i < COUNT_OF(panics) && image && found->kind == WHERE_PLAIN; i++) {
		struct failure never = { 0 };
		struct destination message;

		if (image->exit.kind == EXIT_STATUS && image->exit.code == panics[i].status &&
		    where_find_among(replay, images, panics[i].where, thread, &message, &never)) {
			*found = message;
			found->failure = xstrdup("a panic");
		}
		failure_deinit(&never);
	}
	return true;
}

static bool list_steps(struct why_answer *answer)
{
	const struct slice *slice = &answer->slice;
	const struct finding *first =
		answer->findings.list.count ? answer->findings.list.items : NULL;

	if (!slice->nodes.count)
		return true;

	node_list path = slice_path(slice, first		 ? first->node
					   : slice->has_given_up ? slice->gave_up_node
								 : 0);

	if (!first || !survey_sample(&answer->survey, first->node))
		survey_want(&answer->survey, &path, PATH_SAMPLES);

	const bool is_taken = survey_take(&answer->survey);

	answer->steps = steps_of_path(&answer->survey, &path);
	vec_free(&path);
	return is_taken;
}

/* All of an interpreter is a library, and its branches are no reasons for a program's constants. */
static bool follow(struct why_answer *answer)
{
	const struct subject *subject = &answer->subject;
	const struct slice_request request = { .timeline = answer->run->timeline,
					       .inputs = answer->run->inputs,
					       .seeds = subject->seeds.items,
					       .seed_count = subject->seeds.count,
					       .explains_constants = !subject->has_interpreter };

	return !request.seed_count || slice_follow(&request, &answer->slice);
}

bool why_ask(const struct flow_run *run, const struct destination *at, const char *expression,
	     struct why_answer *answer, struct failure *failure)
{
	*answer = (struct why_answer){ run, at->failure ? xstrdup(at->failure) : NULL,
				       .survey = { run, &answer->subject, &answer->slice } };
	if (!subject_find(run, at, expression, &answer->subject, failure))
		return false;
	if (follow(answer) && findings_make(&answer->survey, &answer->findings) &&
	    list_steps(answer) &&
	    (!answer->slice.has_given_up ||
	     site_at(run, answer->slice.gave_up_at, &answer->gave_up_in)))
		return true;
	return failure_set(failure, "the replay failed while the value was being followed");
}

void why_answer_deinit(struct why_answer *answer)
{
	site_deinit(&answer->gave_up_in);
	steps_free(&answer->steps);
	findings_deinit(&answer->findings);
	survey_deinit(&answer->survey);
	slice_deinit(&answer->slice);
	subject_deinit(&answer->subject);
	free(answer->failure);
}

bool why_print(FILE *out, const struct flow_run *run, const struct destination *at,
	       const char *expression, struct failure *failure)
{
	struct why_answer answer;
	const bool is_answered = why_ask(run, at, expression, &answer, failure);

	if (is_answered)
		why_write_text(out, &answer);
	why_answer_deinit(&answer);
	return is_answered;
}
