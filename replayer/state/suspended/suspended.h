/* Stacks that no thread is running, read from the memory of a stopped image. */
#pragma once

#include "replayer/state/stacks.h"

enum {
	SUSPENDED_MAX = 1 << 20,	/* stacks of one kind */
	SUSPENDED_FRAMES_MAX = 1 << 22, /* frames of all those together */
};

struct suspended_stack {
	char *id;
	char *type;	 /* the class of a Python object; or NULL */
	char *waits_for; /* or NULL */
	bool is_idle;	 /* it belongs to the language's runtime, and has nothing to do */

	/* It has either native frames or Python frames. Neither, if they cannot be read. */
	struct thread_stack stack;
};

/* Each function below adds to such a list. */
typedef VEC(struct suspended_stack) suspended_stacks;

void suspended_stacks_free(suspended_stacks *stacks);

/* What the image's threads are using. */
struct in_use {
	VEC(uint64_t) python_states;
	VEC(uint64_t) stack_pointers; /* of their frames in Go */
};

/* Adds what a thread's stack tells. */
void in_use_add(struct in_use *in_use, const struct stack_reader *reader,
		const struct thread_stack *stack);
void in_use_deinit(struct in_use *in_use);

/* asyncio's tasks that have not finished. */
void suspended_tasks(struct stack_reader *reader, const struct in_use *in_use,
		     suspended_stacks *found);

/* Greenlets that have started and not finished. */
void suspended_greenlets(struct stack_reader *reader, const struct in_use *in_use,
			 suspended_stacks *found);

void suspended_goroutines(struct stack_reader *reader, const struct in_use *in_use,
			  suspended_stacks *found);

/* Whether a library that is known for it has made a fiber here. Memory cannot say which fibers are
 * still alive, so it takes a builder to list them. */
bool suspended_may_have_fibers(struct stack_reader *reader);
