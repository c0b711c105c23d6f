/* Gives a thread the frames that it would have if the builder had followed it from its start. */
#include "replayer/build/frames.h"
#include "replayer/state/python_stack.h"

#include <string.h>

enum {
	OPCODE_CALL = 0xe8,
	CALL_LENGTH = 5,
};

struct reading {
	struct traced_image *image;
	struct peek peek;
	native_stack native;
	struct python_process process;
	struct python_stack python;
	function_list *described; /* or NULL */
};

static void reading_init(struct reading *reading, struct traced_image *image,
			 const struct guest_regs *regs, uint64_t fs_base)
{
	*reading = (struct reading){ .image = image, .peek.tracee = image->view->tracee };
	reading->native = native_unwind(&reading->peek, image->space, regs);
	if (python_process_find(&reading->process, &reading->peek, image->space))
		reading->python =
			python_stack_read(&reading->process, &reading->native, regs, fs_base);
}

static void reading_deinit(struct reading *reading)
{
	vec_free(&reading->native);
	vec_free(&reading->python.frames);
	peek_deinit(&reading->peek);
}

static const struct function *top_function(const struct reading *reading)
{
	const struct frame *top = stack_top(reading->image->thread->stack);

	return reading->described && top->flags & FRAME_SHOWN
		       ? functions_get(reading->image->builder->tree->functions, top->function)
		       : NULL;
}

static void describe(struct reading *reading, struct function function, const char *line)
{
	function.src = line;
	vec_push(reading->described, builder_intern(reading->image->builder, &function));
}

/* `pc` is 0 if it is not known. */
static void identify(struct reading *reading, struct frame *frame, struct place *place, uint64_t pc)
{
	frame->flags |= FRAME_INHERITED;
	frame_identify(reading->image, reading->image->thread->stack, frame, place);
	if (!top_function(reading))
		return;

	const struct code_area *area = space_area_at(reading->image->space, GUEST(pc));
	AUTO_FREE char *line =
		area && area->origin ? module_line_at(area->origin->module, pc - area->bias) : NULL;

	describe(reading, *top_function(reading), line);
}

/* A function that has left by a jump is on no stack, but a direct call still names it. */
static bool find_called(struct reading *reading, uint64_t after, struct place *called)
{
	if (!after || peek_number(&reading->peek, after - CALL_LENGTH, 1) != OPCODE_CALL)
		return false;

	const int32_t distance =
		(int32_t)peek_number(&reading->peek, after - sizeof distance, sizeof distance);

	*called = place_at(reading->image, after + (uint64_t)(int64_t)distance);
	return called->is_start;
}

static void open_native(struct reading *reading, const struct native_frame *native)
{
	struct stack *stack = reading->image->thread->stack;
	struct place place = place_at(reading->image, native->pc), called;
	struct frame *frame = frame_open(
		stack, native->slot ? native->slot : native->sp + ROOT_HEADROOM, native->after);

	frame->flags |= native->slot ? FRAME_INHERITED : FRAME_INHERITED | FRAME_ROOT;
	if (place.role == CODE_STUB && native->slot)
		return;
	if (place.role == CODE_FUNCTION || place.role == CODE_FRAGMENT)
		place = place_at(reading->image, place.owner);
	if (find_called(reading, native->after, &called) && called.owner != place.owner) {
		identify(reading, frame, &called, place.role == CODE_FRAGMENT ? native->pc : 0);
		if (place.role == CODE_FRAGMENT)
			return;
		frame = frame_chain(stack, FRAME_TAIL);
		frame->tail_calls++;
	}
	identify(reading, frame, &place, native->pc);
}

/* The kernel's frame does not always say which signal it was. */
static void open_signal(struct reading *reading, const struct native_frame *native)
{
	static const struct function signal = { "<signal>", NULL, NULL, KIND_SIGNAL };
	struct builder *builder = reading->image->builder;
	struct stack *stack = reading->image->thread->stack;
	struct frame *frame = frame_open(stack, native->slot, 0);
	const struct native_frame *interrupted = MIN(native + 1, vec_last(&reading->native));

	frame->flags = FRAME_SIGNAL | FRAME_INHERITED;
	frame->owner = OWNER_NOBODY;
	frame->interrupted.sp = interrupted->sp;
	frame->interrupted.pc = interrupted->pc;
	frame_show(builder, stack, frame, builder_intern(builder, &signal));
	if (reading->described)
		describe(reading, signal, NULL);
}

