/* calltrace diff: its options, its files and its exit status. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "replayer/build/from_trace.h"
#include "replayer/cause/calls/describe.h"
#include "replayer/cause/calls/report.h"
#include "replayer/cause/calls/traces.h"
#include "replayer/cause/report/report.h"
#include "replayer/commands/shared_options.h"
#include "replayer/commands/standard_output.h"
#include "replayer/formats/read_tree.h"
#include "replayer/select/select.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	STATUS_SAME = 0,
	STATUS_DIFFERENT = 1,
	STATUS_TROUBLE = 2,
};

struct diff_options {
	const char *files[SIDES];
	struct noise_options noise;
	struct selection cut;
	uint64_t limit;
	bool json, quick;
};

static void take_limit(void *field, const struct option_row *row, const char *value)
{
	const bool is_number = strspn(value, "0123456789") == strlen(value);
	const uint64_t limit = is_number ? strtoull(value, NULL, 10) : 0;

	if (!limit)
		diag_fail("diff: %s takes a number from 1 up, not \"%s\"", row->name, value);
	*(uint64_t *)field = limit;
}

static void take_ignore(void *field, const struct option_row *row, const char *value)
{
	struct noise_options *noise = field;

	(void)row;
	vec_push(&noise->ignore, value);
}

static const struct option_row table[] = {
	{ "--json", .help = "print one JSON object, with every difference",
	  OPTION_FLAG(struct diff_options, json) },
	{ "--quick", .help = "compare the calls, and replay no further",
	  OPTION_FLAG(struct diff_options, quick) },
	{ "--all",
	  .help = "also compare the dynamic loader, the inside of the C library, and system calls "
		  "that only manage memory",
	  OPTION_FLAG(struct diff_options, noise.all) },
	{ "--ignore", "GLOB",
	  "leave out calls to these functions with all that is under them, and system calls on "
	  "these paths",
	  .repeats = true,
	  OPTION_INTO(take_ignore, struct noise_options, struct diff_options, noise) },
	{ OPTION_GROUP(filter_options, struct selection, struct diff_options, cut) },
	{ "--limit", "N", "list at most N differences, not as many as fit 60 lines",
	  OPTION_INTO(take_limit, uint64_t, struct diff_options, limit) },
	{ OPTION_DEBUG_DIR },
	{ 0 },
};

static bool is_standard_input(const char *file)
{
	return strcmp(file, "-") == 0;
}

static void parse_options(struct diff_options *options, int argc, char **argv)
{
	const struct operands files = options_parse(&diff_command, argc, argv, options);

	if (files.count != SIDES)
		diag_fail("diff: takes two trees or traces, but got %zu; see calltrace diff --help",
			  files.count);
	options->files[SIDE_A] = files.words[SIDE_A];
	options->files[SIDE_B] = files.words[SIDE_B];
	if (is_standard_input(options->files[SIDE_A]) && is_standard_input(options->files[SIDE_B]))
		diag_fail("diff: only one tree can come from standard input");
}

/* The descriptor of a tree file, or -1 for a trace. */
static int open_tree(const char *file, const char *name)
{
	int fd = is_standard_input(file) ? dup(STDIN_FILENO) : open(file, O_RDONLY | O_CLOEXEC);
	struct stat status;
	struct manifest manifest = { 0 };

	if (fd < 0 || fstat(fd, &status) != 0)
		diag_fail("%s: %s", name, strerror(errno));
	if (fcntl(fd, F_GETFL) & (O_PATH | O_WRONLY))
		diag_fail("%s is closed, or not open for reading", name);
	if (!S_ISDIR(status.st_mode))
		return fd;
	close(fd);
	close(manifest_open_trace(file, &manifest, FAILURE_IS_FATAL));
	manifest_deinit(&manifest);
	return -1;
}

struct reading {
	struct tree trees[SIDES];
	const char *names[SIDES];
	int fds[SIDES];
	char *found[SIDES]; /* the traces of tree files */
	char *error;	    /* in B's file; it waits, so that A's is always the one that is told */
};

static void read_side(void *context, enum side side)
{
	struct reading *reading = context;
	struct tree *tree = &reading->trees[side];

	comparison_tree_init(tree);
	if (reading->fds[side] < 0) {
		tree_from_trace(tree, &(struct tree_source){ .trace = reading->names[side],
							     .milestones = true });
		return;
	}

	char *error = tree_read_json(tree, reading->fds[side]);

	close(reading->fds[side]);
	if (side == SIDE_B)
		reading->error = error;
	else if (error)
		diag_fail("%s: %s", reading->names[side], error);
}

static void read_trees(struct reading *reading, const char *const files[SIDES])
{
	/* Both are opened first, so that a mistyped name does not wait for a large file. */
	for (enum side side = 0; side < SIDES; side++) {
		reading->names[side] =
			is_standard_input(files[side]) ? "standard input" : files[side];
		reading->fds[side] = open_tree(files[side], reading->names[side]);
	}
	/* A replay forks and waits for children, so it has the process to itself. */
	if (reading->fds[SIDE_A] >= 0 && reading->fds[SIDE_B] >= 0)
		both_sides(read_side, reading);
	else
		for (enum side side = 0; side < SIDES; side++)
			read_side(reading, side);
	if (reading->error)
		diag_fail("%s: %s", reading->names[SIDE_B], reading->error);
}

