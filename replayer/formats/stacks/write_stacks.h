/* The reports of `calltrace stack`. */
#pragma once

#include "common/base/output.h"
#include "replayer/build/stacks/named_stacks.h"

void write_stacks_json(struct output *out, const struct function_table *functions,
		       const struct stack_report *report);
void write_stacks_text(struct output *out, const struct function_table *functions,
		       const struct stack_report *report);
