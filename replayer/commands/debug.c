/* calltrace debug: gdb, or any debugger that speaks its protocol, on a replay. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/progress.h"
#include "replayer/commands/shared_options.h"
#include "replayer/gdb/server.h"
#include "replayer/gdb/wire/sockets.h"

#include <string.h>
#include <sys/wait.h>

struct debug_options {
	const char *trace, *where, *thread, *address;
	char **gdb_args; /* end with NULL */
};

static const struct option_row table[] = {
	{ "--at", "WHERE",
	  "begin at this moment: end, failure, FUNCTION#N, FILE:LINE#N, output:TEXT or @MOMENT",
	  OPTION_TEXT(struct debug_options, where) },
	{ "--thread", "ID", "look for the moment in this thread alone",
	  OPTION_TEXT(struct debug_options, thread) },
	{ "--listen", "SOCKET",
	  "start no gdb, and wait for a debugger on this Unix socket or loopback port",
	  OPTION_TEXT(struct debug_options, address), .completes = COMPLETE_FILE },
	{ OPTION_DEBUG_DIR },
	{ 0 },
};

static struct debug_options parse(int argc, char **argv)
{
	struct debug_options options = { .where = "start" };
	int own = 1;

	while (own < argc && strcmp(argv[own], "--") != 0)
		own++;
	options.gdb_args = argv + own + (own < argc);
	argv[own] = NULL;
	options.trace = options_parse(&debug_command, own, argv, &options).words[0];
	if (options.address && *options.gdb_args)
		diag_fail("--listen starts no gdb, so it takes no arguments for one");
	return options;
}

static void go_to_start(struct debuggee *debuggee, const struct debug_options *options)
{
	struct destination found;

	progress_enable();
	replay_mention_start(debuggee->trace);
	debuggee_find(debuggee, options->where, options->thread, &found, FAILURE_IS_FATAL);
	if (!debuggee_arrive(debuggee, &found))
		diag_fail("%s", debuggee->failure.message);
	progress_disable();
	if (found.failure)
		diag_warn("the failure is %s", found.failure);
	destination_deinit(&found);
}

/* Returns false if gdb ended without ever connecting, and badly. */
static bool serve_gdb(struct debuggee *debuggee, const struct debug_options *options,
		      const char *program)
{
	struct launched_gdb gdb;
	bool has_connected = false;

	launch_start(&gdb, program, options->gdb_args);
	for (int fd; !failure_is_set(&debuggee->failure) && (fd = launch_await(&gdb)) >= 0;) {
		server_run(debuggee, options->trace, &gdb, fd);
		has_connected = true;
	}
	if (failure_is_set(&debuggee->failure))
		diag_warn("%s", debuggee->failure.message);
	launch_finish(&gdb);
	if (WIFSIGNALED(gdb.status) || (!has_connected && gdb.status)) {
		diag_warn("gdb %s", has_connected ? "was killed" : "failed before it connected");
		return false;
	}
	return !failure_is_set(&debuggee->failure);
}

static bool serve_listener(struct debuggee *debuggee, const struct debug_options *options)
{
	server_run(debuggee, options->trace, NULL, sockets_await(options->address));
	if (failure_is_set(&debuggee->failure))
		diag_warn("%s", debuggee->failure.message);
	return !failure_is_set(&debuggee->failure);
}

static bool is_whole_trace(const struct replay *replay, const char *path)
{
	if (!replay_has_met_gap(replay) && !replay_manifest(replay)->complete)
		diag_warn("%s is partial: the recording did not run to its end", path);
	return !replay_has_met_gap(replay) && replay_manifest(replay)->complete;
}

static int run(int argc, char **argv)
{
	const struct debug_options options = parse(argc, argv);
	AUTO_FREE char *program = options.address ? NULL : launch_find_gdb();
	struct debuggee debuggee;

	debuggee_init(&debuggee, options.trace);
	go_to_start(&debuggee, &options);

	const bool is_served = program ? serve_gdb(&debuggee, &options, program)
				       : serve_listener(&debuggee, &options);
	const bool is_whole = is_whole_trace(debuggee.trace, options.trace);

	debuggee_deinit(&debuggee);
	return !is_served ? REPLAY_FAILED : is_whole ? REPLAY_WHOLE : REPLAY_PARTIAL;
}

static const char *const examples[] = {
	"calltrace debug --at failure",
	"calltrace debug --at 'parse#3' bad.dir",
	"calltrace debug --listen 1234",
	NULL,
};

const struct command debug_command = {
	.name = "debug",
	.summary = "run gdb on a trace, forwards and backwards",
	.description =
		"Starts gdb on a replay, with symbols from the trace's own files. Breakpoints, "
		"watchpoints and the reverse commands work, and in gdb `monitor help` lists more. "
		"What follows -- goes to gdb. TRACE is " DEFAULT_TRACE " by default.",
	.statuses = TRACE_STATUSES,
	.examples = examples,
	.options = table,
	.operands = OPERANDS_TRACE,
	.operand_usage = "[TRACE] [-- GDB_ARG...]",
	.run = run,
};
