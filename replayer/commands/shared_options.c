/* The options that several commands share. */
#include "replayer/commands/shared_options.h"

#include "common/base/diag.h"
#include "common/symbols/debug_folders.h"
#include "replayer/build/from_trace.h"
#include "replayer/select/select.h"

#define OPTION_GLOBS(member)                                                                       \
	.repeats = true, OPTION_INTO(take_glob, struct globs, struct selection, member)

void take_jobs(void *field, const struct option_row *row, const char *value)
{
	const uint64_t jobs = options_number(row->name, value);

	if (!jobs)
		diag_fail("%s needs a number from 1 up", row->name);
	*(unsigned *)field = (unsigned)MIN(jobs, UINT16_MAX);
}

void take_debug_dir(void *field, const struct option_row *row, const char *value)
{
	(void)field, (void)row;
	debug_folders_add(value);
}

static void take_glob(void *field, const struct option_row *row, const char *value)
{
	struct globs *globs = field;

	(void)row;
	vec_push(globs, value);
}

const struct option_row filter_options[] = {
	{ "--only", "GLOB", "keep calls by function, module, source file or kind:KIND",
	  OPTION_GLOBS(only) },
	{ "--hide", "GLOB", "drop calls in the same way, and move their children up",
	  .generation = 1, OPTION_GLOBS(hide) },
	{ 0 },
};

const struct option_row selection_options[] = {
	{ "--root", "GLOB", "keep the calls of NAME or MODULE:NAME, each as a root",
	  OPTION_GLOBS(root) },
	{ .group = filter_options },
	{ "--depth", "N", "keep N levels", OPTION_LIMIT(struct selection, depth) },
	{ "--max-nodes", "N", "give an overview of the whole run in at most N nodes",
	  OPTION_LIMIT(struct selection, max_nodes) },
	{ "--thread", "ID", "keep one thread, such as 1.2", OPTION_TEXT(struct selection, thread) },
	{ 0 },
};

static void take_from(void *field, const struct option_row *row, const char *value)
{
	struct replay_window *window = field;

	window->has_from = true;
	window->from = options_number(row->name, value);
}

static void take_to(void *field, const struct option_row *row, const char *value)
{
	struct replay_window *window = field;

	window->has_to = true;
	window->to = options_number(row->name, value);
}

const struct option_row window_options[] = {
	{ "--from", "ID", "start at this checkpoint; calltrace info lists them",
	  .take = take_from },
	{ "--to", "ID", "stop at this checkpoint of the same process", .take = take_to },
	{ 0 },
};

const struct option_row source_options[] = {
	{ "--lines", .help = "add a leaf for each line of source that runs (slower)",
	  OPTION_FLAG(struct tree_source, lines), .generation = 1 },
	{ "--inlined", .help = "add the calls that the compiler inlined (slower)",
	  OPTION_FLAG(struct tree_source, inlined), .generation = 1 },
	{ .title = "SELECT",
	  OPTION_GROUP(window_options, struct replay_window, struct tree_source, window) },
	{ OPTION_INTERNALS(struct tree_source, internals) },
	{ OPTION_DEBUG_DIR },
	{ OPTION_JOBS(struct tree_source, jobs),
	  .help = "replay at most N processes at once; by default, one more than there are cores" },
	{ 0 },
};
