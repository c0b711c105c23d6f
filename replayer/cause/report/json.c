/* Writes a verdict as JSON. */
#include "common/base/text.h"
#include "replayer/cause/report/report.h"
#include "replayer/flow/why.h"

#include <json-c/json.h>

static const char *const evidence_names[] = {
	[EVIDENCE_TRACED] = "traced",
	[EVIDENCE_MATCHED] = "matched",
	[EVIDENCE_GUESSED] = "guessed",
};

static void add_sides(struct json_object *object, const char *a, const char *b)
{
	json_object_object_add(object, "a", a ? text_to_json(a) : NULL);
	json_object_object_add(object, "b", b ? text_to_json(b) : NULL);
}

static struct json_object *code_json(const struct code_change *code)
{
	const enum side shown = code->src[SIDE_B] ? SIDE_B : SIDE_A;
	struct json_object *object = json_object_new_object();

	json_add_text(object, "kind", "code");
	json_add_text(object, "fn", code->function);
	json_add_text(object, "src", code->src[shown]);
	json_add_text(object, "path", code->paths[shown]);
	add_sides(object, code->texts[SIDE_A], code->texts[SIDE_B]);
	return object;
}

static struct json_object *race_json(const struct race *race)
{
	struct json_object *object = json_object_new_object(), *threads = json_object_new_array();

	vec_each(thread, &race->threads)
		json_object_array_add(threads, text_to_json(*thread));
	json_add_text(object, "kind", "schedule");
	json_object_object_add(object, "threads", threads);
	add_sides(object, race->orders[SIDE_A], race->orders[SIDE_B]);
	return object;
}

static struct json_object *causes_json(const struct verdict *verdict)
{
	struct json_object *causes = json_object_new_array();

	vec_each(cause, &verdict->causes) {
		struct json_object *object = cause->input
						     ? change_json(verdict->changes, cause->input)
					     : cause->code ? code_json(cause->code)
							   : race_json(cause->race);

		if (cause->input &&
		    (cause->input->kind == ORIGIN_CLOCK || cause->input->kind == ORIGIN_RANDOM) &&
		    cause == verdict->causes.items && verdict->leads_to_cause &&
		    verdict->steps.count)
			json_add_text(object, "src", verdict->steps.items->site.src);
		json_add_text(object, "evidence", evidence_names[cause->evidence]);
		json_object_array_add(causes, object);
	}
	return causes;
}

static struct json_object *step_json(const struct verdict *verdict, const struct step *step)
{
	const struct flow_step flow = { step->site,
					{ step->name, step->values[step->side] },
					.moment = step->moment };
	struct json_object *object = why_step_json(&flow);

	add_sides(object, step->values[SIDE_A], step->values[SIDE_B]);
	json_add_text(object, "run", step->side == SIDE_A ? "a" : "b");
	json_add_text(object, "program", step_program(verdict, step));
	json_add_text(object, "called_at", step->called_at);
	json_add_flag(object, "parting", step->is_parting);
	json_add_flag(object, "alone", step->is_alone);
	return object;
}

/* Takes over the value. */
static void write_member(struct output *out, const char *key, struct json_object *value)
{
	AUTO_FREE char *text = text_of_json(value);

	output_text(out, ",\"");
	output_text(out, key);
	output_text(out, "\":");
	output_text(out, text);
	json_object_put(value);
}

void verdict_write_json(struct output *out, const struct verdict *verdict)
{
	struct json_object *steps = json_object_new_array(), *unrelated = json_object_new_array();

	for (size_t i = verdict->steps.count; i--;)
		json_object_array_add(steps, step_json(verdict, &verdict->steps.items[i]));
	vec_each(name, &verdict->unrelated)
		json_object_array_add(unrelated, text_to_json(*name));
	write_member(out, "symptom", symptom_json(&verdict->symptom));
	write_member(out, "causes", causes_json(verdict));
	write_member(out, "steps", steps);
	write_member(out, "unrelated", unrelated);
	write_member(out, "gave_up", json_object_new_boolean(verdict->has_run_out));
}
