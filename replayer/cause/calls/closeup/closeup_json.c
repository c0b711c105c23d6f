/* The branch and the values around a difference, as members of a JSON object. */
#include "replayer/cause/calls/closeup/closeup.h"
#include "replayer/formats/call_json.h"

static void write_member(struct output *out, const char *key, const char *text)
{
	if (!text)
		return;
	output_text(out, ",");
	output_json_string(out, key);
	output_text(out, ":");
	output_json_string(out, text);
}

static void write_call(struct output *out, const struct probe_call *call)
{
	if (!call->name) {
		output_text(out, "null");
		return;
	}
	output_text(out, "{\"fn\":");
	output_json_string(out, call->name);
	write_member(out, "arguments", call->arguments);
	write_member(out, "result", call->result);
	output_text(out, "}");
}

static void write_calls(struct output *out, const struct probe_calls *calls)
{
	output_text(out, "[");
	for (size_t i = 0; i < calls->count; i++) {
		output_text(out, i ? "," : "");
		write_call(out, &calls->items[i]);
	}
	output_text(out, "]");
}

static void write_branch(struct output *out, const struct probe_branch *branch)
{
	output_text(out, "{\"at\":");
	output_json_string(out, branch->place);
	write_member(out, "in", branch->module);
	write_member(out, "src", branch->source);
	write_member(out, "way", branch->way);
	output_text(out, ",\"code\":");
	output_json_strings(out, branch->code.items, branch->code.count);
	output_text(out, "}");
}

static void write_around(struct output *out, const struct probe *probe,
			 const struct location *location)
{
	output_text(out, "{\"enclosing\":");
	write_calls(out, &probe->enclosing);
	output_text(out, ",\"finished\":");
	write_calls(out, &probe->finished);
	output_text(out, ",\"next\":");
	write_call(out, &probe->next);
	output_text(out, ",\"paths\":");
	output_json_strings(out, location->paths.items, location->paths.count);
	output_text(out, "}");
}

static void write_mismatch(struct output *out, const struct probe_mismatch *mismatch)
{
	output_text(out, ",\n\"first_result\":{\"thread\":");
	output_json_string(out, mismatch->thread);
	output_text(out, ",\"path\":");
	output_json_strings(out, mismatch->path.items, mismatch->path.count);
	output_text(out, ",\"a\":");
	write_call(out, &mismatch->a);
	output_text(out, ",\"b\":");
	write_call(out, &mismatch->b);
	output_text(out, "}");
}

void closeup_write_json(struct output *out, const struct closeup *closeup)
{
	if (closeup->has_parting) {
		output_text(out, ",\n\"branch\":{\"a\":");
		write_branch(out, closeup->parting.a);
		output_text(out, ",\"b\":");
		write_branch(out, closeup->parting.b);
		output_text(out, "}");
	}
	if (closeup->has_probes) {
		output_text(out, ",\n\"around\":{\"a\":");
		write_around(out, &closeup->probes[SIDE_A], &closeup->locations[SIDE_A]);
		output_text(out, ",\"b\":");
		write_around(out, &closeup->probes[SIDE_B], &closeup->locations[SIDE_B]);
		output_text(out, "}");
	}
	if (closeup->output_differs)
		output_text(out, ",\n\"output_differs\":true");
	if (closeup->has_mismatch)
		write_mismatch(out, &closeup->mismatch);
}
