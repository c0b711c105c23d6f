/* The rules that turn calls, jumps and returns into frames. */
#include "replayer/build/frames.h"

#include <string.h>

/* Events hold the low half of the stack pointer, which is near an address that we know. */
static uint64_t widen(uint32_t low, uint64_t near)
{
	return near + (uint64_t)(int64_t)(int32_t)(low - (uint32_t)near);
}

static void close_passed(struct builder *builder, struct stack *stack, uint64_t sp)
{
	while (stack_top(stack)->slot < sp && !frame_is_fixed(stack_top(stack)))
		frame_close(builder, stack, END_UNWOUND);
}

/* A frame that no call made may return anywhere, and `ret N` pops more than its slot. */
static bool try_return(struct builder *builder, struct stack *stack, uint64_t target, uint64_t sp,
		       bool by_ret)
{
	for (size_t i = stack->frames.count - 1;; i--) {
		const struct frame *frame = &stack->frames.items[i];

		if (frame_is_fixed(frame) || frame->slot >= sp)
			return false;

		bool exact = frame->slot + ADDRESS_SIZE == sp;
		bool is_last = frame[-1].slot >= sp || frame_is_fixed(frame - 1);

		if (frame->after == target ? exact || is_last : exact && by_ret) {
			stack_close_to(builder, stack, i + 1, END_UNWOUND);
			frame_return(builder, stack);
			return true;
		}
	}
}

/* A function may push its return address again further down, to leave a frame for its caller. */
static bool try_sunken_return(struct builder *builder, struct stack *stack, uint64_t target)
{
	if (stack_top(stack)->after != target || frame_is_fixed(stack_top(stack)))
		return false;
	frame_return(builder, stack);
	return true;
}

static void enter_by_jump(struct traced_image *image, struct stack *stack, struct place *place)
{
	if (stack_top(stack)->tail_calls >= TAIL_CALLS_MAX && stack_top(stack)->flags & FRAME_TAIL)
		frame_close(image->builder, stack, END_RETURNED);

	struct frame *frame = frame_chain(stack, FRAME_TAIL);

	frame->tail_calls++;
	frame_identify(image, stack, frame, place);
}

/* A jump back into a function that led here by jumps shows that those were no calls after all. */
static void rejoin(struct builder *builder, struct stack *stack, uint64_t owner)
{
	for (size_t i = stack->frames.count - 1; stack->frames.items[i].flags & FRAME_TAIL; i--) {
		if (stack->frames.items[i - 1].owner == owner) {
			stack_close_to(builder, stack, i, END_RETURNED);
			return;
		}
	}
}

/* The loader's entry point ends by jumping to the program's. */
static void enter_from_root(struct traced_image *image, struct stack *stack, struct place *place,
			    uint64_t sp)
{
	if (places_share_module(image, stack_top(stack)->owner, place->target))
		return;
	frame_close(image->builder, stack, END_RETURNED);

	struct frame *root = frame_open(stack, sp + ROOT_HEADROOM, 0);

	root->flags |= FRAME_ROOT;
	frame_identify(image, stack, root, place);
}

/* The start of a function is reached with no call, and on a slot that no call has filled: a return
 * address was pushed by hand, or a fiber begins. */
static void enter_unannounced(struct traced_image *image, struct stack *stack, struct place *place,
			      uint64_t sp)
{
	bool is_fixed = frame_is_fixed(stack_top(stack));
	struct frame *frame = frame_open(stack, sp, 0);

	frame->flags |= is_fixed ? 0 : FRAME_TAIL;
	frame_identify(image, stack, frame, place);
}

