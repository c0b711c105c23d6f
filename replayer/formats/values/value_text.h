/* Values, which trees and stacks hold as JSON, spelt for people as in their own language. */
#pragma once

#include "common/base/output.h"
#include "replayer/calls/functions.h"

struct json_object;

/* `type` is the name of the value's type, or NULL if that is not known. */
void output_python_value(struct output *out, struct json_object *value, const char *type);

/* One that is not known is `?`. */
void output_native_value(struct output *out, struct json_object *value);

/* Writes what follows a call's name, as in `(item='tea', count=3) = 1.5`, or a line's text, as in
 * `  → total = 19`. `keys` are the `values` of a call_detail. */
void output_call_values(struct output *out, const char *keys, enum call_kind kind);
