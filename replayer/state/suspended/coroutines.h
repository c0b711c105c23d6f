/* Reads suspended coroutines and generators. */
#pragma once

#include "replayer/state/python_stack.h"

enum coroutine_state {
	COROUTINE_SUSPENDED, /* or not yet started */
	COROUTINE_NOT_SUSPENDED,
	COROUTINE_FOREIGN, /* not one of the interpreter's, but Cython's or the like */
};

/* Fills an empty stack with the frames of a coroutine and of all that it awaits or yields from, up
 * to `limit` of them. The address may be anything. */
enum coroutine_state coroutine_frames(const struct python_process *python, uint64_t coroutine,
				      size_t limit, struct python_stack *stack);
