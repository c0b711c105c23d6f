/* Arguments and results, from registers to JSON values and to text. */
#pragma once

#include "replayer/build/builder.h"

/* A listener that gives the nodes of a tree their "args", "ret" and "detail". */
struct listener values_listener(void);

/* The caller frees the strings that these return. */

/* Such as "order=150000, refunded=999000", or a system call's path. NULL if they are not known. */
char *values_arguments_text(const struct code_space *space, const struct open_call *call);

/* NULL if the call has none. */
char *values_result_text(const struct code_space *space, const struct open_call *call);