void follow_jump(struct traced_image *image, struct place *place, uint64_t sp)
{
	struct stack *stack = image->thread->stack;

	close_passed(image->builder, stack, sp);
	if (stack_top(stack)->flags & FRAME_RESOLVER && stack_top(stack)->slot == sp) {
		frame_close(image->builder, stack, END_RETURNED);
		stack_top(stack)->flags |= FRAME_THROUGH_STUB;
	}

	struct frame *top = stack_top(stack);
	bool through_stub = top->flags & FRAME_THROUGH_STUB || top->owner == OWNER_UNDECIDED;

	if (place->role == CODE_STUB) {
		top->flags |= top->owner == OWNER_UNDECIDED ? 0 : FRAME_THROUGH_STUB;
		return;
	}
	top->flags &= (uint16_t)~FRAME_THROUGH_STUB;
	if (top->owner == place->owner)
		return;
	if (top->owner == OWNER_UNDECIDED && top->slot == sp)
		frame_identify(image, stack, top, place);
	else if (top->slot == sp && place_continues(image, place, top->owner))
		top->owner = place->owner;
	else if (top->flags & FRAME_ROOT && (place->is_start || place->role == CODE_UNKNOWN))
		enter_from_root(image, stack, place, sp);
	else if (top->slot == sp && !frame_is_fixed(top) &&
		 (place->is_start || place->role == CODE_UNKNOWN || through_stub))
		enter_by_jump(image, stack, place);
	else if (through_stub && !frame_is_fixed(top))
		frame_identify(image, stack, frame_chain(stack, FRAME_RESOLVER), place);
	else if (place->is_start)
		enter_unannounced(image, stack, place, sp);
	else
		rejoin(image->builder, stack, place->owner);
}

void follow_settle(struct traced_image *image, uint64_t sp, uint64_t pc)
{
	if (image->thread->switching) {
		const struct place place = place_at(image, pc);

		fibers_land(image, &place, sp, false);
	}
}

/* A function that has lifted its return address off the stack is still the one that calls. */
static void keep_lifted(struct traced_image *image, struct stack *stack, uint64_t after,
			uint64_t sp)
{
	struct frame *top = stack_top(stack), *first = top;

	if (top->slot >= sp || frame_is_fixed(top))
		return;
	while (first->flags & FRAME_CHAINED)
		first--;
	if (first[-1].slot <= sp || first[-1].owner == top->owner ||
	    place_at(image, after - 1).owner != top->owner || top->owner == OWNER_GENERATED)
		return;
	for (struct frame *frame = first; frame <= top; frame++)
		frame->slot = sp;
}

static void follow_call(struct traced_image *image, struct place *place, uint64_t slot)
{
	follow_settle(image, slot + ADDRESS_SIZE, place->after - 1);

	struct stack *stack = image->thread->stack;

	keep_lifted(image, stack, place->after, slot + ADDRESS_SIZE);
	close_passed(image->builder, stack, slot + ADDRESS_SIZE);

	struct frame *frame = frame_open(stack, slot, place->after);

	if (place->action == ACTION_CALL)
		frame_identify(image, stack, frame, place);
	if (place->has_returned)
		frame_return(image->builder, stack);
}

static bool try_unusual_return(struct traced_image *image, const struct place *place, uint64_t sp)
{
	return fibers_return(image, place, sp) ||
	       try_sunken_return(image->builder, image->thread->stack, place->target) ||
	       inherit_caller(image, place, sp);
}

static void follow_arrival(struct traced_image *image, struct place *place, uint64_t sp)
{
	bool by_ret = place->action == ACTION_RETURN;

	if (by_ret)
		place_complete_return(image, place);
	if (image->thread->switching) {
		if (fibers_land(image, place, sp, true))
			return;
	} else if (try_return(image->builder, image->thread->stack, place->target, sp, by_ret) ||
		   (by_ret && try_unusual_return(image, place, sp))) {
		return;
	}
	follow_jump(image, place, sp);
}

static bool is_plain_return(const struct frame *top, const struct place *place, uint64_t sp)
{
	return place->action == ACTION_RETURN && sp == top->slot + ADDRESS_SIZE &&
	       top->after == place->target;
}

