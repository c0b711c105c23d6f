/* Opening and closing the frames of one stack. */
#pragma once

#include "common/base/macros.h"
#include "replayer/build/private.h"

enum {
	ROOT_HEADROOM = 4096, /* a function that nothing called may pop what it was given */
	TAIL_CALLS_MAX = 16,
	ADDRESS_SIZE = sizeof(uint64_t),
};

static inline struct stack *stack_create(uint64_t sp, unsigned flags)
{
	struct stack *stack = xcalloc(1, sizeof *stack);

	vec_push(&stack->frames, (struct frame){ .slot = sp + ROOT_HEADROOM,
						 .owner = OWNER_NOBODY,
						 .flags = (uint16_t)(flags | FRAME_BOTTOM) });
	return stack;
}

/* The open calls of another stack, as context for a child process. */
static inline struct stack *stack_inherit(const struct stack *parent)
{
	struct stack *stack = xcalloc(1, sizeof *stack);

	vec_copy(&stack->frames, &parent->frames);
	vec_each(frame, &stack->frames) {
		frame->base = 0;
		frame->flags |= FRAME_INHERITED;
	}
	stack->goroutine = parent->goroutine;
	stack->trust = parent->trust;
	stack->has_untold = true;
	return stack;
}

/* Makes the node of the top frame, which is shown, and gives it to the frame below. */
static inline void frame_store(struct builder *builder, struct stack *stack,
			       const struct frame *top, enum call_end end,
			       const struct call_detail *detail)
{
	const struct call call = { .function = top->function,
				   .end = (uint8_t)(top->flags & FRAME_RAISED ? END_UNWOUND : end),
				   .tail = top->flags & FRAME_TAIL && top[-1].flags & FRAME_SHOWN,
				   .inherited = top->flags & FRAME_INHERITED,
				   .detail = detail };
	node_id node = store_close(builder->store, &stack->children, top->base, &call);

	store_append(builder->store, &stack->children, top[-1].base, node, 1);
}

static inline struct frame *stack_top(const struct stack *stack)
{
	return vec_last(&stack->frames);
}

/* Opens a frame that is hidden until it is identified. */
static inline struct frame *frame_open(struct stack *stack, uint64_t slot, uint64_t after)
{
	vec_reserve(&stack->frames, stack->frames.count + 1);

	struct frame *frame = &stack->frames.items[stack->frames.count++];

	frame->slot = slot;
	frame->after = after;
	frame->owner = OWNER_UNDECIDED;
	frame->base = frame[-1].base;
	frame->flags = frame[-1].flags & FRAME_CONTEXT;
	frame->tail_calls = 0;
	return frame;
}

/* Opens one on the same slot as the top frame. */
static inline struct frame *frame_chain(struct stack *stack, unsigned flags)
{
	struct frame *frame = frame_open(stack, stack_top(stack)->slot, stack_top(stack)->after);

	frame->flags |= (uint16_t)(flags | FRAME_CHAINED);
	frame->tail_calls = frame[-1].tail_calls;
	return frame;
}

static inline void frame_show(struct builder *builder, struct stack *stack, struct frame *frame,
			      function_id function)
{
	frame->function = function;
	frame->flags |= FRAME_SHOWN;
	if (LIKELY(!builder->focus))
		frame->base = (uint32_t)stack->children.count;
	builder->counts.items[function] += !(frame->flags & FRAME_INHERITED);
	if (UNLIKELY(builder->audience))
		audience_open(builder->audience, stack, frame);
}

/* What folding makes of a call of the function at a place, whose frame has these flags so far. */
static inline struct identity place_identity(struct traced_image *image, struct place *place,
					     uint16_t flags)
{
	if (place->class == CLASS_SHOWN)
		flags &= (uint16_t)~FRAME_CONTEXT;
	else if (place->class != CLASS_C_LIBRARY)
		flags |= FRAME_IN_INTERPRETER;
	if (place->builtin && !(flags & FRAME_IN_BUILTIN)) {
		flags |= place->class == CLASS_INTERPRETER ? FRAME_IN_BUILTIN : 0;
		return (struct identity){ place->builtin, flags, 0 };
	}
	if (place->is_no_call || (flags & FRAME_IN_INTERPRETER && !image->builder->internals))
		return (struct identity){ 0, flags, 0 };
	return (struct identity){ place->function ? place->function : place_name(image, place),
				  flags, 0 };
}

/* Makes the top frame a call of the function at a place, unless folding hides that. */
static inline void frame_identify(struct traced_image *image, struct stack *stack,
				  struct frame *frame, struct place *place)
{
	const struct identity identity = place_identity(image, place, frame->flags);

	frame->owner = place->owner;
	frame->flags = identity.flags;
	if (identity.function)
		frame_show(image->builder, stack, frame, identity.function);
}

static inline void frame_close(struct builder *builder, struct stack *stack, enum call_end end)
{
	const bool is_shown = stack_top(stack)->flags & FRAME_SHOWN;

	if (is_shown && UNLIKELY(builder->audience))
		audience_close(builder->audience, stack, end);
	else if (is_shown && builder->store && !builder->focus)
		frame_store(builder, stack, stack_top(stack), end, NULL);
	stack->frames.count--;
}

/* Closes the frames from the top down until `count` are left. */
static inline void stack_close_to(struct builder *builder, struct stack *stack, size_t count,
				  enum call_end end)
{
	while (stack->frames.count > count)
		frame_close(builder, stack, end);
}

/* Closes the top frame and those that share its slot. */
static inline void frame_return(struct builder *builder, struct stack *stack)
{
	for (bool chained = true; chained;) {
		chained = stack_top(stack)->flags & FRAME_CHAINED;
		frame_close(builder, stack, END_RETURNED);
	}
}

/* Whether the stack pointer says nothing of the frame's end. */
static inline bool frame_is_fixed(const struct frame *frame)
{
	return frame->flags & (FRAME_SIGNAL | FRAME_ROOT | FRAME_BOTTOM);
}