static bool wants_colour(void)
{
	const char *no_colour = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

static void find_traces(struct comparison *comparison, struct reading *reading)
{
	const char *traces[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		const char *id = reading->trees[side].trace;

		if (reading->fds[side] >= 0 && id)
			reading->found[side] = trace_find(id, reading->names[side]);
		traces[side] = reading->fds[side] < 0 ? reading->names[side] : reading->found[side];
	}
	comparison->lacks_traces = !traces[SIDE_A] || !traces[SIDE_B];
	if (!comparison->lacks_traces)
		memcpy(comparison->traces, traces, sizeof traces);
}

/* A glob may well match in one run alone. */
static void check_globs(const struct selection *cut, const struct tree trees[SIDES])
{
	struct function_table *both = functions_create();

	for (enum side side = 0; side < SIDES; side++)
		for (function_id id = 1; id < functions_limit(trees[side].functions); id++)
			functions_intern(both, functions_get(trees[side].functions, id));
	selection_check_globs(cut, both);
	functions_destroy(both);
}

/* Unless it returns true, the calls are all that can be told. */
static bool find_cause(struct comparison *comparison, const struct call_verdict *calls,
		       struct verdict *verdict)
{
	if (!comparison->traces[SIDE_A])
		return false;
	if (verdict_reach(verdict, comparison->traces, calls->count && !calls->is_only_exit)) {
		comparison->output_differs = verdict_output_differs(verdict);
		return true;
	}
	diag_warn("warning: no cause was looked for: %s", pair_failure(&verdict->pair));
	verdict_deinit(verdict);
	return false;
}

static void add_to_json(void *comparison, const struct call_verdict *calls, struct output *out)
{
	struct verdict verdict;

	if (!find_cause(comparison, calls, &verdict))
		return;
	verdict_write_json(out, &verdict);
	verdict_deinit(&verdict);
}

static bool report_text(struct comparison *comparison, uint64_t limit, struct output *out)
{
	struct call_report *report = call_report_create(comparison, limit, wants_colour());
	const bool differ = call_report_verdict(report)->count != 0;
	struct verdict verdict;
	struct draft draft;

	draft_init(&draft);
	if (find_cause(comparison, call_report_verdict(report), &verdict)) {
		verdict_print(draft.file, &verdict, comparison, report, wants_colour());
		verdict_deinit(&verdict);
	} else {
		call_report_print(draft.file, report);
	}
	call_report_destroy(report);

	AUTO_FREE char *text = draft_finish(&draft);

	output_text(out, text);
	return differ;
}

static int compare_files(const struct diff_options *options, struct output *out)
{
	struct reading reading = { 0 };
	struct comparison comparison;
	const struct report_hook hook = { add_to_json, &comparison };

	read_trees(&reading, options->files);
	if (selection_has_globs(&options->cut))
		check_globs(&options->cut, reading.trees);
	comparison_init(&comparison, reading.trees, reading.names, &options->noise);
	if (!options->quick)
		find_traces(&comparison, &reading);
	vec_each(warning, &comparison.warnings)
		diag_warn("warning: %s", *warning);

	bool differ = options->json ? report_json(&comparison, options->limit, &hook, out)
				    : report_text(&comparison, options->limit, out);
	bool partial = comparison_is_partial(&comparison);

	comparison_deinit(&comparison);
	for (enum side side = 0; side < SIDES; side++) {
		comparison_tree_deinit(&reading.trees[side]);
		free(reading.found[side]);
	}
	return differ ? STATUS_DIFFERENT : partial ? STATUS_TROUBLE : STATUS_SAME;
}

static int run(int argc, char **argv)
{
	struct diff_options options = { .noise.cut = &options.cut };
	struct output out;

	parse_options(&options, argc, argv);
	output_init(&out, STDOUT_FILENO);

	const int status = compare_files(&options, &out);

	vec_free(&options.noise.ignore);
	selection_deinit(&options.cut);
	standard_output_check(output_finish(&out));
	return status;
}

static const char *const examples[] = {
	"calltrace record -o good.dir ./prog good.txt",
	"calltrace record -o bad.dir ./prog bad.txt",
	"calltrace diff good.dir bad.dir",
	NULL,
};

const struct command diff_command = {
	.name = "diff",
	.summary = "show where two runs parted, and why",
	.description =
		"Compares a good run, A, with a bad one, B. It names what went wrong in B, the "
		"input or the code that caused it, and the lines between. Each run is a trace, a "
		"tree file, or - for a tree on standard input. Trees whose traces are not found "
		"give only the calls that differ.",
	.statuses =
		"Exits with 0 if the calls are the same, 1 if they differ, and 2 on failure, or if "
		"there is no difference but a tree is partial.",
	.examples = examples,
	.options = table,
	.operands = OPERANDS_FILES,
	.operand_usage = "A B",
	.run = run,
};
