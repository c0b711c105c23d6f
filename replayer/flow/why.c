/* Puts a question's parts together: seeds, slice, origins and steps. */
#include "replayer/flow/why.h"

enum {
	PATH_SAMPLES = 400,
	PARSED_ENDS_MAX = 16,
	PANIC_STATUS = 101,
};

/* Rust unwinds the stack and exits, so only its message marks the place of a panic. */
#define PANIC_MESSAGE "output:panicked at"

static void find_panic(struct replay *replay, const census *images, const char *thread,
		       struct destination *found)
{
	const struct census_image *image = census_image(images, found->moment.image);
	struct failure never = { 0 };
	struct destination message;

	if (found->kind == WHERE_PLAIN && image && image->exit.kind == EXIT_STATUS &&
	    image->exit.code == PANIC_STATUS &&
	    where_find_among(replay, images, PANIC_MESSAGE, thread, &message, &never)) {
		*found = message;
		found->failure = xstrdup("a panic");
	}
	failure_deinit(&never);
}

bool why_find_failure(struct replay *replay, const census *images, const char *thread,
		      struct destination *found, struct failure *failure)
{
	if (!where_find_among(replay, images, "failure", thread, found, failure))
		return false;
	find_panic(replay, images, thread, found);
	return true;
}

void why_find_failure_in(struct replay *replay, const census *images,
			 const struct census_image *image, struct destination *found,
			 struct failure *failure)
{
	if (!where_find_failure_in(replay, images, image, found, failure) &&
	    !failure_is_set(failure))
		find_panic(replay, images, NULL, found);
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

/* The string that is being parsed at a moment. */
static bool seed_parsed_text(const struct flow_run *run, struct moment inside,
			     struct open_callee parser, struct seed *seed)
{
	struct replay *replay = flow_visit_entry(run, inside, parser);

	if (!replay)
		return false;
	*seed = (struct seed){ replay_now(replay), SEED_OBJECT, .number = GPR_RDI };
	replay_close(replay);
	return true;
}

/* Makes a slice of one seed go on from a node of another, and frees it. */
static void graft(struct slice *slice, uint32_t node, struct slice *shoot)
{
	const uint32_t first = (uint32_t)slice->nodes.count;

	vec_each(added, &shoot->nodes) {
		added->parent = added == shoot->nodes.items ? node : added->parent + first;
		if (added->flags & FLOW_SEED)
			added->flags = 0;
		vec_push(&slice->nodes, *added);
	}
	vec_each(end, &shoot->ends)
		vec_push(&slice->ends, (struct flow_end){ end->node + first, end->origin });
	if (shoot->has_given_up && !slice->has_given_up) {
		slice->has_given_up = true;
		slice->gave_up_at = shoot->gave_up_at;
		slice->gave_up_node = shoot->gave_up_node + first;
	}
	slice_deinit(shoot);
}

/* A node within int() or float(), on the way to the first origin or at another end; or 0. */
static uint32_t find_parsing(struct why_answer *answer)
{
	node_list nodes = slice_path(&answer->slice, answer->findings.list.items->node);
	uint32_t found = 0;

	for (size_t i = 0; i < MIN(answer->slice.ends.count, PARSED_ENDS_MAX); i++) {
		vec_push(&answer->survey.wanted, answer->slice.ends.items[i].node);
		vec_push(&nodes, answer->slice.ends.items[i].node);
	}
	survey_take(&answer->survey);
	vec_each(node, &nodes) {
		const struct sample *sample = survey_sample(&answer->survey, *node);

		if (!found && sample && sample->parser.slot && !sample->is_loading)
			found = *node;
	}
	vec_free(&nodes);
	return found;
}

/* Python parses "0" by branches alone, so no data lead from the number to its text. */
static bool follow_parsed_zero(struct why_answer *answer)
{
	const bool is_constant = answer->subject.has_interpreter && answer->findings.list.count &&
				 answer->findings.list.items->class != FINDING_INPUT;
	const uint32_t parsing = is_constant ? find_parsing(answer) : 0;
	struct seed seed;
	struct slice shoot;

	if (!parsing)
		return true;

	const struct flow_node node = answer->slice.nodes.items[parsing];

	if (!seed_parsed_text(answer->run, node.moment,
			      survey_sample(&answer->survey, parsing)->parser, &seed))
		return true;

	const bool is_followed =
		slice_follow(&(struct slice_request){ answer->run->timeline, answer->run->inputs,
						      &seed, .seed_count = 1 },
			     &shoot);

	graft(&answer->slice, node.parent, &shoot);
	findings_deinit(&answer->findings);
	return is_followed && findings_make(&answer->survey, &answer->findings);
}

bool why_ask(const struct flow_run *run, const struct destination *at, const char *expression,
	     struct why_answer *answer, struct failure *failure)
{
	*answer =
		(struct why_answer){ run, at->failure ? xstrdup(at->failure) : NULL,
				     .survey = { run, &answer->subject, .slice = &answer->slice } };
	if (!subject_find(run, at, expression, &answer->subject, failure))
		return false;
	if (follow(answer) && findings_make(&answer->survey, &answer->findings) &&
	    follow_parsed_zero(answer) && list_steps(answer) &&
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
