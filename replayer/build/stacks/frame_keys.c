/* What a frame has besides its function and its line. */
#include "common/base/text.h"
#include "common/symbols/module.h"
#include "common/symbols/spots.h"
#include "replayer/build/stacks/private.h"
#include "replayer/calls/shorten.h"
#include "replayer/state/native/variables.h"
#include "replayer/state/python/values.h"

#include <json-c/json.h>

enum {
	FRAMES_WITH_LOCALS =
		1000 /* at each end of a native stack, since an overflow has very many */
};

static struct json_object *describe_variables(const struct frame_source *frame, unsigned which,
					      struct json_object *types)
{
	const struct python_process *python = &frame->reader->python;
	struct python_variables variables =
		python_frame_variables(python, frame->python->address, which);
	struct json_object *values = python_variables_to_json(python, &variables, types);

	python_variables_deinit(&variables);
	return values;
}

/* Adds "locals", "globals" and "types", if the request wants values. */
static void add_python_keys(struct json_object *keys, const struct frame_source *frame)
{
	if (!frame->request->values)
		return;

	struct json_object *types = json_object_new_object();

	json_object_object_add(keys, "locals", describe_variables(frame, PYTHON_FRAME_OWN, types));
	json_object_object_add(keys, "globals", describe_variables(frame, PYTHON_GLOBAL, types));
	json_object_object_add(keys, "types", types);
}

/* Some libraries copy a suspended fiber's frames away, and run another in their place. */
static bool is_in_place(const struct frame_source *frame)
{
	return frame->regs || !frame->native->slot ||
	       peek_word(&frame->reader->peek, frame->native->slot) == frame->native->after;
}

/* `inlined` is NULL for the frame's own function. */
static void add_native_locals(struct json_object *keys, const struct frame_source *frame,
			      const struct inlined *inlined)
{
	const size_t index = (size_t)(frame->native - frame->stack->frames.items);

	if (!frame->request->values || !is_in_place(frame) ||
	    MIN(index, frame->stack->frames.count - 1 - index) >= FRAMES_WITH_LOCALS)
		return;

	const struct native_scope scope =
		native_scope_of_frame(frame->view, &frame->reader->peek, frame->stack, index,
				      frame->thread, frame->fs_base);
	Dwarf_Die die = inlined ? inlined->die : (Dwarf_Die){ 0 };
	struct json_object *locals = native_locals(&scope, inlined ? &die : NULL);

	if (locals)
		json_object_object_add(keys, "locals", locals);
}

static struct json_object *describe_inlined(const struct frame_source *frame,
					    const struct inlined *inlined)
{
	struct json_object *call = json_object_new_object();
	const struct shortened name = shorten_name(inlined->name);
	AUTO_FREE char *called_at = position_text(inlined->call);

	json_object_object_add(call, "fn", text_to_json(name.text));
	if (strcmp(name.text, inlined->name) != 0)
		json_object_object_add(call, "sym", text_to_json(inlined->name));
	json_object_object_add(call, "called_at", called_at ? text_to_json(called_at) : NULL);
	add_native_locals(call, frame, inlined);
	return call;
}

static void add_inlined(struct json_object *keys, const struct frame_source *frame)
{
	const uint64_t pc = frame->native->pc;
	const struct code_area *area = space_area_at(frame->reader->space, GUEST(pc));
	const struct inlined *inlined =
		area && area->origin ? module_inlined_at(area->origin->module, pc - area->bias)
				     : NULL;

	if (!inlined)
		return;

	struct json_object *calls = json_object_new_array();

	for (; inlined; inlined = inlined->parent)
		json_object_array_add(calls, describe_inlined(frame, inlined));
	json_object_object_add(keys, "inlined", calls);
}

/* Adds "inlined", and "locals" if the request wants values. */
static void add_native_keys(struct json_object *keys, const struct frame_source *frame)
{
	add_inlined(keys, frame);
	add_native_locals(keys, frame, NULL);
}

struct json_object *frame_keys(const struct frame_source *frame)
{
	struct json_object *keys = json_object_new_object();

	if (frame->python)
		add_python_keys(keys, frame);
	if (frame->native)
		add_native_keys(keys, frame);
	if (json_object_object_length(keys))
		return keys;
	json_object_put(keys);
	return NULL;
}
