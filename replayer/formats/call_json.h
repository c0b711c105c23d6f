/* The JSON text of one call, and of the strings around it. */
#pragma once

#include "common/base/output.h"
#include "replayer/calls/store.h"

struct json_object;

/* Writes a string in quotes, as valid UTF-8, or `null`. */
void output_json_string(struct output *out, const char *text);

/* Writes an array of such strings. */
void output_json_strings(struct output *out, char *const *strings, size_t count);

/* Writes a small document on one line. NULL is `null`. */
void output_json(struct output *out, struct json_object *value);

/* The text of an object with the keys from "fn" to "also", left open. The caller frees it. */
char *function_json(const struct function *function);

/* ", also a, b" for a function whose code has other names, or else "". The caller frees it. */
char *function_also_text(const struct function *function);

/* Writes the keys that follow those, all but "calls", each after a comma. */
void output_call_keys(struct output *out, const struct call *call, uint64_t repeat);

/* The value of the "end" key; NULL for a call that returned. */
const char *call_end_name(enum call_end end);
