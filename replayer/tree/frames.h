/* Opening and closing the frames of one stack. This is the builder's hot path. */
#pragma once

#include "common/base/macros.h"
#include "replayer/tree/watch.h"

enum {
	ROOT_HEADROOM = 4096 /* a function that nothing called may pop what it was given */
};

struct stack *stack_create(uint64_t sp, unsigned flags);

/* The open calls of another stack, as context for a child process. */
struct stack *stack_inherit(const struct stack *parent);

/* Closes the frames from the top down until `count` are left. */
void stack_close_to(struct builder *builder, struct stack *stack, size_t count, enum call_end end);

/* Adds a call that has no frame: a system call, or a fatal signal. */
void stack_add_leaf(struct builder *builder, struct stack *stack, const struct call *call);

/* Makes the node of the top frame, which is shown, and gives it to the frame below. */
void frame_store(struct builder *builder, struct stack *stack, enum call_end end);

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
	frame->base = (uint32_t)stack->children.count;
	builder->counts.items[function] += !(frame->flags & FRAME_INHERITED);
	if (UNLIKELY(builder->watch))
		watch_open(builder->watch, stack, frame);
}

/* Makes the top frame a call of the function at a place, unless folding hides that. */
static inline void frame_identify(struct traced_image *image, struct stack *stack,
				  struct frame *frame, struct place *place)
{
	const bool folds = !image->builder->internals;

	frame->owner = place->owner;
	if (place->class == CLASS_SHOWN)
		frame->flags &= (uint16_t)~FRAME_CONTEXT;
	else if (place->class != CLASS_C_LIBRARY)
		frame->flags |= FRAME_IN_INTERPRETER;
	if (UNLIKELY(place->builtin) && !(frame->flags & FRAME_IN_BUILTIN)) {
		frame->flags |= place->class == CLASS_INTERPRETER ? FRAME_IN_BUILTIN : 0;
		frame_show(image->builder, stack, frame, place->builtin);
		return;
	}
	if (frame->flags & FRAME_IN_INTERPRETER && folds)
		return;
	frame_show(image->builder, stack, frame,
		   UNLIKELY(!place->function) ? place_name(image, place) : place->function);
}

static inline void frame_close(struct builder *builder, struct stack *stack, enum call_end end)
{
	if (builder->store && stack_top(stack)->flags & FRAME_SHOWN)
		frame_store(builder, stack, end);
	stack->frames.count--;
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
