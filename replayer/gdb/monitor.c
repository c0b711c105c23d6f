/* The commands that follow `monitor`. */
#include "common/base/text.h"
#include "replayer/flow/why.h"
#include "replayer/formats/stacks/write_stacks.h"
#include "replayer/gdb/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLANKS " \t"

enum {
	INTERRUPT_CHECK_MS = 100
};

/* `words` are what follows the command's name. Each returns false, having said why, if it fails. */
typedef bool monitor_handler(struct session *session, const char *words);

static bool complain(struct session *session, const char *message)
{
	AUTO_FREE char *printable = text_escaped(message);

	session_print(session, "calltrace: %s\n", printable);
	return false;
}

static bool show_moment(struct session *session, const char *words)
{
	(void)words;
	session_print(session, "%s\n", moment_text(debuggee_place(session->debuggee)->moment).text);
	return true;
}

static bool jump(struct session *session, const struct destination *found)
{
	struct debuggee *debuggee = session->debuggee;

	if (!session->gdb && found->moment.image != debuggee->image->number)
		return complain(session, "that is in another process: start again with --at");
	if (!debuggee_arrive(debuggee, found))
		return false;
	session->selected = session->current = debuggee->pause.thread;
	session->has_jumped = true;
	session_set_follow_up(session, FOLLOW_UP_RECONNECT);
	if (!session->gdb)
		session_print(session, "Continue, and the debugger stops there at once.\n");
	return true;
}

static bool go_to(struct session *session, const char *words)
{
	struct destination found = { 0 };
	struct failure failure = { 0 };
	const bool is_there = debuggee_find(session->debuggee, words, NULL, &found, &failure)
				      ? jump(session, &found)
				      : complain(session, failure.message);

	destination_deinit(&found);
	failure_deinit(&failure);
	return is_there;
}

static bool drop_changes(struct session *session, const char *words)
{
	(void)words;
	debuggee_drop_scratch(session->debuggee);
	session_set_follow_up(session, FOLLOW_UP_NONE);
	return true;
}

/* Writes to standard output, and may end its process with a message. */
typedef void reporter(const struct session *session, const struct destination *at,
		      const char *words);

static void write_stacks(const struct session *session, const struct destination *at,
			 const char *words)
{
	const struct stack_request request = { .trace = session->trace,
					       .functions = functions_create(),
					       .texts = source_texts_open(session->trace),
					       .time = STACKS_AT_MOMENT,
					       .moment = at->moment,
					       .python_line = at->python_line,
					       .internals = strstr(words, "--internals"),
					       .values = strstr(words, "--values") };
	struct stack_report report = { 0 };
	struct output out;

	stacks_from_trace(&request, &report);
	output_init(&out, STDOUT_FILENO);
	write_stacks_text(&out, request.functions, &report,
			  &(struct stack_heading){ moment_text(at->moment).text, at->failure });
	output_finish(&out);
}

static void write_origins(const struct session *session, const struct destination *at,
			  const char *words)
{
	struct replay *replay = replay_open(session->trace, FAILURE_IS_FATAL);
	const struct flow_run run = { .timeline = timeline_open(replay, FAILURE_IS_FATAL),
				      .inputs = inputs_open(replay, &session->debuggee->images),
				      .texts = source_texts_open(session->trace) };

	why_print(stdout, &run, at, *words ? words : NULL, FAILURE_IS_FATAL);
	fflush(stdout);
	timeline_close(run.timeline);
	replay_close(replay);
}

/* Returns false if it is interrupted. */
static bool relay(struct session *session, int fd)
{
	char text[KIB(4)];

	while (!connection_is_interrupted(&session->connection)) {
		if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, INTERRUPT_CHECK_MS) <= 0)
			continue;

		const ssize_t size = read(fd, text, sizeof text);

		if (size <= 0)
			return true;
		connection_print(&session->connection, text, (size_t)size);
	}
	return false;
}

/* A report has a process of its own, so that Ctrl-C can end it and its failure ends nothing else.
 */
static bool run_reporter(struct session *session, reporter *write_report, const char *words)
{
	const struct destination *at = debuggee_place(session->debuggee);
	const pid_t self = getpid();
	int ends[2], status;

	if (pipe2(ends, O_CLOEXEC))
		return complain(session, strerror(errno));

	AUTO_CLOSE int reading = ends[0];
	const pid_t child = fork();

	if (!child) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != self ||
		    dup2(ends[1], STDOUT_FILENO) < 0 || dup2(ends[1], STDERR_FILENO) < 0)
			_exit(EXIT_FAILURE);
		write_report(session, at, words);
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	if (child < 0)
		return complain(session, "cannot start a process");
	if (!relay(session, reading))
		kill(child, SIGKILL);
	return waitpid(child, &status, 0) == child && !status;
}

static bool show_stacks(struct session *session, const char *words)
{
	AUTO_FREE char *copy = xstrdup(words);
	char *rest = copy;

	for (const char *word; (word = strtok_r(rest, BLANKS, &rest));)
		if (strcmp(word, "--values") != 0 && strcmp(word, "--internals") != 0)
			return complain(session, "monitor stack takes --values and --internals");
	return run_reporter(session, write_stacks, words);
}

static bool show_origins(struct session *session, const char *words)
{
	return run_reporter(session, write_origins, words);
}

static monitor_handler show_help;

static const struct monitor_command {
	const char *name, *operands, *help;
	monitor_handler *run;
} commands[] = {
	{ "when", "", "print this moment, for --at and goto", show_moment },
	{ "goto", "WHERE", "go to a moment, as --at does", go_to },
	{ "stack", "[--values] [--internals]", "show each thread's stack, Python's frames too",
	  show_stacks },
	{ "why", "[EXPRESSION]", "follow a value back to where it came from", show_origins },
	{ "drop", "", "undo the debugger's writes and calls", drop_changes },
	{ "help", "", "list these commands", show_help },
};

static bool show_help(struct session *session, const char *words)
{
	(void)words;
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		session_print(session, "monitor %-5s %-24s  %s\n", commands[i].name,
			      commands[i].operands, commands[i].help);
	return true;
}

static bool run_command(struct session *session, const char *line)
{
	const size_t length = strcspn(line, BLANKS);
	const char *words = line + length + strspn(line + length, BLANKS);

	for (const struct monitor_command *each = commands; each < commands + COUNT_OF(commands);
	     each++)
		if (length == strlen(each->name) && !strncmp(line, each->name, length))
			return *words && !*each->operands
				       ? complain(session, "that command takes nothing more")
				       : each->run(session, words);
	return length ? complain(session, "there is no such command; see monitor help")
		      : show_help(session, words);
}

void serve_monitor(struct session *session, const struct request *request)
{
	const char *line = request->data.items;

	session_answer(session, run_command(session, line + strspn(line, BLANKS)));
}
