/* Opening and closing the frames of one stack. */
#include "replayer/build/frames.h"

struct stack *stack_create(uint64_t sp, unsigned flags)
{
	struct stack *stack = xcalloc(1, sizeof *stack);

	vec_push(&stack->frames, (struct frame){ .slot = sp + ROOT_HEADROOM,
						 .owner = OWNER_NOBODY,
						 .flags = (uint16_t)(flags | FRAME_BOTTOM) });
	return stack;
}

struct stack *stack_inherit(const struct stack *parent)
{
	struct stack *stack = xcalloc(1, sizeof *stack);

	vec_copy(&stack->frames, &parent->frames);
	vec_each(frame, &stack->frames) {
		frame->base = 0;
		frame->flags |= FRAME_INHERITED;
	}
	stack->goroutine = parent->goroutine;
	return stack;
}

void stack_close_to(struct builder *builder, struct stack *stack, size_t count, enum call_end end)
{
	while (stack->frames.count > count)
		frame_close(builder, stack, end);
}

void stack_add_leaf(struct builder *builder, struct stack *stack, const struct call *call)
{
	builder->counts.items[call->function]++;
	if (builder->watch)
		watch_leaf(builder->watch, stack, call);
	if (!builder->store)
		return;

	node_id node = store_close(builder->store, &stack->children, stack->children.count, call);

	store_append(builder->store, &stack->children, stack_top(stack)->base, node, 1);
}
