/* One run of a hunt: a `calltrace record` that is started, listened to and judged. */
#include "replayer/hunt/attempt.h"

#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/names.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LINGER "1s" /* a daemon that the program leaves must not hold the hunt up */

typedef VEC(char *) word_list;

static void add_option(word_list *words, const char *name, char *value)
{
	vec_push(words, xstrdup(name));
	vec_push(words, value);
}

/* With no trace, it is the command for a user to type. */
static word_list record_words(const struct quarry *quarry, struct variation variation,
			      const char *trace)
{
	word_list words = { 0 };

	vec_push(&words, xstrdup("calltrace"));
	vec_push(&words, xstrdup(record_command.name));
	if (trace) {
		add_option(&words, "--output", xstrdup(trace));
		add_option(&words, "--linger", xstrdup(LINGER));
	}
	add_option(&words, "--seed", xasprintf("%" PRIu64, variation.seed));
	if (variation.schedule)
		add_option(&words, "--schedule", xasprintf("%" PRIu64, variation.schedule));
	if (quarry->timeout)
		add_option(&words, "--timeout", xstrdup(quarry->timeout));
	if (*quarry->command[0] == '-')
		vec_push(&words, xstrdup("--"));
	for (char **word = quarry->command; *word; word++)
		vec_push(&words, xstrdup(*word));
	return words;
}

char *attempt_command_line(const struct quarry *quarry, struct variation variation)
{
	word_list words = record_words(quarry, variation, NULL);
	char *line = NULL;

	vec_each(word, &words) {
		AUTO_FREE char *before = line;
		AUTO_FREE char *quoted = text_shell_word(*word);

		line = before ? xasprintf("%s %s", before, quoted) : xstrdup(quoted);
		free(*word);
	}
	vec_free(&words);
	return line;
}

static _Noreturn void become_recorder(const struct attempt *attempt, const struct quarry *quarry,
				      const int outputs[ATTEMPT_STREAMS], pid_t hunt)
{
	word_list words = record_words(quarry, attempt->variation, attempt->trace);
	const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	/* By its own name, the recorder is called calltrace in a list of processes. */
	const char *self = realpath("/proc/self/exe", NULL) ?: "/proc/self/exe";

	vec_push(&words, NULL);
	if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == hunt && setsid() >= 0 &&
	    dup2(outputs[0], STDOUT_FILENO) >= 0 && dup2(outputs[1], STDERR_FILENO) >= 0 &&
	    dup2(nothing, STDIN_FILENO) >= 0)
		execv(self, words.items);
	diag_warn("cannot start the recorder: %s", strerror(errno));
	_exit(RECORD_FAILED);
}

/* Returns the end to write to, or -1. */
static int open_stream(struct printed *stream, const regex_t *sought)
{
	int ends[2] = { -1, -1 };

	if (!pipe2(ends, O_CLOEXEC))
		fcntl(ends[0], F_SETFL, O_NONBLOCK);
	printed_init(stream, ends[0], sought);
	return ends[1];
}

bool attempt_start(struct attempt *attempt, const struct quarry *quarry, const sigset_t *mask,
		   struct failure *failure)
{
	AUTO_CLOSE int output = open_stream(&attempt->streams[0], quarry->fail_on);
	AUTO_CLOSE int errors = open_stream(&attempt->streams[1], quarry->fail_on);
	const pid_t hunt = getpid();

	attempt->recorder = output < 0 || errors < 0 ? -1 : fork();
	if (attempt->recorder < 0)
		return failure_set(failure, "cannot start a process: %s", strerror(errno));
	if (!attempt->recorder) {
		sigprocmask(SIG_SETMASK, mask, NULL);
		become_recorder(attempt, quarry, (int[]){ output, errors }, hunt);
	}
	return true;
}

void attempt_deinit(struct attempt *attempt)
{
	hunt_folder_discard(attempt->trace);
	for (int i = 0; i < ATTEMPT_STREAMS; i++)
		printed_deinit(&attempt->streams[i]);
	manifest_deinit(&attempt->manifest);
	free(attempt->trace);
	free(attempt->ending);
}

/* A program may exit with any status of the recorder's own, so the trace has to agree. */
static bool is_recorded(struct attempt *attempt, int status)
{
	struct failure failure = { 0 };
	AUTO_CLOSE int fd = manifest_open_trace(attempt->trace, &attempt->manifest, &failure);
	const struct program_exit exit = attempt->manifest.exit;

	failure_deinit(&failure);
	if (fd < 0 || exit.kind == EXIT_UNKNOWN)
		return false;
	return !WIFEXITED(status) || WEXITSTATUS(status) != RECORD_FAILED ||
	       exit.code == RECORD_FAILED;
}

static bool explain_trouble(const struct attempt *attempt, int status, struct failure *failure)
{
	const char *complaint = attempt->streams[1].complaint;

	if (WIFSIGNALED(status))
		return failure_set(failure, "the recorder of run %" PRIu64 " died of %s",
				   attempt->number, signal_name(WTERMSIG(status)).text);
	if (complaint && attempt->number == 1)
		return failure_set(failure, "%s", complaint);
	return failure_set(failure, "run %" PRIu64 " was not recorded: %s", attempt->number,
			   complaint ?: "it left no trace");
}

/* NULL if the run passed. */
static char *describe_failure(const struct attempt *attempt, const struct quarry *quarry,
			      int status)
{
	const struct program_exit exit = attempt->manifest.exit;

	if (exit.kind == EXIT_SIGNAL && WIFEXITED(status) &&
	    WEXITSTATUS(status) == RECORD_TIMED_OUT)
		return xasprintf("outlasted %s", quarry->timeout);
	if (exit.kind == EXIT_SIGNAL)
		return xasprintf("died of %s", signal_name(exit.code).text);
	if (exit.code)
		return xasprintf("exited with %d", exit.code);
	if (attempt->streams[0].has_match || attempt->streams[1].has_match)
		return xstrdup("printed what --fail-on matches");
	return NULL;
}

bool attempt_judge(struct attempt *attempt, const struct quarry *quarry, int status,
		   struct failure *failure)
{
	for (int i = 0; i < ATTEMPT_STREAMS; i++)
		printed_finish(&attempt->streams[i]);
	if (!is_recorded(attempt, status))
		return explain_trouble(attempt, status, failure);

	char *failed = describe_failure(attempt, quarry, status);

	attempt->outcome = failed ? OUTCOME_BAD : OUTCOME_GOOD;
	attempt->ending = failed ?: xstrdup("passed");
	return true;
}

void attempt_cancel(struct attempt *attempt)
{
	/* Tracees die with their tracer. The group also has those that run unrecorded. */
	kill(attempt->recorder, SIGKILL);
	kill(-attempt->recorder, SIGKILL);
	waitpid(attempt->recorder, NULL, 0);
}
