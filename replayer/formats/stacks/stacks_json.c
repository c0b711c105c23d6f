/* Stacks as one JSON object, with a line for each frame. */
#include "replayer/formats/call_json.h"
#include "replayer/formats/stacks/write_stacks.h"

#include <json-c/json.h>

/* Writes the members of an object, which may be NULL, each after a comma. */
static void write_keys(struct output *out, struct json_object *keys)
{
	if (!keys)
		return;
	json_object_object_foreach(keys, key, value)
	{
		output_text(out, ",");
		output_json_string(out, key);
		output_text(out, ":");
		output_json(out, value);
	}
}

static void write_frames(struct output *out, const struct function_table *functions,
			 const named_frames *frames)
{
	output_text(out, ",\"frames\":[");
	vec_each(frame, frames) {
		AUTO_FREE char *text = function_json(functions_get(functions, frame->function));

		output_text(out, frame == frames->items ? "\n" : ",\n");
		output_text(out, text);
		write_keys(out, frame->keys);
		output_text(out, "}");
	}
	output_text(out, "]");
}

void write_stacks_json(struct output *out, const struct function_table *functions,
		       const named_stacks *stacks)
{
	output_text(out, "{\"threads\":[");
	vec_each(thread, stacks) {
		output_text(out, thread == stacks->items ? "\n{\"thread\":" : ",\n{\"thread\":");
		output_json_string(out, thread->thread);
		write_frames(out, functions, &thread->frames);
		output_text(out, "}");
	}
	output_text(out, "]}\n");
}