static NOINLINE void follow_site(struct traced_image *image, struct call_event event)
{
	const struct traced_thread *thread = image->thread;
	struct place *place = place_of_site(image, event.site);
	uint64_t sp = widen(event.value, thread->switching ? thread->switched.sp
							   : stack_top(thread->stack)->slot);

	if (!thread->switching && image->builder->takes_shortcuts)
		shortcuts_learn(image, event.site, place);
	if (place->action == ACTION_CALL || place->action == ACTION_CALL_ONWARD)
		follow_call(image, place, sp);
	else if (!thread->switching && is_plain_return(stack_top(thread->stack), place, sp))
		frame_return(image->builder, thread->stack);
	else if (place->action == ACTION_JUMP || place->action == ACTION_RETURN)
		follow_arrival(image, place, sp);
}

static void follow_greenlet(struct traced_image *image, enum runtime_event kind,
			    const struct event_greenlet *event)
{
	struct stack *stack = image->thread->stack;

	/* What runs during the switch does so on a stack of its own, which a new greenlet keeps. */
	if (kind == EVENT_GREENLET_LEAVE) {
		stack->greenlet = xmemdup(event, sizeof *event);
		fibers_start(image, event->sp);
	} else if (!event->is_new) {
		fibers_resume_greenlet(image, event);
	}
}

static NOINLINE void follow_runtime(struct traced_image *image, enum runtime_event kind,
				    const void *payload, size_t size)
{
	struct traced_thread *thread = image->thread;
	union {
		struct event_position position;
		struct event_python_frame frame;
		struct event_python_nested nested;
	} event;

	if (size >= sizeof event)
		memcpy(&event, payload, sizeof event);
	else
		memcpy(memset(&event, 0, sizeof event), payload, size);
	if (kind == EVENT_SYSCALL)
		thread->switched = event.position;
	follow_settle(image, thread->switched.sp, thread->switched.pc);

	switch (kind) {
	case EVENT_PYTHON_FRAME:
		python_on_frame(image, &event.frame);
		break;
	case EVENT_PYTHON_ENTER:
		python_on_enter(image, &event.frame);
		break;
	case EVENT_PYTHON_CODE:
		python_on_code(image, payload, size);
		break;
	case EVENT_PYTHON_NESTED:
		python_on_nested(image, &event.nested);
		break;
	case EVENT_PYTHON_RAISED:
		python_on_raised(thread->stack);
		break;
	case EVENT_PYTHON_GAP:
		python_on_gap(image);
		break;
	case EVENT_PYTHON_SHARED:
		python_on_shared(image, payload, size);
		break;
	case EVENT_UFUNC:
		python_on_ufunc(image, payload, size);
		break;
	case EVENT_GREENLET_LEAVE:
	case EVENT_GREENLET_ARRIVE:
		if (size == sizeof(struct event_greenlet))
			follow_greenlet(image, kind, payload);
		break;
	default:
		break;
	}
}

static inline void follow_event(struct traced_image *image, const struct call_event *event,
				struct call_event head)
{
	struct traced_thread *thread = image->thread;

	if (head.site == EVENT_STACK_SWITCH && head.value == sizeof thread->switched) {
		thread->switching = true;
		memcpy(&thread->switched, event + 1, sizeof thread->switched);
	} else if (head.site >= FIRST_SITE) {
		if (head.site < image->builder->site_limit)
			follow_site(image, head);
	} else if (head.site != EVENT_SYSCALL || thread->switching) {
		follow_runtime(image, (enum runtime_event)head.site, event + 1, head.value);
	}
}

size_t follow_events(struct traced_image *image, const struct call_event *events, size_t count)
{
	const struct call_event *event = events, *end = events + count;
	const bool has_stack = image->thread && image->thread->stack;

	places_prepare(image);
	while (event < end) {
		if (event->site >= FIRST_SITE && has_stack && !image->thread->switching &&
		    image->builder->takes_shortcuts &&
		    (event = shortcuts_follow(image, event, end)) == end)
			break;

		const struct call_event now = *event;
		const size_t length = call_event_length(now);

		if (call_event_is_for_feeder(now))
			break;
		if (length > (size_t)(end - event))
			return count;
		if (has_stack)
			follow_event(image, event, now);
		event += length;
	}
	return (size_t)(event - events);
}
