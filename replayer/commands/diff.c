/* The diff command: its options, its files and its exit status. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/options.h"
#include "common/symbols/debug_folders.h"
#include "replayer/build/from_trace.h"
#include "replayer/cause/report.h"
#include "replayer/formats/read_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define STORE_BUDGET MIB(40) /* for each tree */

enum {
	STATUS_SAME = 0,
	STATUS_DIFFERENT = 1,
	STATUS_TROUBLE = 2,
};

static const char help[] =
	"Usage: calltrace diff [--json] [--all] [--ignore GLOB] [--limit N] A B\n"
	"\n"
	"Compares two runs, and shows where their calls differ. Each is a trace, a tree file,\n"
	"or - for a tree on standard input. Two traces also give the branch where the runs\n"
	"parted, and the arguments and results around it.\n"
	"\n"
	"Options:\n"
	"  --json         print one JSON object, with every difference\n"
	"  --all          also compare the dynamic loader, the inside of the C library, and\n"
	"                 system calls that only manage memory\n"
	"  --ignore GLOB  leave out calls to these functions with all that is under them, and\n"
	"                 system calls on these paths; may be given more than once\n"
	"  --limit N      list at most N differences, not as many as fit 60 lines\n"
	"  --debug-dir DIR\n"
	"                 also look here for separate debug files; may be repeated\n"
	"  -h, --help     print this help\n"
	"\n"
	"Exit status: 0 same, 1 different, 2 trouble, or no difference but a tree is partial.\n"
	"\n"
	"Example:\n"
	"  calltrace record -o good.dir ./prog good.txt\n"
	"  calltrace record -o bad.dir ./prog bad.txt\n"
	"  calltrace diff good.dir bad.dir\n";

struct diff_options {
	const char *files[SIDES];
	struct noise_options noise;
	uint64_t limit;
	bool json;
};

static uint64_t parse_limit(const char *text)
{
	uint64_t limit = strspn(text, "0123456789") == strlen(text) ? strtoull(text, NULL, 10) : 0;

	if (!limit)
		diag_fail("diff: --limit takes a number from 1 up, not \"%s\"", text);
	return limit;
}

static bool is_standard_input(const char *file)
{
	return strcmp(file, "-") == 0;
}

static void parse_options(struct diff_options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "all", no_argument, NULL, 'a' },
		{ "ignore", required_argument, NULL, 'i' },
		{ "limit", required_argument, NULL, 'l' },
		{ "debug-dir", required_argument, NULL, 'G' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};

	for (int option; (option = options_next(argc, argv, ":h", known, help)) >= 0;) {
		if (option == 'i')
			vec_push(&options->noise.ignore, optarg);
		if (option == 'l')
			options->limit = parse_limit(optarg);
		if (option == 'G')
			debug_folders_add(optarg);
		options->json |= option == 'j';
		options->noise.all |= option == 'a';
	}
	if (argc - optind != SIDES)
		diag_fail("diff: takes two trees or traces, but got %d; see calltrace diff --help",
			  argc - optind);
	options->files[SIDE_A] = argv[optind];
	options->files[SIDE_B] = argv[optind + 1];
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
	if (!S_ISDIR(status.st_mode))
		return fd;
	close(fd);
	close(manifest_open_trace(file, &manifest));
	manifest_deinit(&manifest);
	return -1;
}

struct reading {
	struct tree trees[SIDES];
	const char *names[SIDES];
	int fds[SIDES];
	char *error; /* in B's file; it waits, so that A's is always the one that is told */
};

static void read_side(void *context, enum side side)
{
	struct reading *reading = context;
	struct tree *tree = &reading->trees[side];

	*tree = (struct tree){ .functions = functions_create() };
	tree->store = store_create(STORE_BUDGET);
	if (reading->fds[side] < 0) {
		tree_from_trace(tree, &(struct tree_source){ .trace = reading->names[side] });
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

static int compare_files(const struct diff_options *options, struct output *out)
{
	struct reading reading = { 0 };
	struct tree *trees = reading.trees;
	struct comparison comparison;

	read_trees(&reading, options->files);
	comparison_init(&comparison, trees, reading.names, &options->noise);
	for (enum side side = 0; side < SIDES; side++)
		comparison.views[side].is_trace = reading.fds[side] < 0;
	vec_each(warning, &comparison.warnings)
		diag_warn("warning: %s", *warning);

	bool differ = options->json ? report_json(&comparison, options->limit, out)
				    : report_text(&comparison, options->limit, wants_colour(), out);
	bool partial = comparison_is_partial(&comparison);

	comparison_deinit(&comparison);
	for (enum side side = 0; side < SIDES; side++) {
		store_destroy(trees[side].store);
		functions_destroy(trees[side].functions);
		tree_deinit(&trees[side]);
	}
	return differ ? STATUS_DIFFERENT : partial ? STATUS_TROUBLE : STATUS_SAME;
}

int diff_command(int argc, char **argv)
{
	struct diff_options options = { 0 };
	struct output out;

	parse_options(&options, argc, argv);
	output_init(&out, STDOUT_FILENO);

	const int status = compare_files(&options, &out);

	vec_free(&options.noise.ignore);

	int error = output_finish(&out);

	if (error && error != -EPIPE)
		diag_fail("cannot write to standard output: %s", strerror(-error));
	return status;
}
