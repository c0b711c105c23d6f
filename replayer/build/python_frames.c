/* Python frames. They lie on top of the native frame that evaluates them, and end with it. The
 * lowest of each evaluation is hidden, and stands for the frame that was current before. */
#include "replayer/build/frames.h"

#include <string.h>

enum {
	LIFTED_MAX = 64 /* native frames between an evaluation and a change of its frame */
};

/* What has to happen to a stack. */
struct change {
	size_t evaluating; /* how many frames there are up to the topmost Python frame */
	size_t staying;
	bool adds_previous, adds_frame;
};

static void open_frame(struct traced_image *image, struct stack *stack, uint64_t address,
		       uint64_t code, unsigned flags)
{
	function_id function = code ? (function_id)map_get(&image->python_code, code) : 0;
	struct frame *frame = frame_chain(stack, flags | FRAME_PYTHON);

	frame->owner = frame[-1].owner;
	frame->python_frame = address;
	if (!function)
		return;
	frame->flags &= (uint16_t)~FRAME_IN_BUILTIN;
	frame_show(image->builder, stack, frame, function);
}

void python_on_enter(struct traced_image *image, const struct event_python_frame *event)
{
	if (!frame_is_fixed(stack_top(image->thread->stack)))
		open_frame(image, image->thread->stack, event->frame, event->code, 0);
}

void python_inherit_frame(struct traced_image *image, uint64_t address, uint64_t code)
{
	open_frame(image, image->thread->stack, address, code, FRAME_INHERITED);
}

/* How many frames there are up to the one at that address in this evaluation, or 0. */
static size_t find_frame(const struct stack *stack, size_t count, uint64_t address)
{
	for (; stack->frames.items[count - 1].flags & FRAME_PYTHON; count--)
		if (stack->frames.items[count - 1].python_frame == address)
			return count;
	return 0;
}

/* Returns false if nothing has to. */
static bool plan(const struct stack *stack, const struct event_python_frame *event,
		 struct change *change)
{
	size_t count = stack->frames.count;

	while (!(stack->frames.items[count - 1].flags & FRAME_PYTHON))
		if (frame_is_fixed(&stack->frames.items[--count]) ||
		    stack->frames.count - count > LIFTED_MAX)
			return false;

	bool is_callee =
		event->frame && stack->frames.items[count - 1].python_frame == event->previous;
	size_t known = is_callee ? 0 : find_frame(stack, count, event->frame);
	size_t caller = known || !event->frame ? 0 : find_frame(stack, count, event->previous);
	bool is_new = !known && event->code;

	*change = (struct change){ count,
				   known    ? known
				   : caller ? caller
					    : count,
				   is_new && !caller, is_new };
	return is_new || change->staying < count;
}

/* A native call that goes on under another Python frame than it began under is context there. */
static void put_back(struct builder *builder, struct stack *stack, const struct frame *lifted)
{
	struct frame *frame = frame_open(stack, 0, 0);
	uint32_t base = frame->base;

	*frame = *lifted;
	frame->base = base;
	if (!(frame->flags & FRAME_SHOWN))
		return;
	frame->flags |= FRAME_INHERITED;
	frame_show(builder, stack, frame, frame->function);
}

/* The JIT's code and tail-called handlers change the frame from native calls of their own. */
void python_on_frame(struct traced_image *image, const struct event_python_frame *event)
{
	struct stack *stack = image->thread->stack;
	struct frame lifted[LIFTED_MAX];
	struct change change;

	if (!plan(stack, event, &change))
		return;

	size_t count = stack->frames.count - change.evaluating;

	for (size_t i = 0; i < count; i++)
		lifted[i] = stack->frames.items[change.evaluating + i];
	stack_close_to(image->builder, stack, change.evaluating, END_RETURNED);
	stack_close_to(image->builder, stack, change.staying,
		       event->raising ? END_UNWOUND : END_RETURNED);
	if (change.adds_previous)
		open_frame(image, stack, event->previous, 0, 0);
	if (change.adds_frame)
		open_frame(image, stack, event->frame, event->code, 0);
	for (size_t i = 0; i < count; i++)
		put_back(image->builder, stack, &lifted[i]);
}

void python_on_raised(struct stack *stack)
{
	for (struct frame *frame = stack_top(stack); frame->flags & FRAME_PYTHON; frame--)
		frame->flags |= FRAME_RAISED;
}

void python_on_gap(struct traced_image *image)
{
	const struct function gap = { "<unseen Python calls>", NULL, NULL, KIND_GAP, NULL };

	stack_add_leaf(image->builder, image->thread->stack,
		       &(struct leaf){ .call.function = builder_intern(image->builder, &gap) });
}

/* All ufuncs share one C function, which is the top frame. */
void python_on_ufunc(struct traced_image *image, const char *name, size_t length)
{
	struct stack *stack = image->thread->stack;

	if (frame_is_fixed(stack_top(stack)))
		return;

	AUTO_FREE char *whole = xasprintf("numpy.%.*s", (int)length, name);
	const struct frame *top = stack_top(stack);
	const char *in = top->flags & FRAME_SHOWN
				 ? functions_get(image->builder->tree->functions, top->function)->in
				 : NULL;
	function_id function = builder_intern(
		image->builder, &(struct function){ whole, in, NULL, KIND_BUILTIN, NULL });
	struct frame *frame = frame_chain(stack, 0);

	frame->owner = frame[-1].owner;
	frame_show(image->builder, stack, frame, function);
}

static const char *name_by_type(struct python_builtins *builtins, uint64_t address,
				const char *types, const char *end)
{
	const char *name = NULL;

	for (const char *zero; !name && (zero = memchr(types, 0, (size_t)(end - types)));
	     types = zero + 1)
		name = python_builtin_of(builtins, address, types);
	return name;
}

/* The top frame has just been shown with all the names of its function. */
void python_on_shared(struct traced_image *image, const void *payload, size_t size)
{
	struct builder *builder = image->builder;
	struct frame *top = stack_top(image->thread->stack);
	struct event_python_shared event;

	if (size < sizeof event || !(top->flags & FRAME_SHOWN))
		return;
	memcpy(&event, payload, sizeof event);

	const struct code_area *area = space_area_at(image->space, GUEST(event.pc));
	struct function function = *functions_get(builder->tree->functions, top->function);

	if (top->owner != event.pc || function.kind != KIND_BUILTIN || !area || !area->origin ||
	    !area->origin->facts->builtins)
		return;
	function.name =
		name_by_type(area->origin->facts->builtins, event.pc - area->bias,
			     (const char *)payload + sizeof event, (const char *)payload + size);
	if (!function.name)
		return;

	const uint32_t base = top->base;

	builder->counts.items[top->function] -= !(top->flags & FRAME_INHERITED);
	frame_show(builder, image->thread->stack, top, builder_intern(builder, &function));
	top->base = base;
}
