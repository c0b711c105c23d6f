/* Follows each native call through its spots, and adds leaves and markers for what happens. */
#include "replayer/build/source/lines.h"

#include "common/symbols/arrivals.h"
#include "common/symbols/module.h"
#include "replayer/build/source/line_values.h"
#include "replayer/build/source/markers.h"
#include "replayer/build/source/node_keys.h"
#include "replayer/state/source_text.h"

#include <inttypes.h>
#include <json-c/json.h>

enum {
	LINE_BITS = 32
};

struct lines {
	struct listener listener;
	const struct tree_source *source;
	struct tree *tree;
	struct source_texts *texts; /* NULL if they are not wanted */
	struct markers markers;
	struct map instance_of;	   /* from a struct inlined to its number among the markers */
	struct map marker_of;	   /* from such a number and a role to a function */
	struct map file_numbers;   /* from a struct source_file */
	struct map line_of;	   /* from such a number and a line to a function */
	struct map python_line_of; /* from a Python function and a line */
	step_list steps;
};

/* What is kept beside each call. */
struct line_note {
	struct follower follower;
	const struct inlined *selected; /* by the latest marker */
	uint64_t resumes_at;		/* of an inherited call, until its first spot; or 0 */
	struct line_values values;
};

/* One call at one spot. */
struct passage {
	struct lines *lines;
	struct line_note *note;
	struct module *module;
	const struct spot *spot;
	const struct native_scope *scope; /* NULL unless values are read */
};

/* Without inlined calls and values, each leaf is in its place from the start. */
static bool uses_markers(const struct lines *lines)
{
	return lines->source->inlined || lines->source->values;
}

static void add_marker(struct lines *lines, struct marker marker, const char *keys)
{
	const uint64_t key = (uint64_t)marker.instance * MARKER_ROLES + marker.role;
	function_id function = (function_id)map_get(&lines->marker_of, key);

	if (!function) {
		AUTO_FREE char *name = xasprintf("marker %" PRIu64, key);

		function = listener_intern(&lines->listener,
					   &(struct function){ .name = name, .kind = KIND_GAP });
		map_set(&lines->marker_of, key, function);
		while (lines->markers.by_function.count <= function)
			vec_push(&lines->markers.by_function,
				 (struct marker){ .role = MARKER_NONE });
		lines->markers.by_function.items[function] = marker;
	}
	listener_add_leaf(&lines->listener, function, keys);
}

/* Takes over `keys`, which may be NULL. */
static void add_marker_with(struct lines *lines, struct marker marker, struct json_object *keys)
{
	AUTO_FREE char *text = keys ? node_keys_text(keys) : NULL;

	add_marker(lines, marker, text);
	json_object_put(keys);
}

void lines_amend(struct lines *lines, struct json_object *keys)
{
	add_marker_with(lines, (struct marker){ MARKER_AMENDS, 0 }, keys);
}

/* `module` is NULL for Python. */
static function_id intern_line(struct lines *lines, const char *in, const char *src,
			       struct module *module, uint64_t address)
{
	const char *slash = strrchr(src, '/');
	const function_id id =
		listener_intern(&lines->listener, &(struct function){ slash ? slash + 1 : src, in,
								      src, KIND_LINE, NULL });

	if (!lines->texts || id < lines->tree->line_texts.count)
		return id;

	const char *text = module ? source_text_of_native(lines->texts, src, module, address)
				  : source_text_of_python(lines->texts, src);

	while (lines->tree->line_texts.count < id)
		vec_push(&lines->tree->line_texts, NULL);
	vec_push(&lines->tree->line_texts, text ? xstrdup(text) : NULL);
	return id;
}

