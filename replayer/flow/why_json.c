/* Writes an answer as JSON. */
#include "common/base/names.h"
#include "common/base/text.h"
#include "replayer/flow/why.h"

#include <json-c/json.h>

static const char *const kinds[] = {
	[ORIGIN_ENV] = "env",
	[ORIGIN_ARGUMENT] = "argument",
	[ORIGIN_DIRECTORY] = "directory",
	[ORIGIN_FILE] = "file",
	[ORIGIN_SYSCALL] = "syscall",
	[ORIGIN_CLOCK] = "clock",
	[ORIGIN_RANDOM] = "random",
	[ORIGIN_SCHEDULE] = "schedule",
	[ORIGIN_CODE] = "code",
	[ORIGIN_UNINITIALISED] = "uninitialised",
};

static void add_number(struct json_object *object, const char *key, uint64_t number)
{
	json_object_object_add(object, key, json_object_new_uint64(number));
}

static struct json_object *site_json(const struct flow_site *site)
{
	struct json_object *object = json_object_new_object();

	json_add_text(object, "thread", site->thread);
	json_add_text(object, "fn", site->function);
	json_add_text(object, "src", site->src);
	json_add_text(object, "text", site->text);
	return object;
}

struct json_object *why_step_json(const struct flow_step *step)
{
	struct json_object *object = site_json(&step->site);

	json_add_text(object, "name", step->label.name);
	json_add_text(object, "value", step->label.value);
	json_add_text(object, "moment", moment_text(step->moment).text);
	json_add_flag(object, "repeats", step->repeats);
	if (step->omitted)
		add_number(object, "omitted_after", step->omitted);
	return object;
}

static void add_file(struct json_object *object, const struct inputs *inputs,
		     const struct finding *finding)
{
	AUTO_FREE char *text = finding->line ? inputs_line_text(inputs, &finding->origin) : NULL;

	if (!finding->origin.lacks_offset)
		add_number(object, "offset", finding->origin.offset);
	if (finding->line)
		add_number(object, "line", finding->line);
	json_add_text(object, "text", text);
}

struct json_object *why_finding_json(const struct inputs *inputs, const struct finding *finding)
{
	const struct origin *origin = &finding->origin;
	struct json_object *object = json_object_new_object();

	json_add_text(object, "kind", kinds[origin->kind]);
	json_add_text(object, origin->kind == ORIGIN_ENV ? "name" : "fn",
		      origin->kind == ORIGIN_CODE ? NULL : origin->name);
	json_add_text(object, "path",
		      origin->kind == ORIGIN_CODE && finding->site ? NULL : origin->path);
	if (origin->kind == ORIGIN_ARGUMENT)
		add_number(object, "index", origin->index);
	if ((origin->kind == ORIGIN_ENV || origin->kind == ORIGIN_ARGUMENT) && !finding->is_absent)
		json_add_text(object, "value", inputs_value_of(inputs, origin));
	json_add_flag(object, "absent", finding->is_absent);
	if (origin->kind == ORIGIN_FILE)
		add_file(object, inputs, finding);
	json_add_text(object, "error", origin->error ? errno_name(origin->error).text : NULL);
	if (finding->site && origin->kind >= ORIGIN_SYSCALL)
		json_add_text(object, "src",
			      finding->site->src ? finding->site->src : finding->site->function);
	json_add_flag(object, "by_branch", finding->is_by_branch);
	return object;
}

static struct json_object *subject_json(const struct why_answer *answer)
{
	struct json_object *object = site_json(&answer->subject.site);

	json_add_text(object, "about", answer->subject.title);
	json_add_text(object, "failure", answer->failure);
	json_add_text(object, "moment", moment_text(answer->subject.moment).text);
	return object;
}

void why_write_json(FILE *out, const struct why_answer *answer)
{
	struct json_object *report = json_object_new_object();
	struct json_object *steps = json_object_new_array(), *origins = json_object_new_array();
	struct json_object *gave_up = NULL;

	vec_each(step, &answer->steps)
		json_object_array_add(steps, why_step_json(step));
	vec_each(finding, &answer->findings.list)
		json_object_array_add(origins, why_finding_json(answer->run->inputs, finding));
	if (answer->slice.has_given_up) {
		gave_up = site_json(&answer->gave_up_in);
		json_add_text(gave_up, "moment", moment_text(answer->slice.gave_up_at).text);
	}
	json_object_object_add(report, "question", subject_json(answer));
	json_object_object_add(report, "steps", steps);
	json_object_object_add(report, "origins", origins);
	add_number(report, "omitted_origins", answer->findings.omitted);
	json_object_object_add(report, "gave_up", gave_up);

	AUTO_FREE char *text = text_of_json(report);

	fprintf(out, "%s\n", text);
	json_object_put(report);
}
