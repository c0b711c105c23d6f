/* A diff's report as JSON, one difference a line, written as they are found. */
#include "replayer/cause/calls/report.h"
#include "replayer/formats/call_json.h"

#include <json-c/json.h>

struct json_report {
	struct comparison *comparison;
	struct output *out;
	uint64_t limit;
	struct call_verdict verdict;
	struct closeup closeup;
};

static const char *const change_names[] = {
	[CHANGE_REPLACED] = "replaced", [CHANGE_ONLY_A] = "only_a", [CHANGE_ONLY_B] = "only_b",
	[CHANGE_REPEAT] = "repeat",	[CHANGE_RESULT] = "result",
};

static void write_call(struct output *out, const struct view *view, struct child child)
{
	if (!child.node) {
		output_text(out, "null");
		return;
	}

	AUTO_FREE char *function = function_json(view_function(view, child.node));
	struct call call = store_call(view->tree->store, child.node);

	output_text(out, function);
	output_call_keys(out, &call, child.repeat);
	output_text(out, "}");
}

static void write_extent(struct output *out, const struct difference *difference)
{
	if (difference->block[SIDE_A] > difference->calls[SIDE_A].repeat ||
	    difference->block[SIDE_B] > difference->calls[SIDE_B].repeat) {
		output_text(out, ",\"block\":{\"a\":");
		output_number(out, difference->block[SIDE_A]);
		output_text(out, ",\"b\":");
		output_number(out, difference->block[SIDE_B]);
		output_text(out, "}");
	}
	if (difference->times > 1) {
		output_text(out, ",\"times\":");
		output_number(out, difference->times);
	}
}

static void write_unique(struct output *out, const struct view views[SIDES],
			 const struct difference *difference)
{
	if (!difference->unique[SIDE_A][0] && !difference->unique[SIDE_B][0])
		return;
	for (enum side side = 0; side < SIDES; side++) {
		output_text(out, side == SIDE_A ? ",\"unique\":{\"a\":[" : "],\"b\":[");
		for (size_t i = 0; i < UNIQUE_MAX && difference->unique[side][i]; i++) {
			output_text(out, i ? "," : "");
			output_json_string(out, functions_get(views[side].tree->functions,
							      difference->unique[side][i])
							->name);
		}
	}
	output_text(out, "]}");
}

static bool write_difference(void *context, const struct difference *difference)
{
	struct json_report *report = context;
	const struct view *views = report->comparison->views;
	struct output *out = report->out;

	report->verdict.truncated = report->limit && report->verdict.count == report->limit;
	if (report->verdict.truncated)
		return false;
	if (!report->verdict.count) {
		closeup_aim(&report->closeup, report->comparison, difference);
		report->verdict.thread = difference->thread;
		report->verdict.is_only_exit = !report->closeup.calls_differ;
	}
	output_text(out, report->verdict.count++ ? ",\n" : "{\"same\":false,\n\"differences\":[\n");
	output_text(out, "{\"thread\":");
	output_json_string(out, difference->thread);
	output_text(out, ",\"path\":[");
	for (size_t i = 0; i < difference->depth; i++) {
		output_text(out, i ? "," : "");
		output_json_string(out, view_function(&views[SIDE_A], difference->path[i])->name);
	}
	output_text(out, "],\"change\":");
	output_json_string(out, change_names[difference->change]);
	output_text(out, ",\"a\":");
	write_call(out, &views[SIDE_A], difference->calls[SIDE_A]);
	output_text(out, ",\"b\":");
	write_call(out, &views[SIDE_B], difference->calls[SIDE_B]);
	write_extent(out, difference);
	write_unique(out, views, difference);
	output_text(out, "}");
	return !out->error;
}

static void write_inputs(struct output *out, const struct reads *inputs)
{
	output_text(out, ",\n\"inputs\":[");
	for (size_t i = 0; i < inputs->count; i++) {
		output_text(out, i ? ",\n{\"path\":" : "{\"path\":");
		output_json_string(out, inputs->items[i].path);
		if (inputs->items[i].module) {
			output_text(out, ",\"module\":");
			output_json_string(out, inputs->items[i].module);
		}
		output_text(out, "}");
	}
	output_text(out, "]");
}

static void write_hidden(struct output *out, const struct comparison *comparison)
{
	const char *separator = "";

	output_text(out, ",\n\"hidden\":{");
	for (enum noise noise = 0; noise < NOISE_NONE; noise++) {
		if (!comparison_hidden(comparison, noise))
			continue;
		output_text(out, separator);
		output_json_string(out, noise_names[noise].key);
		output_text(out, ":");
		output_number(out, comparison_hidden(comparison, noise));
		separator = ",";
	}
	output_text(out, "}");
}

static void write_exits(struct output *out, const struct view views[SIDES])
{
	for (enum side side = 0; side < SIDES; side++) {
		struct json_object *exit = program_exit_to_json(views[side].tree->exit);

		output_text(out, side == SIDE_A ? ",\n\"exit\":{\"a\":" : ",\"b\":");
		output_json(out, exit);
		json_object_put(exit);
	}
	output_text(out, "}");
}

static void write_warnings(struct output *out, const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->warnings.count; i++) {
		output_text(out, i ? ",\n" : ",\n\"warnings\":[");
		output_json_string(out, comparison->warnings.items[i]);
	}
	output_text(out, comparison->warnings.count ? "]" : "");
}

bool report_json(struct comparison *comparison, uint64_t limit, const struct report_hook *hook,
		 struct output *out)
{
	struct json_report report = { .comparison = comparison, .out = out, .limit = limit };

	align_views(comparison->views, write_difference, &report);
	if (!report.verdict.count) {
		output_text(out, "{\"same\":");
		output_text(out, comparison_is_partial(comparison) ? "false" : "true");
		output_text(out, ",\n\"differences\":[");
	}
	output_text(out, report.verdict.truncated ? "],\n\"truncated\":true" : "]");
	if (hook)
		hook->write(hook->context, &report.verdict, out);
	closeup_take(&report.closeup, comparison);
	closeup_write_json(out, &report.closeup);
	closeup_deinit(&report.closeup);
	write_inputs(out, &comparison->inputs);
	write_hidden(out, comparison);
	if (align_exits_differ(comparison->views))
		write_exits(out, comparison->views);
	write_warnings(out, comparison);
	output_text(out, "}\n");
	return report.verdict.count != 0;
}
