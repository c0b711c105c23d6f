/* calltrace hunt: its options, the diff that it ends with, and its exit status. */
#include "replayer/hunt/hunt.h"

#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/macros.h"

#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#define DEFAULT_FOLDER "hunt.dir"

enum {
	STATUS_PAIR = 0,
	STATUS_NO_PAIR = 1,
	STATUS_TROUBLE = 2,
	DEFAULT_RUNS = 100,
	FIRST_SEEDS = 1000000, /* few enough to be typed */
	REGEX_ERROR_BYTES = 128,
};

struct hunt_options {
	const char *folder;
	struct hunt_plan plan;
	const char *fail_on;
};

static void take_count(void *field, const struct option_row *row, const char *value)
{
	const uint64_t count = options_number(row->name, value);

	if (!count)
		diag_fail("%s needs at least 1", row->name);
	*(uint64_t *)field = count;
}

static void take_seed(void *field, const struct option_row *row, const char *value)
{
	*(uint64_t *)field = options_number(row->name, value);
}

/* The recorder gets it as it was written. */
static void take_timeout(void *field, const struct option_row *row, const char *value)
{
	uint64_t nanoseconds;

	options_take_time(&nanoseconds, row, value);
	options_take_text(field, row, value);
}

static const struct option_row table[] = {
	{ "--output", "DIR",
	  "where the traces good and bad go (default " DEFAULT_FOLDER
	  "); an earlier hunt there is replaced",
	  .letter = 'o', .completes = COMPLETE_FOLDER, OPTION_TEXT(struct hunt_options, folder) },
	{ "--runs", "N", "give up after N runs (default 100)",
	  OPTION_INTO(take_count, uint64_t, struct hunt_options, plan.runs) },
	{ "--jobs", "N",
	  "record N runs at once (default 1), if they leave each other's files alone",
	  .letter = 'j', OPTION_INTO(take_count, uint64_t, struct hunt_options, plan.jobs) },
	{ "--timeout", "TIME", "as in 10s: kill a run that takes longer, and count it as failed",
	  OPTION_INTO(take_timeout, const char *, struct hunt_options, plan.quarry.timeout) },
	{ "--fail-on", "REGEX",
	  "count a run as failed if it prints a line that matches this extended regular expression",
	  OPTION_TEXT(struct hunt_options, fail_on) },
	{ "--seed", "N", "count the runs' seeds up from N, not from a random number",
	  OPTION_INTO(take_seed, uint64_t, struct hunt_options, plan.first_seed) },
	{ 0 },
};

static uint64_t random_seed(void)
{
	uint64_t bytes;

	if (getrandom(&bytes, sizeof bytes, GRND_NONBLOCK) != sizeof bytes)
		bytes = (uint64_t)getpid();
	return bytes % FIRST_SEEDS;
}

static void compile(regex_t *regex, const char *text)
{
	const int error = regcomp(regex, text, REG_EXTENDED | REG_NOSUB);
	char reason[REGEX_ERROR_BYTES];

	if (!error)
		return;
	regerror(error, regex, reason, sizeof reason);
	diag_fail("--fail-on needs a regular expression, not \"%s\": %s", text, reason);
}

/* Its status speaks of the calls, which may be the same in a pair. */
static void print_diff(struct hunt_folder *folder)
{
	char name[] = "diff", no_options[] = "--";
	char *words[] = { name, no_options, folder->kept[OUTCOME_GOOD], folder->kept[OUTCOME_BAD],
			  NULL };

	/* No program is left to inherit these. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	fputc('\n', stderr);
	diff_command.run(COUNT_OF(words) - 1, words);
}

static int run(int argc, char **argv)
{
	struct hunt_options options = { DEFAULT_FOLDER, .plan = { .runs = DEFAULT_RUNS,
								  .jobs = 1,
								  .first_seed = random_seed() } };
	struct hunt_folder folder;
	regex_t fail_on;
	int interruption;

	options.plan.quarry.command = options_parse(&hunt_command, argc, argv, &options).words;
	if (options.fail_on) {
		compile(&fail_on, options.fail_on);
		options.plan.quarry.fail_on = &fail_on;
	}
	hunt_folder_init(&folder, options.folder);

	const enum hunt_result result = hunt_run(&options.plan, &folder, &interruption);

	if (result == HUNT_FOUND_PAIR)
		print_diff(&folder);
	hunt_folder_deinit(&folder);
	if (options.fail_on)
		regfree(&fail_on);
	/* A shell goes on with its script unless the child died of the signal. */
	if (result == HUNT_INTERRUPTED)
		raise(interruption);
	return result == HUNT_FOUND_PAIR      ? STATUS_PAIR
	       : result == HUNT_FOUND_NO_PAIR ? STATUS_NO_PAIR
					      : STATUS_TROUBLE;
}

static const char *const examples[] = {
	"calltrace hunt --timeout 10s ./flaky_test",
	"calltrace hunt pytest tests/test_shop.py::test_total",
	NULL,
};

const struct command hunt_command = {
	.name = "hunt",
	.summary = "record a flaky program until it has passed and failed, and show why",
	.description =
		"Records the program again and again, with no standard input, and varies its "
		"random bytes and the order of its threads. It keeps a run that passes as DIR/good "
		"and one that fails as DIR/bad, and prints their diff.",
	.statuses = "Exits with 0 if it found both runs, 1 if it did not, and 2 on failure.",
	.examples = examples,
	.options = table,
	.operands = OPERANDS_PROGRAM,
	.operand_usage = "[--] PROGRAM [ARG...]",
	.run = run,
};
