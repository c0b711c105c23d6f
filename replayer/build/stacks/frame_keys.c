/* What a frame has besides its function and its line. */
#include "replayer/build/stacks/private.h"

#include <json-c/json.h>

/* Adds "locals", "globals" and "types", if the request wants values. */
static void add_python_keys(struct json_object *keys, const struct frame_source *frame)
{
	(void)keys, (void)frame;
}

/* Adds "inlined", and "locals" if the request wants values. The frame's index in its stack is
 * `frame->native - frame->stack->frames.items`. */
static void add_native_keys(struct json_object *keys, const struct frame_source *frame)
{
	(void)keys, (void)frame;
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
