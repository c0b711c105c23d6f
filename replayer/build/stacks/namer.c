/* Names the frames of a stack that was read, by giving it to a builder of its own. */
#include "replayer/build/frames.h"
#include "replayer/build/stacks/private.h"

#include <json-c/json.h>

struct stack_namer {
	const struct stack_request *request;
	struct tree tree;
	struct traced_thread thread;
	struct traced_image image;
	struct stack_reader *reader;
	struct map lines; /* by pc, since recursion and threads repeat them */
	struct map texts; /* likewise */
};

struct stack_namer *stack_namer_create(const struct stack_request *request,
				       struct replay_view *view, struct stack_reader *reader)
{
	struct stack_namer *namer = xmalloc(sizeof *namer);

	*namer = (struct stack_namer){ .request = request,
				       .tree.functions = request->functions,
				       .reader = reader };
	namer->image = (struct traced_image){ .builder = builder_create(&namer->tree, 0),
					      .view = view,
					      .space = view->space,
					      .thread = &namer->thread };
	return namer;
}

void stack_namer_destroy(struct stack_namer *namer)
{
	for (size_t i = 0; i < namer->lines.capacity; i++)
		free((void *)(uintptr_t)namer->lines.slots[i].value);
	for (size_t i = 0; i < namer->texts.capacity; i++)
		json_object_put((void *)(uintptr_t)namer->texts.slots[i].value);
	map_deinit(&namer->texts);
	map_deinit(&namer->lines);
	python_names_deinit(&namer->image);
	map_deinit(&namer->image.jit_functions);
	builder_destroy(namer->image.builder);
	free(namer);
}

/* NULL if it has none. */
static const char *native_line(struct stack_namer *namer, uint64_t pc)
{
	char *line = map_get_pointer(&namer->lines, pc);

	if (!line) {
		const struct code_area *area = space_area_at(namer->image.space, GUEST(pc));

		if (area && area->origin)
			line = module_line_at(area->origin->module, pc - area->bias);
		line = line ? line : xstrdup("");
		map_set_pointer(&namer->lines, pc, line);
	}
	return *line ? line : NULL;
}

static char *python_line(const struct python_process *python,
			 const struct python_stack_frame *frame, uint32_t known)
{
	AUTO_FREE char *file =
		python_process_text(python, python_code_file(&python->reader, frame->code));

	return xasprintf("%s:%d", file,
			 known ? (int)known : python_frame_line(&python->reader, frame->address));
}

static void add_text(struct json_object *texts, const char *text)
{
	json_object_array_add(texts, text ? json_object_new_string(text) : NULL);
}

static struct json_object *python_texts(struct stack_namer *namer, const char *line)
{
	if (!source_is_own(line, NULL))
		return NULL;

	struct json_object *texts = json_object_new_array_ext(1);

	add_text(texts, source_text_of_python(namer->request->texts, line));
	return texts;
}

static const char *native_text(struct stack_namer *namer, const char *line, uint64_t pc)
{
	const struct code_area *area = space_area_at(namer->image.space, GUEST(pc));

	if (!line || !area || !area->origin || !source_is_own(line, area->origin->module))
		return NULL;
	return source_text_of_native(namer->request->texts, line, area->origin->module,
				     pc - area->bias);
}

static struct json_object *native_texts(struct stack_namer *namer, uint64_t pc,
					struct json_object *keys)
{
	struct json_object *texts = map_get_pointer(&namer->texts, pc);
	struct json_object *inlined = json_object_object_get(keys, "inlined");

	if (texts)
		return json_object_get(texts);
	texts = json_object_new_array_ext(1);
	map_set_pointer(&namer->texts, pc, texts);
	add_text(texts, native_text(namer, native_line(namer, pc), pc));
	for (size_t i = 0; inlined && i < json_object_array_length(inlined); i++) {
		struct json_object *line =
			json_object_object_get(json_object_array_get_idx(inlined, i), "called_at");

		add_text(texts, native_text(namer, json_object_get_string(line), pc));
	}
	return json_object_get(texts);
}

static struct named_frame name_frame(struct stack_namer *namer, const struct shown_frame *shown,
				     struct frame_source source, uint32_t known_line)
{
	struct function function = *functions_get(namer->tree.functions, shown->function);
	AUTO_FREE char *line =
		shown->python ? python_line(&namer->reader->python, shown->python, known_line)
			      : NULL;

	function.src = shown->native ? native_line(namer, shown->native->pc) : line;
	source.native = shown->native;
	source.python = shown->python;

	struct named_frame frame = { builder_intern(namer->image.builder, &function),
				     .keys = frame_keys(&source) };

	if (namer->request->texts && shown->native)
		frame.texts = native_texts(namer, shown->native->pc, frame.keys);
	if (namer->request->texts && shown->python)
		frame.texts = python_texts(namer, line);
	return frame;
}

static void list_frames(struct stack_namer *namer, const struct thread_stack *stack, bool internals,
			shown_frames *shown)
{
	shown->count = 0;
	namer->image.builder->internals = internals;
	inherit_stack(&namer->image, namer->reader, stack, shown);
	fibers_finish(&namer->image, namer->thread.stack);
}

static bool is_of_moment(const struct stack_namer *namer, const char *thread)
{
	struct replay_view *view = namer->image.view;

	return thread && replay_view_image(view) == namer->request->moment.image &&
	       strcmp(thread, replay_view_thread(view)) == 0;
}

named_frames stack_namer_describe(struct stack_namer *namer, const struct thread_stack *stack,
				  const char *thread, const struct guest_regs *regs,
				  uint64_t fs_base)
{
	const struct frame_source source = {
		namer->request,	 namer->reader,		  regs,
		fs_base,	 .stack = &stack->native, .view = namer->image.view,
		.thread = thread
	};
	const bool internals = namer->request->internals;
	shown_frames shown = { 0 };
	named_frames frames = { 0 };
	uint32_t line = is_of_moment(namer, thread) ? namer->request->python_line : 0;

	list_frames(namer, stack, internals, &shown);
	if (!internals && shown.count == (stack->native.trust == STACK_SHORT))
		list_frames(namer, stack, true, &shown);
	for (size_t i = shown.count; i--;) {
		vec_push(&frames, name_frame(namer, &shown.items[i], source, line));
		line = shown.items[i].python ? 0 : line;
	}
	vec_free(&shown);
	return frames;
}

named_frames stack_namer_describe_python(struct stack_namer *namer,
					 const struct python_stack *stack)
{
	const struct frame_source source = { namer->request, .reader = namer->reader };
	named_frames frames = { 0 };

	vec_each(frame, &stack->frames) {
		if (!map_get(&namer->image.python_code, frame->code))
			python_recall_code(&namer->image, &namer->reader->python, frame->code);

		const struct shown_frame shown = { (function_id)map_get(&namer->image.python_code,
									frame->code),
						   .python = frame };

		vec_push(&frames, name_frame(namer, &shown, source, 0));
	}
	return frames;
}

void named_frames_free(named_frames *frames)
{
	vec_each(frame, frames) {
		json_object_put(frame->keys);
		json_object_put(frame->texts);
	}
	vec_free(frames);
}
