/* The variables that a line of source names, and the Python objects that such names stand for. */
#pragma once

#include "replayer/state/python/values.h"

/* A name with the fields and plain indexes that follow it, such as `order.items[0]`. */
struct operand {
	char *text;
	char before;   /* the last character in front of it that is no space, or 0 */
	bool is_index; /* it stands in square brackets */
};

typedef VEC(struct operand) operand_list;

/* In the line's order. Comments, literal text and what the line only assigns are left out. */
operand_list operands_of_line(const char *line, bool is_python);
void operands_free(operand_list *operands);

struct python_place {
	uint64_t object, slot; /* the object is 0 if not even the variable was found */
	size_t length;	       /* of the beginning of the expression that leads to it */
};

/* Follows a variable's `.field`, `[index]`, `["key"]` and `[variable]`, as far as they are stored
 * data. */
struct python_place python_place_of(const struct python_process *python,
				    const struct python_variables *variables,
				    const char *expression);
