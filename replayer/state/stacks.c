/* The stacks of a stopped image. */
#include "replayer/state/stacks.h"

struct stack_reader *stack_reader_open(const struct replay_view *view)
{
	struct stack_reader *reader = xmalloc(sizeof *reader);

	*reader = (struct stack_reader){ .space = view->space, .peek.tracee = view->tracee };
	reader->unwinder = unwinder_open(&reader->peek, view->space);
	python_process_find(&reader->python, &reader->peek, view->space);
	return reader;
}

void stack_reader_close(struct stack_reader *reader)
{
	if (!reader)
		return;
	unwinder_close(reader->unwinder);
	peek_deinit(&reader->peek);
	free(reader);
}

struct thread_stack stack_read(struct stack_reader *reader, const struct guest_regs *regs,
			       uint64_t fs_base, const struct native_stack *seen)
{
	struct thread_stack stack = { .native = native_unwind(reader->unwinder, &reader->peek,
							      reader->space, regs) };

	if (seen)
		native_correct(&stack.native, seen);
	if (reader->python.interpreter)
		stack.python = python_stack_read(&reader->python, &stack.native, regs, fs_base);
	return stack;
}

void thread_stack_deinit(struct thread_stack *stack)
{
	vec_free(&stack->native.frames);
	vec_free(&stack->python.frames);
	vec_free(&stack->python.entries);
}
