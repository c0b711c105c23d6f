/* Arguments and results, from registers to JSON values and to text. */
#pragma once

#include "replayer/build/watch.h"
#include "replayer/cause/probe.h"

/* Gives the nodes of a tree their "args" and "ret". A watch's context is one of these, zeroed. */
struct value_keys {
	struct call_detail detail;
	char text[STORE_VALUES_MAX + 1];
};

extern const struct watcher values_watcher;

/* "name+offset" for an address in a file's function, or NULL. The caller frees these strings. */
char *values_code_name(const struct traced_image *image, uint64_t address);

char *values_quote(const char *text);

/* NULL if the call has none. */
char *values_result_text(const struct watch *watch, const struct watched_call *call);

/* The call's name, its arguments, and its result if it has closed. */
struct probe_call values_describe(const struct watch *watch, const struct watched_call *call);