void lines_add_python(struct lines *lines, const struct open_call *call, uint32_t line)
{
	const uint64_t key = (uint64_t)call->function << LINE_BITS | line;

	if (!map_get(&lines->python_line_of, key)) {
		const struct function *function = listener_function(&lines->listener, call);
		const int file_length = (int)(strrchr(function->src, ':') - function->src);
		AUTO_FREE char *src = xasprintf("%.*s:%" PRIu32, file_length, function->src, line);

		map_set(&lines->python_line_of, key,
			intern_line(lines, function->in, src, NULL, 0));
	}
	listener_add_leaf(&lines->listener, (function_id)map_get(&lines->python_line_of, key),
			  NULL);
}

static function_id native_line(const struct passage *passage, struct position at)
{
	struct lines *lines = passage->lines;

	if (!map_get(&lines->file_numbers, (uintptr_t)at.file))
		map_set(&lines->file_numbers, (uintptr_t)at.file, lines->file_numbers.count + 1);

	const uint64_t key =
		map_get(&lines->file_numbers, (uintptr_t)at.file) << LINE_BITS | at.line;

	if (!map_get(&lines->line_of, key)) {
		AUTO_FREE char *src = position_text(at);

		map_set(&lines->line_of, key,
			intern_line(lines, module_name(passage->module), src, passage->module,
				    passage->spot->address));
	}
	return (function_id)map_get(&lines->line_of, key);
}

/* A parent is numbered before its children, since its call begins first. */
static uint32_t instance_of(const struct passage *passage, const struct inlined *inlined)
{
	struct lines *lines = passage->lines;
	const uint32_t known = (uint32_t)map_get(&lines->instance_of, (uintptr_t)inlined);

	if (known || !inlined)
		return known;

	AUTO_FREE char *src = position_text(inlined->definition);
	const struct function function = { inlined->name, module_name(passage->module), src,
					   KIND_INLINED, NULL };
	const struct marked_instance instance = {
		lines->source->inlined ? listener_intern(&lines->listener, &function) : 0,
		(uint32_t)map_get(&lines->instance_of, (uintptr_t)inlined->parent),
	};

	map_set(&lines->instance_of, (uintptr_t)inlined, lines->markers.instances.count);
	vec_push(&lines->markers.instances, instance);
	return (uint32_t)lines->markers.instances.count - 1;
}

/* Takes over `keys`, which may be NULL. */
static void mark_instance(const struct passage *passage, enum marker_role role,
			  const struct inlined *inlined, struct json_object *keys)
{
	add_marker_with(passage->lines, (struct marker){ role, instance_of(passage, inlined) },
			keys);
	passage->note->selected = inlined;
}

static void select_instance(const struct passage *passage, const struct inlined *inlined)
{
	if (uses_markers(passage->lines) && passage->note->selected != inlined)
		mark_instance(passage, MARKER_SELECTS, inlined, NULL);
}

static void begin_inlined(const struct passage *passage, const struct inlined *inlined)
{
	line_values_forget(&passage->note->values, inlined);
	if (passage->lines->source->inlined)
		mark_instance(passage, MARKER_BEGINS, inlined,
			      passage->scope ? line_values_arguments(passage->scope, inlined)
					     : NULL);
}

static void arrive(const struct passage *passage, const struct step *step)
{
	struct json_object *keys =
		passage->scope ? line_values_arrive(&passage->note->values, passage->scope, step)
			       : NULL;

	select_instance(passage, step->inlined);
	if (keys)
		lines_amend(passage->lines, keys);
	listener_add_leaf(&passage->lines->listener, native_line(passage, step->at), NULL);
}

static void resume(const struct passage *passage, uint64_t return_address)
{
	struct lines *lines = passage->lines;

	if (module_function_spots(passage->module, return_address - 1) !=
	    module_function_spots(passage->module, passage->spot->address))
		return;
	follower_resume(&passage->note->follower, passage->module, return_address, &lines->steps);
	if (lines->source->inlined)
		vec_each(step, &lines->steps)
			mark_instance(passage, MARKER_INHERITS, step->inlined, NULL);
}

