/* Finds the function objects that are alive, in the garbage collector's lists. Before 3.11 only
 * they know their code's qualified name. The reader needs a `copy`. */
#pragma once

#include "common/base/alloc.h"
#include "common/python/reader.h"

struct python_function {
	uint64_t code;
	uint64_t name; /* a string object: its qualified name */
};

typedef VEC(struct python_function) python_function_list;

struct python_collector {
	const struct python_reader *reader;
	uint64_t runtime, function_type; /* the addresses of _PyRuntime and PyFunction_Type */
};

/* Adds those in the collector's own lists. */
void python_add_live_functions(const struct python_collector *collector,
			       python_function_list *functions);

/* Adds those that a collection has moved to lists on its thread's stack, above `sp`. */
void python_add_collected_functions(const struct python_collector *collector, uint64_t sp,
				    python_function_list *functions);
