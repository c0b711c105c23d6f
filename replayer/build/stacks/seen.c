/* The builder's open calls as native frames, for threads that cannot be unwound and for fibers. */
#include "replayer/build/frames.h"
#include "replayer/build/stacks/private.h"

#include <inttypes.h>
#include <string.h>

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

static const char *name_at(const struct traced_image *image, uint64_t pc)
{
	const struct code_area *area = space_area_at(image->space, GUEST(pc));

	if (!area || !area->origin)
		return "";
	return module_name_at(area->origin->module,
			      module_code_at(area->origin->module, pc - area->bias).owner);
}

/* Whether it was left for good. Boost's fibers leave so that the next one frees their stack. */
static bool has_finished(const struct traced_image *image, const struct native_stack *stack)
{
	const struct native_frame *frames = stack->frames.items;
	const char *last = name_at(image, frames[0].pc);
	const char *caller = stack->frames.count > 1 ? name_at(image, frames[1].pc) : "";

	if (strcmp(last, "setcontext") == 0)
		return stack->frames.count <= 2;
	return strcmp(last, "ontop_fcontext") == 0 &&
	       (strstr(caller, "::fiber_entry<") || strstr(caller, "::context_entry<"));
}

/* Whether its memory still has its return addresses. A switch may have taken the innermost. */
static bool is_intact(struct peek *peek, const struct native_stack *stack)
{
	uint64_t word;

	vec_each(frame, &stack->frames)
		if (frame->after && (!peek_bytes(peek, frame->slot, &word, sizeof word) ||
				     (frame != stack->frames.items && word != frame->after)))
			return false;
	return true;
}

/* Nothing says where a switch has saved the registers. But the stack pointer is known, and so is
 * rbp in a function that begins by making it the frame pointer. */
static void recover_registers(const struct traced_image *image, struct peek *peek,
			      struct native_frame *frame)
{
	enum {
		ENDBR64 = (int)0xfa1e0ff3,
		SET_FRAME_POINTER = (int)0xe5894855, /* push %rbp; mov %rsp, %rbp */
	};
	uint64_t start = place_at(image, frame->pc).owner;

	if ((int)peek_number(peek, start, sizeof(int)) == ENDBR64)
		start += sizeof(int);
	frame->registers.values[UNWINDER_SP] = frame->sp;
	frame->registers.values[UNWINDER_FP] = frame->slot - ADDRESS_SIZE;
	frame->registers.known = 1 << UNWINDER_SP;
	if (frame->slot && (int)peek_number(peek, start, sizeof(int)) == SET_FRAME_POINTER)
		frame->registers.known |= 1 << UNWINDER_FP;
}

static struct native_stack read_fiber(const struct traced_image *image, struct peek *peek,
				      const struct stack *stack)
{
	const struct frame *top = stack_top(stack);
	const bool left_from_top = place_at(image, stack->left_at).owner == top->owner;
	struct native_stack seen = { .trust = stack->trust };
	struct reading reading = { image,
				   { .pc = left_from_top ? stack->left_at : top->owner,
				     .sp = top->slot },
				   .seen = &seen };

	add_stack(&reading, stack);
	if (!stack->entry && stack->trust == STACK_SURE) {
		reading.next.slot = stack->frames.items[1].slot;
		reading.next.after = peek_word(peek, reading.next.slot);
	}
	vec_push(&seen.frames, reading.next);
	for (size_t i = 1; i < seen.frames.count; i++)
		if (!seen.frames.items[i].is_signal && !seen.frames.items[i - 1].is_signal)
			recover_registers(image, peek, &seen.frames.items[i]);
	return seen;
}

/* A fiber is named by the address of its outermost frame, and a thread's own stack by the thread.
 */
static char *fiber_id(const struct traced_image *image, const struct stack *stack)
{
	if (stack->entry)
		return xasprintf("thread-%s",
				 image->builder->tree->threads.items[stack->entry - 1].id);
	return xasprintf("0x%" PRIx64, stack->frames.items[1].slot);
}

void builder_seen_fibers(struct replay_view *view, struct stack_reader *reader, bool is_from_start,
			 suspended_stacks *fibers)
{
	const struct traced_image *image = view->state;

	vec_each(each, &image->suspended) {
		const struct stack *stack = *each;

		if (stack->frames.count < 2 || stack->greenlet || stack->goroutine ||
		    place_is_in_go(image, stack->left_at))
			continue;

		struct native_stack seen = read_fiber(image, &reader->peek, stack);

		if (is_from_start)
			seen.trust = STACK_SURE;
		if (has_finished(image, &seen) || !is_intact(&reader->peek, &seen))
			vec_free(&seen.frames);
		else
			vec_push(fibers, (struct suspended_stack){ fiber_id(image, stack),
								   .stack.native = seen });
	}
}