static void pass(const struct passage *passage)
{
	struct lines *lines = passage->lines;
	struct follower *follower = &passage->note->follower;

	follower_pass(follower, passage->spot, &lines->steps);
	vec_each(step, &lines->steps)
		if (step->kind == STEP_BEGINS)
			begin_inlined(passage, step->inlined);
		else if (lines->source->lines)
			arrive(passage, step);
	if (!lines->source->inlined)
		return;
	select_instance(passage, follower->current);
	if (passage->spot->calls_rest)
		add_marker(lines, (struct marker){ MARKER_SPLICES, 0 }, NULL);
}

static bool has_spots(struct listener *listener, const struct code_origin *origin)
{
	const struct lines *lines = listener->context;

	return (lines->source->internals || origin_shows_source(origin)) &&
	       dwarf_units_get(module_dwarf(origin->module), 0);
}

static const struct spot *find_spot(struct listener *listener, const struct code_origin *origin,
				    uint64_t address)
{
	const struct lines *lines = listener->context;

	if (!has_spots(listener, origin) ||
	    (!lines->source->lines &&
	     !module_function_spots(origin->module, address)->inlined.all.count))
		return NULL;
	return module_spot_at(origin->module, address);
}

static bool is_spot(struct listener *listener, const struct code_origin *origin, uint64_t address)
{
	return find_spot(listener, origin, address) != NULL;
}

static void hear_spot(struct listener *listener, const struct open_call *call,
		      const struct look *look)
{
	struct replay_view *view = listener_view(listener);
	const struct code_area *area = space_area_at(view->space, GUEST(look->event.pc));
	const struct spot *spot = area && area->origin ? find_spot(listener, area->origin,
								   look->event.pc - area->bias)
						       : NULL;

	if (!spot)
		return;

	struct passage passage = { listener->context, listener_note(listener, call),
				   area->origin->module, spot, NULL };
	struct peek peek = { .tracee = view->tracee };
	struct native_scope scope;

	if (look->regs && listener->stops) {
		scope = native_scope_innermost(view, &peek, look->regs, replay_view_fs_base(view));
		passage.scope = &scope;
	}
	if (passage.note->resumes_at)
		resume(&passage, passage.note->resumes_at - area->bias);
	passage.note->resumes_at = 0;
	pass(&passage);
	peek_deinit(&peek);
}

static void hear_open(struct listener *listener, const struct open_call *call)
{
	if (call->is_inherited && call->below)
		((struct line_note *)listener_note(listener, call->below))->resumes_at =
			open_call_return_address(call);
}

static void hear_close(struct listener *listener, const struct open_call *call)
{
	struct line_note *note = listener_note(listener, call);

	if (!note->follower.passes)
		return;
	follower_deinit(&note->follower);
	line_values_deinit(&note->values);
}

struct lines *lines_create(const struct tree_source *source, struct tree *tree)
{
	struct lines *lines = xmalloc(sizeof *lines);

	*lines = (struct lines){
		.listener = { .context = lines,
			      .note_size = sizeof(struct line_note),
			      .open = hear_open,
			      .close = hear_close,
			      .looks = LOOK_BIT(LOOK_SPOT),
			      .stops = source->values ? LOOK_BIT(LOOK_SPOT) : 0,
			      .has_spots = has_spots,
			      .is_spot = is_spot,
			      .spot = hear_spot },
		.source = source,
		.tree = tree,
		.texts = source->line_texts ? source_texts_open(source->trace) : NULL,
	};
	vec_push(&lines->markers.instances, (struct marked_instance){ 0 });
	return lines;
}

struct listener *lines_listener(struct lines *lines)
{
	return &lines->listener;
}

void lines_finish(struct lines *lines)
{
	if (!lines)
		return;
	if (lines->markers.by_function.count)
		markers_resolve(&lines->markers, lines->tree);
	source_texts_close(lines->texts);
	vec_free(&lines->markers.by_function);
	vec_free(&lines->markers.instances);
	map_deinit(&lines->instance_of);
	map_deinit(&lines->marker_of);
	map_deinit(&lines->file_numbers);
	map_deinit(&lines->line_of);
	map_deinit(&lines->python_line_of);
	vec_free(&lines->steps);
	free(lines);
}
