/* The frames of one stack as text for people. */
#include "replayer/formats/stacks/frames_text.h"

#include "replayer/formats/call_json.h"
#include "replayer/formats/values/value_text.h"

#include <json-c/json.h>

enum {
	REPEATS_SHOWN = 50 /* a longer run of frames that have been shown already is folded */
};

struct writer {
	struct output *out;
	const struct function_table *functions;
};

/* NULL unless it is an object that has the key. */
static struct json_object *member(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static const char *member_text(struct json_object *object, const char *key)
{
	return json_object_get_string(member(object, key));
}

/* `types` is NULL for native code. */
static void write_variables(struct output *out, const char *before, struct json_object *variables,
			    struct json_object *types, bool is_python)
{
	if (!json_object_is_type(variables, json_type_object))
		return;
	json_object_object_foreach(variables, name, value)
	{
		output_escaped(out, before, name);
		output_text(out, " = ");
		if (is_python)
			output_python_value(out, value, member_text(types, name));
		else
			output_native_value(out, value);
	}
}

static void write_values(struct output *out, struct json_object *keys, bool is_python)
{
	struct json_object *types = member(keys, "types");

	write_variables(out, "\n      ", member(keys, "locals"), types, is_python);
	write_variables(out, "\n      global ", member(keys, "globals"), types, is_python);
}

static void write_function(struct output *out, const char *before, const struct function *function)
{
	AUTO_FREE char *also = function_also_text(function);

	output_escaped(out, before, function->name);
	output_escaped(out, function->src ? "  at " : "  in ",
		       function->src ? function->src : function->in);
	output_escaped(out, "", also);
}

static void write_source(struct output *out, const struct named_frame *frame, size_t index)
{
	if (frame->texts)
		output_escaped(
			out, "  | ",
			json_object_get_string(json_object_array_get_idx(frame->texts, index)));
}

/* Each inlined call is at the line from which it called the one before. */
static void write_frame(const struct writer *writer, const struct named_frame *frame)
{
	struct function function = *functions_get(writer->functions, frame->function);
	struct json_object *inlined = member(frame->keys, "inlined");
	const size_t count = inlined ? json_object_array_length(inlined) : 0;

	for (size_t i = 0; i < count; i++) {
		struct json_object *call = json_object_array_get_idx(inlined, i);

		output_escaped(writer->out, "\n  ",
			       member_text(call, member(call, "sym") ? "sym" : "fn"));
		output_escaped(writer->out, "  at ", function.src);
		output_text(writer->out, "  (inlined)");
		write_source(writer->out, frame, i);
		write_values(writer->out, call, false);
		function.src = member_text(call, "called_at");
	}
	write_function(writer->out, "\n  ", &function);
	write_source(writer->out, frame, count);
	write_values(writer->out, frame->keys, function.kind == KIND_PYTHON);
}

/* Says how often each of these frames comes. */
static void write_folded(const struct writer *writer, const struct named_frame *frames,
			 size_t count)
{
	struct output *out = writer->out;
	struct map times = { 0 };

	for (size_t i = 0; i < count; i++)
		map_set(&times, frames[i].function, map_get(&times, frames[i].function) + 1);
	output_text(out, "\n  ... ");
	output_number(out, count);
	output_text(out, " more frames like those above:");
	for (size_t i = 0; times.count; i++) {
		const function_id function = frames[i].function;

		if (!map_get(&times, function))
			continue;
		output_text(out, "\n      ");
		output_number(out, map_get(&times, function));
		write_function(out, " of ", functions_get(writer->functions, function));
		map_set(&times, function, 0);
	}
	map_deinit(&times);
}

/* A recursion may go through many functions in no fixed order, so no period is looked for. */
void write_frames_text(struct output *out, const struct function_table *functions,
		       const named_frames *list)
{
	const struct writer writer = { out, functions };
	const struct named_frame *frames = list->items;
	struct map shown = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		size_t repeats = 0;

		while (i + repeats < list->count && map_get(&shown, frames[i + repeats].function))
			repeats++;
		if (repeats > REPEATS_SHOWN) {
			write_folded(&writer, frames + i, repeats - 1);
			i += repeats - 1;
		}
		write_frame(&writer, &frames[i]);
		map_set(&shown, frames[i].function, true);
	}
	map_deinit(&shown);
}
