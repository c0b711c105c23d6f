/* What the machine code of a function says about how control moves through it. */
#pragma once

#include "common/symbols/inlined.h"

struct module;

enum flow_mark {
	FLOW_JUMPED_TO = 1 << 0,
	FLOW_CROSSED_TO = 1 << 1, /* by a jump that another inlined instance has */
	FLOW_FOLLOWS_BREAK =
		1 << 2,	     /* nothing falls into it, but a table or an exception may lead here */
	FLOW_CALLS = 1 << 3, /* a call, a system call, or a jump that may leave the function */
	FLOW_CALLS_REST = 1 << 4, /* of the instance's own function, which gcc has split */
};

/* Adds the marks that one range of a function's code gives, as values, in no order. */
void control_flow_gather(address_list *marks, struct module *module, struct span code,
			 const struct inlined_tree *inlined);
