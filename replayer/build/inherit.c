/* Gives a thread the frames that it would have if the builder had followed it from its start. */
#include "replayer/build/frames.h"

enum {
	OPCODE_CALL = 0xe8,
	OPCODE_JUMP = 0xe9,
	BRANCH_LENGTH = 5, /* of either */
};

struct reading {
	struct traced_image *image;
	struct stack_reader *reader;
	const struct thread_stack *stack;
	shown_frames *shown; /* or NULL */
};

/* Lists the top frame, unless folding hides it. Returns whether it did. */
static bool list_top(struct reading *reading, struct shown_frame shown)
{
	const struct frame *top = stack_top(reading->image->thread->stack);

	if (!reading->shown || !(top->flags & FRAME_SHOWN))
		return false;
	shown.function = top->function;
	vec_push(reading->shown, shown);
	return true;
}

/* `native` is NULL if the function has left the stack. The rest of a split function is not listed,
 * but it is the one that says how far the call has come. */
static void identify(struct reading *reading, struct frame *frame, struct place *place,
		     const struct native_frame *native)
{
	frame->flags |= FRAME_INHERITED;
	frame_identify(reading->image, reading->image->thread->stack, frame, place);
	if (!list_top(reading, (struct shown_frame){ .native = native }) && native &&
	    place->is_no_call && reading->shown && reading->shown->count &&
	    frame[-1].flags & FRAME_SHOWN)
		vec_last(reading->shown)->native = native;
}

/* The target of the branch with this opcode that ends at `after`, or 0 if there is none. */
static uint64_t target_before(struct reading *reading, uint64_t after, uint8_t opcode)
{
	struct peek *peek = &reading->reader->peek;

	if (!after || peek_number(peek, after - BRANCH_LENGTH, 1) != opcode)
		return 0;

	const int32_t distance =
		(int32_t)peek_number(peek, after - sizeof distance, sizeof distance);

	return after + (uint64_t)(int64_t)distance;
}

/* Whether the function that starts at `from` has a direct jump to `to`. */
static bool jumps_to(struct reading *reading, uint64_t from, uint64_t to)
{
	const struct code_area *area = space_area_at(reading->image->space, GUEST(from));
	const uint64_t end =
		module_code_at(area->origin->module, from - area->bias).end + area->bias;

	for (uint64_t after = from + BRANCH_LENGTH; after <= MIN(end, area->end); after++)
		if (target_before(reading, after, OPCODE_JUMP) == to)
			return true;
	return false;
}

/* A function that has left by a jump is on no stack, but a direct call still names it. */
static bool find_called(struct reading *reading, uint64_t after, struct place *called)
{
	*called = place_at(reading->image, target_before(reading, after, OPCODE_CALL));
	called->is_no_call = place_continues_by_call(reading->image, called, after);
	python_reach_directly(reading->image, called, after);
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
	if (!find_called(reading, native->after, &called) ||
	    place_continues(reading->image, &place, called.owner))
		called = place;
	if (called.owner == place.owner) {
		place.is_no_call = called.is_no_call;
		place.builtin = called.builtin;
	} else {
		if (place.builtin && jumps_to(reading, called.owner, place.owner))
			python_reach_directly(reading->image, &place, 0);
		identify(reading, frame, &called, place.role == CODE_FRAGMENT ? native : NULL);
		if (place.role == CODE_FRAGMENT)
			return;
		frame = frame_chain(stack, FRAME_TAIL);
		frame->tail_calls++;
	}
	identify(reading, frame, &place, native);
}

/* The kernel's frame does not always say which signal it was. */
static void open_signal(struct reading *reading, const struct native_frame *native)
{
	static const struct function signal = { "<signal>", NULL, NULL, KIND_SIGNAL, NULL };
	struct builder *builder = reading->image->builder;
	struct stack *stack = reading->image->thread->stack;
	struct frame *frame = frame_open(stack, native->slot, 0);
	const struct native_frame *interrupted =
		MIN(native + 1, vec_last(&reading->stack->native.frames));

	frame->flags = FRAME_SIGNAL | FRAME_INHERITED;
	frame->owner = OWNER_NOBODY;
	frame->interrupted.sp = interrupted->sp;
	frame->interrupted.pc = interrupted->pc;
	frame_show(builder, stack, frame, builder_intern(builder, &signal));
	list_top(reading, (struct shown_frame){ 0 });
}

static void open_python(struct reading *reading, const struct python_stack_frame *frame)
{
	const struct python_process *process = &reading->reader->python;

	if (frame->code)
		python_recall_code(reading->image, process, frame->code);
	python_inherit_frame(reading->image, frame->address, frame->code);
	list_top(reading, (struct shown_frame){ .python = frame });
}

static void open_unknown_callers(struct reading *reading, uint64_t sp)
{
	static const struct function unknown = { "<unknown callers>", NULL, NULL, KIND_GAP, NULL };
	struct builder *builder = reading->image->builder;
	struct stack *stack = reading->image->thread->stack;
	struct frame *frame = frame_open(stack, sp + ROOT_HEADROOM, 0);

	frame->flags = FRAME_ROOT | FRAME_INHERITED;
	frame->owner = OWNER_NOBODY;
	frame_show(builder, stack, frame, builder_intern(builder, &unknown));
	list_top(reading, (struct shown_frame){ 0 });
}