static void open_python(struct reading *reading, const struct python_stack_frame *frame)
{
	const struct python_process *process = &reading->process;

	if (frame->code)
		python_recall_code(reading->image, process, frame->code);
	python_inherit_frame(reading->image, frame->address, frame->code);
	if (!process->interpreter || !top_function(reading))
		return;

	AUTO_FREE char *file =
		python_process_text(process, python_code_file(&process->reader, frame->code));
	AUTO_FREE char *line =
		xasprintf("%s:%d", file, python_frame_line(&process->reader, frame->address));

	describe(reading, *top_function(reading), line);
}

static void open_all(struct reading *reading)
{
	struct traced_thread *thread = reading->image->thread;
	size_t left = reading->python.frames.count;

	thread->stack = stack_create(vec_last(&reading->native)->sp, 0);
	thread->stack->entry = thread->entry;
	if (reading->process.interpreter)
		python_recall_scopes(reading->image, &reading->process, reading->native.items->sp);
	for (size_t i = reading->native.count; i--;) {
		(reading->native.items[i].is_signal ? open_signal : open_native)(
			reading, &reading->native.items[i]);
		while (left && reading->python.frames.items[left - 1].native == i)
			open_python(reading, &reading->python.frames.items[--left]);
	}
}

void inherit_thread(struct traced_image *image, const struct record_registers *record)
{
	const uint64_t *gpr = record->regs.gpr;
	struct reading reading;

	image->thread->syscall.record =
		(struct record_syscall){ .point.pc = record->regs.pc,
					 .number = (uint32_t)gpr[GPR_RAX],
					 .args = { gpr[GPR_RDI], gpr[GPR_RSI], gpr[GPR_RDX],
						   gpr[GPR_R10], gpr[GPR_R8], gpr[GPR_R9] } };
	reading_init(&reading, image, &record->regs, record->fs_base);
	open_all(&reading);
	if (reading.python.state && reading.process.reader.layout->method != PYTHON_BY_ENTRY)
		image->space->control->replay.python.thread =
			(struct python_thread){ .state = reading.python.state,
						.frame_negated = -reading.python.current,
						.nesting = 1,
						.outer[0].sp = reading.python.outermost_slot };
	reading_deinit(&reading);
}

static struct traced_thread *thread_named(const struct traced_image *image, const char *name)
{
	for (size_t i = 0; i < image->threads.capacity; i++) {
		struct traced_thread *thread = (void *)(uintptr_t)image->threads.slots[i].value;

		if (thread &&
		    !strcmp(image->builder->tree->threads.items[thread->entry - 1].id, name))
			return thread;
	}
	return NULL;
}

static void poll_thread(void *context, const char *name, const struct guest_regs *regs,
			uint64_t fs_base)
{
	struct traced_image *image = context;
	const struct code_area *area = space_area_at(image->space, GUEST(regs->pc));
	const struct python_interpreter *python =
		area && area->origin ? area->origin->facts->python : NULL;
	struct reading reading;

	if (!python || python->layout->method != PYTHON_BY_POLLING ||
	    !python_is_evaluating(python, regs->pc - area->bias))
		return;
	image->thread = thread_named(image, name);
	if (!image->thread || !image->thread->stack)
		return;
	reading_init(&reading, image, regs, fs_base);

	const struct python_stack_frame *top = reading.python.frames.items;

	if (reading.python.frames.count > 1 && top->code) {
		python_recall_code(image, &reading.process, top->code);
		python_on_frame(image, &(struct event_python_frame){ top->address, top[1].address,
								     top->code, 0 });
	}
	reading_deinit(&reading);
}

void inherit_hand_over(struct traced_image *image)
{
	replay_view_threads(image->view, poll_thread, image);
}

function_list inherit_describe(struct tree *tree, bool internals, struct replay_view *view,
			       const struct guest_regs *regs, uint64_t fs_base)
{
	struct traced_thread thread = { 0 };
	struct traced_image image = { .builder =
					      builder_create(tree, internals ? BUILD_INTERNALS : 0),
				      .view = view,
				      .space = view->space,
				      .thread = &thread };
	function_list outward = { 0 }, inward = { 0 };
	struct reading reading;

	reading_init(&reading, &image, regs, fs_base);
	reading.described = &inward;
	open_all(&reading);
	reading_deinit(&reading);
	for (size_t i = inward.count; i--;)
		vec_push(&outward, inward.items[i]);
	vec_free(&inward);
	fibers_finish(&image, thread.stack);
	python_names_deinit(&image);
	map_deinit(&image.jit_functions);
	builder_destroy(image.builder);
	return outward;
}
