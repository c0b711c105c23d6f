/* CPython's objects in a stopped process: strings, code, and the functions that are alive. */
#pragma once

#include "common/translate/space.h"
#include "replayer/state/peek.h"

struct python_process {
	struct peek *peek;
	const struct python_layout *layout;
	const struct python_interpreter *interpreter;
	uint64_t bias;
	uint64_t runtime, function_type; /* where these are in the process */
};

/* Returns false if the process has no interpreter. */
bool python_process_find(struct python_process *python, struct peek *peek,
			 const struct code_space *space);

bool python_is_code(const struct python_process *python, uint64_t object);

/* The string that a field points to, as UTF-8, which the caller frees. */
char *python_string_in(const struct python_process *python, uint64_t field);

/* The line that a frame of this code has come to. */
int python_current_line(const struct python_process *python, uint64_t frame, uint64_t code);

struct python_function {
	uint64_t code;
	uint64_t name_field; /* of its qualified name */
};

typedef VEC(struct python_function) python_function_list;

/* Before 3.11: those that the garbage collector knows. The caller frees the list. */
python_function_list python_live_functions(const struct python_process *python);

/* During a collection some are not in the collector's lists, but in ones on its thread's stack. */
void python_add_collected_functions(const struct python_process *python, uint64_t sp,
				    python_function_list *functions);
