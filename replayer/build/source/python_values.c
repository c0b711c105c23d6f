/* Turns looks at Python's frames into the keys of calls, and into lines with what they set. */
#include "replayer/build/source/python_values.h"

#include "common/base/diag.h"
#include "common/python/value_layouts.h"
#include "replayer/build/source/lines.h"
#include "replayer/build/source/node_keys.h"
#include "replayer/state/python/values.h"

#include <json-c/json.h>
#include <string.h>

#define ELLIPSIS "…"

/* Where what a call does now belongs. */
enum progress {
	BEFORE_LINES, /* to the call: a generator goes on within the line that it left */
	ON_A_LINE,
	IN_A_GAP, /* nowhere */
};

/* What is kept beside each call. Each object may be NULL. */
struct python_note {
	struct json_object *call_keys;
	struct json_object *line_keys; /* that its latest line has yet to get */
	struct json_object *variables; /* by name, a text that changes with each one's value */
	enum progress progress;
};

/* One call at a look that has stopped its process. */
struct visit {
	const struct python_listener *listener;
	struct python_note *note;
	const struct python_process *python;
	const struct event_look *event;
};

/* The object that `keys` has under that name. Both are made if need be. */
static struct json_object *part_of(struct json_object **keys, const char *name)
{
	if (!*keys)
		*keys = json_object_new_object();
	if (!json_object_object_get(*keys, name))
		json_object_object_add(*keys, name, json_object_new_object());
	return json_object_object_get(*keys, name);
}

static void add_key(struct json_object **keys, const char *name, struct json_object *value)
{
	if (!*keys)
		*keys = json_object_new_object();
	json_object_object_add(*keys, name, value);
}

static void add_type(const struct visit *visit, struct json_object **keys, const char *name,
		     uint64_t object)
{
	AUTO_FREE char *type = python_value_type_name(visit->python, object);

	json_object_object_add(part_of(keys, "types"), name, json_object_new_string(type));
}

static void add_raised(const struct visit *visit, struct json_object **keys)
{
	AUTO_FREE char *text =
		python_exception_text(visit->python, visit->event->type, visit->event->value);

	add_key(keys, "raised", json_object_new_string(text));
}

static void take_arguments(const struct visit *visit)
{
	const struct python_reader *reader = &visit->python->reader;
	struct json_object **keys = &visit->note->call_keys;

	if (!python_code_is_function(reader, python_frame_code(reader, visit->event->frame)))
		return;

	struct python_variables arguments =
		python_frame_variables(visit->python, visit->event->frame, PYTHON_ARGUMENT);

	add_key(keys, "args", python_variables_to_json(visit->python, &arguments, NULL));
	vec_each(argument, &arguments)
		add_type(visit, keys, argument->name, argument->object);
	python_variables_deinit(&arguments);
}

/* An asynchronous generator wraps what it yields, to tell it from what it awaits. */
static void take_result(const struct visit *visit)
{
	uint64_t result = visit->event->value;
	AUTO_FREE char *type = python_value_type_name(visit->python, result);

	if (strcmp(type, "async_generator_wrapped_value") == 0)
		result = python_field(&visit->python->reader, result, 0);
	add_key(&visit->note->call_keys, "ret", python_value_json(visit->python, result));
	add_type(visit, &visit->note->call_keys, "return", result);
}

/* Where the text is cut, another object may differ in the part that is missing. */
static char *fingerprint_of(const struct python_process *python, uint64_t object)
{
	AUTO_FREE char *text = python_value_repr(python, object);

	return xasprintf("%jx %jx %s", (uintmax_t)python_object_type(&python->reader, object),
			 (uintmax_t)(strstr(text, ELLIPSIS) ? object : 0), text);
}

/* A call whose start was not seen has nothing to compare its first look with. */
static void take_change(const struct visit *visit, const struct python_variable *variable,
			struct json_object *now)
{
	struct python_note *note = visit->note;
	struct json_object **keys =
		note->progress == ON_A_LINE ? &note->line_keys : &note->call_keys;
	AUTO_FREE char *print = fingerprint_of(visit->python, variable->object);
	const char *before =
		json_object_get_string(json_object_object_get(note->variables, variable->name));

	json_object_object_add(now, variable->name, json_object_new_string(print));
	if (!note->variables || note->progress == IN_A_GAP ||
	    (before && strcmp(before, print) == 0))
		return;
	json_object_object_add(part_of(keys, "set"), variable->name,
			       python_value_json(visit->python, variable->object));
	if (note->progress == ON_A_LINE ||
	    variable->kind != PYTHON_ARGUMENT) /* else "args" has it */
		add_type(visit, keys, variable->name, variable->object);
}

