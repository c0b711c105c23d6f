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

static void write_string(struct output *out, const char *before, const char *text)
{
	if (!text)
		return;
	output_text(out, before);
	output_json_string(out, text);
}

static void write_list(struct output *out, const struct function_table *functions,
		       const named_stacks *stacks)
{
	vec_each(stack, stacks) {
		output_text(out, stack == stacks->items ? "\n{" : ",\n{");
		if (stack->kind != STACK_OF_THREAD)
			write_string(out, "\"kind\":", stack_kind_name(stack->kind));
		write_string(out, stack->kind == STACK_OF_THREAD ? "\"thread\":" : ",\"id\":",
			     stack->id);
		write_string(out, ",\"process\":", stack->process);
		if (stack->command) {
			output_text(out, ",\"command\":");
			output_json(out, stack->command);
		}
		write_string(out, ",\"syscall\":", stack->syscall);
		write_string(out, ",\"type\":", stack->type);
		write_string(out, ",\"waits_for\":", stack->waits_for);
		write_frames(out, functions, &stack->frames);
		output_text(out, "}");
	}
}

void write_stacks_json(struct output *out, const struct function_table *functions,
		       const struct stack_report *report, const struct stack_heading *heading)
{
	write_string(out, "{\"moment\":", heading->moment);
	write_string(out, ",\"failure\":", heading->failure);
	output_text(out, heading->moment ? ",\"threads\":[" : "{\"threads\":[");
	write_list(out, functions, &report->threads);
	output_text(out, "],\"suspended\":[");
	write_list(out, functions, &report->suspended);
	output_text(out, "]}\n");
}