static void open_all(struct reading *reading)
{
	struct traced_thread *thread = reading->image->thread;
	const struct native_stack *native = &reading->stack->native;
	const struct python_stack *python = &reading->stack->python;
	size_t left = python->frames.count;

	thread->stack = stack_create(vec_last(&native->frames)->sp, 0);
	thread->stack->entry = thread->entry;
	thread->stack->trust = native->trust;
	if (native->trust == STACK_SHORT)
		open_unknown_callers(reading, vec_last(&native->frames)->sp);
	if (reading->reader->python.interpreter)
		python_recall_scopes(reading->image, &reading->reader->python,
				     native->frames.items->sp);
	for (size_t i = native->frames.count; i--;) {
		const struct native_frame *frame = &native->frames.items[i];

		(frame->is_signal ? open_signal : open_native)(reading, frame);
		while (left && python->frames.items[left - 1].native == i)
			open_python(reading, &python->frames.items[--left]);
	}
}

void inherit_stack(struct traced_image *image, struct stack_reader *reader,
		   const struct thread_stack *stack, shown_frames *shown)
{
	open_all(&(struct reading){ image, reader, stack, shown });
}

/* What the runtime would know if it had followed the thread into each interpreter. */
static struct python_thread follower_of(const struct python_stack *python)
{
	struct python_thread thread = { .frame_negated = -python->current };

	for (size_t i = python->entries.count; i--;) {
		if (thread.nesting < PYTHON_NESTING_MAX) {
			thread.outer[thread.nesting].sp = python->entries.items[i].slot;
			thread.outer[thread.nesting++].state = thread.state;
		}
		thread.state = python->entries.items[i].state;
	}
	return thread;
}

void inherit_thread(struct traced_image *image, const struct record_registers *record)
{
	const uint64_t *gpr = record->regs.gpr;

	image->thread->syscall.record =
		(struct record_syscall){ .point.pc = record->regs.pc,
					 .number = (uint32_t)gpr[GPR_RAX],
					 .args = { gpr[GPR_RDI], gpr[GPR_RSI], gpr[GPR_RDX],
						   gpr[GPR_R10], gpr[GPR_R8], gpr[GPR_R9] } };
	if (!image->restoring)
		image->restoring = stack_reader_open(image->view);

	struct stack_reader *reader = image->restoring;
	struct thread_stack stack = stack_read(reader, &record->regs, record->fs_base, NULL);

	inherit_stack(image, reader, &stack, NULL);
	if (stack.python.entries.count)
		image->space->control->replay.python.thread = follower_of(&stack.python);
	thread_stack_deinit(&stack);
}

void inherit_finish(struct traced_image *image)
{
	stack_reader_close(image->restoring);
	image->restoring = NULL;
}

bool inherit_caller(struct traced_image *image, const struct place *place, uint64_t sp)
{
	enum {
		OUTERMOST = 2 /* above the bottom and the unknown callers */
	};
	struct stack *stack = image->thread->stack;
	const struct frame *frames = stack->frames.items;
	size_t count = stack->frames.count;

	while (!frame_is_fixed(&frames[count - 1]) && frames[count - 1].slot < sp)
		count--;
	if (count != OUTERMOST + 1 || !(frames[OUTERMOST].flags & FRAME_ROOT) ||
	    sp + ROOT_HEADROOM <= frames[OUTERMOST].slot)
		return false;
	stack_close_to(image->builder, stack, OUTERMOST, END_RETURNED);

	struct place caller = place_at(image, place->target - 1);
	struct frame *frame = frame_open(stack, sp + ROOT_HEADROOM, 0);

	if (caller.role == CODE_FUNCTION || caller.role == CODE_FRAGMENT)
		caller = place_at(image, caller.owner);
	frame->flags |= FRAME_ROOT | FRAME_INHERITED;
	frame_identify(image, stack, frame, &caller);
	return true;
}

static void poll_thread(void *context, const char *name, const struct guest_regs *regs,
			uint64_t fs_base)
{
	struct traced_image *image = context;
	const struct code_area *area = space_area_at(image->space, GUEST(regs->pc));
	const struct python_interpreter *python =
		area && area->origin ? area->origin->facts->python : NULL;

	if (!python || python->layout->method != PYTHON_BY_POLLING ||
	    !python_is_evaluating(python, regs->pc - area->bias))
		return;
	image->thread = image_thread_named(image, name);
	if (!image->thread || !image->thread->stack)
		return;

	struct stack_reader *reader = stack_reader_open(image->view);
	struct thread_stack stack = stack_read(reader, regs, fs_base, NULL);
	const struct python_stack_frame *top = stack.python.frames.items;

	if (stack.python.frames.count > 1 && top->code) {
		python_recall_code(image, &reader->python, top->code);
		python_on_frame(image, &(struct event_python_frame){ top->address, top[1].address,
								     top->code, 0 });
	}
	thread_stack_deinit(&stack);
	stack_reader_close(reader);
}

void inherit_hand_over(struct traced_image *image)
{
	replay_view_threads(image->view, poll_thread, image);
}
