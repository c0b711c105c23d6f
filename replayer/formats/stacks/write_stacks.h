/* The reports of `calltrace stack`. */
#pragma once

#include "common/base/output.h"
#include "replayer/build/stacks/named_stacks.h"

struct stack_heading {
	const char *moment;  /* or NULL */
	const char *failure; /* the signal or the exception at that moment; or NULL */
};

void write_stacks_json(struct output *out, const struct function_table *functions,
		       const struct stack_report *report, const struct stack_heading *heading);
void write_stacks_text(struct output *out, const struct function_table *functions,
		       const struct stack_report *report, const struct stack_heading *heading);
