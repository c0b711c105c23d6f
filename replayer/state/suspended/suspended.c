/* The lists that the readers of suspended stacks share. */
#include "replayer/state/suspended/suspended.h"

void suspended_stacks_free(suspended_stacks *stacks)
{
	vec_each(stack, stacks) {
		free(stack->id);
		free(stack->type);
		free(stack->waits_for);
		thread_stack_deinit(&stack->stack);
	}
	vec_free(stacks);
}

void in_use_add(struct in_use *in_use, const struct stack_reader *reader,
		const struct thread_stack *stack)
{
	const struct code_area *area = NULL;
	bool is_go = false;

	vec_each(entry, &stack->python.entries)
		vec_push(&in_use->python_states, entry->state);
	vec_each(frame, &stack->native.frames) {
		const struct code_area *next = space_area_at(reader->space, GUEST(frame->pc));

		if (next != area)
			is_go = next && next->origin && module_is_go(next->origin->module);
		area = next;
		if (is_go)
			vec_push(&in_use->stack_pointers, frame->sp);
	}
}

void in_use_deinit(struct in_use *in_use)
{
	vec_free(&in_use->python_states);
	vec_free(&in_use->stack_pointers);
}
