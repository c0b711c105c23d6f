/* The options, and the sentences of help, that several commands share. */
#pragma once

#include "common/base/options.h"

#define TRACE_STATUSES "Exits with 0 if the trace is whole, 1 if it is partial, and 2 on failure."

/* Tables for OPTION_GROUP, each with the struct that it fills. */
extern const struct option_row filter_options[];    /* struct selection: --only and --hide */
extern const struct option_row selection_options[]; /* struct selection: all of it */
extern const struct option_row window_options[];    /* struct replay_window */
extern const struct option_row source_options[];    /* struct tree_source, with its window */

/* Single rows. What a job is depends on the command, so each adds its own help to --jobs. */
#define OPTION_JOBS(type, member) "--jobs", "N", OPTION_INTO(take_jobs, unsigned, type, member)
#define OPTION_JSON(type, member)                                                                  \
	"--json", .help = "print one JSON object", OPTION_FLAG(type, member)
#define OPTION_INTERNALS(type, member)                                                             \
	"--internals", .help = "keep the C functions of a Python interpreter too",                 \
		       OPTION_FLAG(type, member)
#define OPTION_DEBUG_DIR                                                                           \
	"--debug-dir", "DIR", "also look here for separate debug files", take_debug_dir,           \
		.completes = COMPLETE_FOLDER, .repeats = true

option_handler take_jobs, take_debug_dir;
