/* The builder's open calls as native frames, for threads that cannot be unwound. */
#include "replayer/build/frames.h"
#include "replayer/build/stacks/private.h"

struct reading {
	const struct traced_image *image;
	struct native_frame next; /* its pc and sp are known */
	bool is_caller;
	struct native_stack *seen;
};

/* The builder closes a frame only at the event after its end. But a function may also lift its
 * return address off the stack, as vfork does, or return to one that was overwritten. */
static bool has_ended(const struct reading *reading, const struct frame *frame, uint64_t owner)
{
	if (reading->is_caller || frame->slot >= reading->next.sp)
		return false;

	const uint64_t running = place_at(reading->image, reading->next.pc).owner;

	return reading->next.pc == frame->after || (running != owner && running != OWNER_GENERATED);
}

static void add_signal(struct reading *reading, const struct frame *frame)
{
	vec_push(&reading->seen->frames, (struct native_frame){ .pc = reading->next.pc,
								.sp = frame->slot,
								.slot = frame->slot,
								.is_signal = true });
	reading->next =
		(struct native_frame){ .pc = frame->interrupted.pc, .sp = frame->interrupted.sp };
	reading->is_caller = false;
}

static void add_call(struct reading *reading, const struct frame *frame)
{
	struct native_frame *next = &reading->next;

	next->slot = frame->slot;
	next->after = frame->after;
	if (!next->after)
		tracee_read(reading->image->view->tracee, GUEST(frame->slot), &next->after,
			    sizeof next->after);
	vec_push(&reading->seen->frames, *next);
	*next = (struct native_frame){ .pc = next->after - 1, .sp = next->slot + ADDRESS_SIZE };
	reading->is_caller = true;
}

/* Adds the frames that something called. A fiber's first function has no caller. */
static void add_stack(struct reading *reading, const struct stack *stack)
{
	const struct frame *first = stack->frames.items + 1 + (stack->trust == STACK_SURE);

	for (const struct frame *frame = stack_top(stack); frame >= first; frame--) {
		const uint64_t owner = frame->owner;

		while (frame->flags & FRAME_CHAINED)
			frame--;
		if (frame < first || frame->flags & FRAME_ROOT)
			return;
		if (frame->flags & FRAME_SIGNAL)
			add_signal(reading, frame);
		else if (!has_ended(reading, frame, owner))
			add_call(reading, frame);
	}
}

/* Whether the running function has moved to this stack from its host, to make calls here. */
static bool goes_on_in_host(const struct reading *reading, const struct stack *stack)
{
	return stack->trust == STACK_SHORT && stack->host &&
	       stack_top(stack->host)->owner == place_at(reading->image, reading->next.pc).owner;
}

bool builder_seen_stack(struct replay_view *view, const char *thread, const struct guest_regs *regs,
			struct native_stack *seen)
{
	const struct traced_thread *traced = image_thread_named(view->state, thread);
	struct reading reading = { view->state,
				   { .pc = regs->pc, .sp = regs->gpr[GPR_RSP] },
				   .seen = seen };

	if (!traced || !traced->stack || traced->switching)
		return false;

	const struct stack *stack = traced->stack;

	*seen = (struct native_stack){ 0 };
	add_stack(&reading, stack);
	while (goes_on_in_host(&reading, stack)) {
		stack = stack->host;
		reading.next.sp = stack_top(stack)->slot;
		add_stack(&reading, stack);
	}
	vec_push(&seen->frames, reading.next);
	seen->trust = stack->trust;
	return true;
}
