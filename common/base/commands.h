/* The commands. Each is defined in a file of its name, and listed in calltrace.c. */
#pragma once

#include "common/base/options.h"

extern const struct command record_command;
extern const struct command replay_command;
extern const struct command tree_command;
extern const struct command stats_command;
extern const struct command stack_command;
extern const struct command why_command;
extern const struct command info_command;
extern const struct command diff_command;
extern const struct command debug_command;
extern const struct command hunt_command;

/* Exit statuses of `record`, which `hunt` reads. */
enum {
	RECORD_TIMED_OUT = 124,
	RECORD_FAILED = 125,
};
