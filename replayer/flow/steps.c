/* Merges the nodes of one line, folds loops, and bounds the list. */
#include "replayer/flow/steps.h"

#include <string.h>

enum {
	STEPS_MAX = 30
};

/* Neighbouring nodes of one line. */
struct group {
	const struct sample *newest, *shown;
	struct moment moment;
	uint32_t node; /* that of `shown` */
};

typedef VEC(struct group) group_list;

static bool has_value(const struct sample *sample, const char *value)
{
	return sample->label.value && !strcmp(sample->label.value, value);
}

/* A line is best told by what it stored, or else by what it gave last. */
static bool is_better(const struct sample *older, const struct sample *shown)
{
	if (shown->rank == LABEL_VALUE && older->rank == LABEL_LOADED)
		return has_value(older, shown->label.value);
	return older->rank > shown->rank;
}

/* A process that ran some of the user's lines is told by those alone. */
static struct map best_grades(const struct survey *survey, const node_list *path)
{
	struct map grades = { 0 };

	vec_each(node, path) {
		const struct sample *sample = survey_sample(survey, *node);
		const uint32_t image = survey->slice->nodes.items[*node].moment.image;

		if (sample)
			map_set(&grades, image, MAX(map_get(&grades, image), sample->site.grade));
	}
	return grades;
}

static bool belongs_to(const struct group *group, const struct sample *sample, uint32_t image)
{
	if (sample->site.grade == SITE_FOREIGN)
		return group->moment.image == image;
	return group->moment.image == image && site_equals(&group->newest->site, &sample->site);
}

static group_list group_path(const struct survey *survey, const node_list *path)
{
	struct map grades = best_grades(survey, path);
	group_list groups = { 0 };

	vec_each(node, path) {
		const struct sample *sample = survey_sample(survey, *node);
		const struct moment moment = survey->slice->nodes.items[*node].moment;

		if (!sample || sample->is_saving ||
		    sample->site.grade < map_get(&grades, moment.image))
			continue;
		if (!groups.count || !belongs_to(vec_last(&groups), sample, moment.image)) {
			vec_push(&groups, (struct group){ sample, sample, moment, *node });
		} else if (is_better(sample, vec_last(&groups)->shown)) {
			vec_last(&groups)->shown = sample;
			vec_last(&groups)->node = *node;
		}
	}
	map_deinit(&grades);
	return groups;
}

static size_t count_line(const struct group *from, const struct group *to, const struct group *line)
{
	size_t count = 0;

	for (; from < to; from++)
		count += site_equals(&from->newest->site, &line->newest->site);
	return count;
}

static struct flow_step step_of(const struct group *group, bool repeats)
{
	const struct label *label = &group->shown->label;

	return (struct flow_step){ .site = site_copy(&group->newest->site),
				   .label = { label->name ? xstrdup(label->name) : NULL,
					      label->value ? xstrdup(label->value) : NULL },
				   .moment = group->moment,
				   .node = group->node,
				   .repeats = repeats };
}

static void step_deinit(struct flow_step *step)
{
	site_deinit(&step->site);
	label_deinit(&step->label);
}

static void cut_middle(flow_steps *steps)
{
	const size_t half = STEPS_MAX / 2, omitted = steps->count - STEPS_MAX;

	for (size_t i = 0; i < omitted; i++)
		step_deinit(&steps->items[half + i]);
	memmove(&steps->items[half], &steps->items[half + omitted], half * sizeof *steps->items);
	steps->items[half - 1].omitted = omitted;
	steps->count = STEPS_MAX;
}

/* Of a line that comes again and again, only the last and the first time are kept. */
flow_steps steps_of_path(const struct survey *survey, const node_list *path)
{
	group_list groups = group_path(survey, path);
	flow_steps steps = { 0 };

	vec_each(group, &groups) {
		const size_t newer = count_line(groups.items, group, group);
		const size_t older = count_line(group + 1, groups.items + groups.count, group);

		if (!newer || !older)
			vec_push(&steps, step_of(group, older > 1));
	}
	if (steps.count > STEPS_MAX)
		cut_middle(&steps);
	vec_free(&groups);
	return steps;
}

void steps_free(flow_steps *steps)
{
	vec_each(step, steps)
		step_deinit(step);
	vec_free(steps);
}
