/* The part of `calltrace info` that says what a run was given: its environment and its files. */
#pragma once

struct json_object;
struct info_inputs;

/* Ends the program if the trace cannot be opened for replay. */
struct info_inputs *info_inputs_open(const char *trace);
void info_inputs_close(struct info_inputs *report);

struct json_object *info_inputs_to_json(const struct info_inputs *report);
void info_inputs_print(const struct info_inputs *report);