static void take_changes(const struct visit *visit)
{
	if (!visit->listener->lines)
		return;

	struct python_variables variables = python_frame_variables(
		visit->python, visit->event->frame, PYTHON_FRAME_OWN | PYTHON_GLOBAL);
	struct json_object *now = json_object_new_object();

	vec_each(variable, &variables)
		if (!json_object_object_get(now, variable->name))
			take_change(visit, variable, now);
	json_object_put(visit->note->variables);
	visit->note->variables = now;
	python_variables_deinit(&variables);
}

static void take_exception(const struct visit *visit)
{
	const uint32_t flags = visit->event->flags;

	if (flags & RAISE_IN_EXTENSION)
		return;
	if (!(flags & RAISE_FRAME_IS_GONE))
		take_changes(visit);
	if (flags & RAISE_LEAVES)
		add_raised(visit, &visit->note->call_keys);
	else if (!(flags & RAISE_IS_AHEAD) && visit->note->progress == ON_A_LINE)
		add_raised(visit, &visit->note->line_keys);
}

static void take_values(const struct visit *visit)
{
	const enum look_kind kind = visit->event->kind;

	if (kind == LOOK_PYTHON_RAISE) {
		take_exception(visit);
		return;
	}
	if (kind == LOOK_PYTHON_CALL)
		take_arguments(visit);
	else if (kind == LOOK_PYTHON_RETURN)
		take_result(visit);
	take_changes(visit);
}

static void read_process(const struct python_listener *listener, struct python_note *note,
			 const struct event_look *event)
{
	const struct replay_view *view = listener_view(&listener->listener);
	struct peek peek = { .tracee = view->tracee };
	struct python_process python;

	if (python_process_find(&python, &peek, view->space))
		take_values(&(struct visit){ listener, note, &python, event });
	peek_deinit(&peek);
}

static void add_gap(struct python_listener *python)
{
	const struct function gap = { .name = "<unseen Python lines>", .kind = KIND_GAP };

	if (!python->has_warned)
		diag_warn("Python's JIT ran lines that cannot be seen, which leaves gaps; "
			  "record with PYTHON_JIT=0 to see them all");
	python->has_warned = true;
	listener_add_leaf(&python->listener, listener_intern(&python->listener, &gap), NULL);
}

/* An exception that stays in the frame is seen from within a call of the interpreter's. */
static bool ends_line(const struct event_look *event)
{
	return event->kind != LOOK_PYTHON_RAISE || event->flags & RAISE_LEAVES;
}

static void hear_look(struct listener *listener, const struct open_call *call,
		      const struct look *look)
{
	struct python_listener *python = listener->context;
	struct python_note *note = listener_note(listener, call);
	const struct event_look *event = &look->event;

	if (!(listener->looks & LOOK_BIT(event->kind)))
		return;
	if (look->regs && listener->stops)
		read_process(python, note, event);
	if (note->line_keys && ends_line(event)) {
		lines_amend(python->lines, note->line_keys);
		note->line_keys = NULL;
	}
	if (event->kind != LOOK_PYTHON_LINE)
		return;
	note->progress = event->flags & LINE_UNSEEN ? IN_A_GAP : ON_A_LINE;
	if (note->progress == IN_A_GAP)
		add_gap(python);
	else
		lines_add_python(python->lines, call, (uint32_t)event->line);
}

static void hear_close(struct listener *listener, const struct open_call *call)
{
	struct python_note *note = listener_note(listener, call);

	if (note->call_keys) {
		AUTO_FREE char *text = node_keys_text(note->call_keys);

		listener_annotate(listener, text);
	}
	json_object_put(note->call_keys);
	json_object_put(note->line_keys);
	json_object_put(note->variables);
}

void python_listener_init(struct python_listener *python, struct lines *lines, bool values)
{
	const unsigned for_values = LOOK_BIT(LOOK_PYTHON_CALL) | LOOK_BIT(LOOK_PYTHON_RETURN) |
				    LOOK_BIT(LOOK_PYTHON_RAISE);
	const unsigned looks = (values ? for_values : 0) | (lines ? LOOK_BIT(LOOK_PYTHON_LINE) : 0);

	*python = (struct python_listener){ .listener = { .context = python,
							  .note_size = sizeof(struct python_note),
							  .close = hear_close,
							  .looks = looks,
							  .stops = values ? looks : 0,
							  .python = hear_look },
					    .lines = lines };
}
