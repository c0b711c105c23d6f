/* A diff's report for people: the first difference in full, what may explain it, then the rest. */
#include "common/base/text.h"
#include "replayer/cause/calls/closeup.h"
#include "replayer/cause/calls/describe.h"
#include "replayer/cause/calls/report.h"

#include <inttypes.h>

enum {
	SCREEN_LINES = 60,
	PATH_LINES = 21,
	PATH_LINES_WITH_VALUES = 12,
	INPUT_LINES = 6,	  /* before the first difference; half as many after it */
	COMMAND_MAX = 100,	  /* bytes of a command that are worth printing */
	DIFFERENCES_MAX = 100000, /* counted, unless more are to be listed */
};

/* Like differences, described by the first of them. */
struct group {
	char *text;
	uint64_t count; /* of differences */
	uint64_t times; /* that they happened */
};

struct text_report {
	struct comparison *comparison;
	bool colour;
	uint64_t limit;
	VEC(struct group) groups;
	struct map group_numbers; /* by likeness */
	uint64_t count;
	bool truncated;
	const char *first_thread;
	uint64_t first_position;
	struct closeup closeup;
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void add_group(struct text_report *report, const struct difference *difference)
{
	struct draft draft;

	draft_init(&draft);
	if (report->groups.count) {
		describe_briefly(draft.file, report->comparison->views, difference);
	} else {
		closeup_take(&report->closeup, report->comparison->views, difference);
		describe_in_full(draft.file, report->comparison->views, difference,
				 report->closeup.has_probes || report->closeup.has_mismatch
					 ? PATH_LINES_WITH_VALUES
					 : PATH_LINES,
				 report->colour);
		report->first_thread = difference->thread;
		report->first_position = difference->position;
	}
	vec_push(&report->groups, (struct group){ .text = draft_finish(&draft) });
	map_set(&report->group_numbers, difference->likeness, report->groups.count);
}

static bool add_difference(void *context, const struct difference *difference)
{
	struct text_report *report = context;

	report->truncated = report->count == MAX(report->limit, DIFFERENCES_MAX);
	if (report->truncated)
		return false;
	report->count++;
	if (!map_get(&report->group_numbers, difference->likeness) &&
	    report->groups.count < (report->limit ? report->limit : SCREEN_LINES))
		add_group(report, difference);

	uint64_t number = map_get(&report->group_numbers, difference->likeness);

	if (number) {
		struct group *group = &report->groups.items[number - 1];

		group->count++;
		group->times = count_add(group->times, difference->times);
	}
	return true;
}

static void print_run(FILE *out, const char *letter, const struct view *view)
{
	size_t printed = 0;

	fprintf(out, "%s: ", letter);
	text_print_escaped(out, view->name);
	fputs("  (", out);
	for (size_t i = 0; i < view->tree->command.count; i++) {
		const char *word = view->tree->command.items[i];

		fputs(i ? " " : "", out);
		printed += strlen(word) + 1;
		if (printed > COMMAND_MAX) {
			fputs("…", out);
			break;
		}
		text_print_escaped(out, word);
	}
	fputs(printed ? "; " : "", out);
	describe_exit(out, view->tree->exit);
	fputs(")\n", out);
}

/* Those from position `start` up to `end`. */
static void print_inputs(FILE *out, const struct reads *inputs, const char *title, size_t lines,
			 uint64_t start, uint64_t end)
{
	size_t count = 0;

	for (size_t i = 0; i < inputs->count; i++) {
		const struct changed_read *input = &inputs->items[i];

		if (input->position < start || input->position > end || ++count > lines)
			continue;
		if (count == 1)
			fprintf(out, "\n%s:\n", title);
		fputs("    ", out);
		text_print_escaped(out, input->path);
		fputs(input->module ? "  (the module changed)\n" : "  (other bytes were read)\n",
		      out);
	}
	if (count > lines)
		fprintf(out, "    and %zu more, which --json lists\n", count - lines);
}

static void print_hidden(FILE *out, const struct comparison *comparison)
{
	const char *lead = "\nLeft out of the two trees:";
	bool any = false;

	for (enum noise noise = 0; noise < NOISE_NONE; noise++) {
		uint64_t count = comparison_hidden(comparison, noise);

		if (!count)
			continue;
		fprintf(out, "%s %" PRIu64 " ", any ? "," : lead, count);
		if (!any)
			fprintf(out, "call%s ", plural(count));
		fputs(noise_names[noise].words, out);
		any = true;
	}
	if (any)
		fputs(comparison->views->options->all
			      ? ".\n"
			      : ".\n--all compares those too, unless --ignore names them.\n",
		      out);
}

static void print_agreement(FILE *out, struct text_report *report)
{
	struct comparison *comparison = report->comparison;
	uint64_t calls = comparison->views[SIDE_A].total.shown;

	if (comparison->warnings.count)
		fputs("\nNo difference in what could be compared; see the warnings.\n", out);
	else
		fprintf(out, "\nNo difference in %" PRIu64 " call%s.\n", calls, plural(calls));
	closeup_take(&report->closeup, comparison->views, NULL);
	closeup_print(out, &report->closeup, SCREEN_LINES, report->colour);
	print_inputs(out, &comparison->inputs, "Inputs that differed, with no effect on the calls",
		     INPUT_LINES, 0, UINT64_MAX);
	print_hidden(out, comparison);
}

static void print_first(FILE *out, const struct text_report *report)
{
	const struct group *first = report->groups.items;

	fprintf(out, "\n%s%" PRIu64 " difference%s%s thread ",
		report->truncated ? "More than " : "", report->count, plural(report->count),
		report->count == 1 ? ", in" : ". The first is in");
	text_print_escaped(out, report->first_thread);
	fprintf(out, ":\n%s", first->text);
	if (first->times > 1)
		fprintf(out, "This happened %" PRIu64 " times.\n", first->times);
	print_inputs(out, &report->comparison->inputs, "Inputs that differed before it",
		     INPUT_LINES, 0, report->first_position ? report->first_position - 1 : 0);
}

/* Takes three lines besides those of the groups. */
static void print_next(FILE *out, const struct text_report *report, size_t groups)
{
	uint64_t rest = report->count - report->groups.items[0].count;

	if (rest)
		fputs("\nNext differences:\n", out);
	for (size_t i = 1; i < MIN(groups + 1, report->groups.count); i++) {
		const struct group *group = &report->groups.items[i];

		fprintf(out, "    %s", group->text);
		if (group->times > 1)
			fprintf(out, "  (×%" PRIu64 ")", group->times);
		fputc('\n', out);
		rest -= group->count;
	}
	if (rest)
		fprintf(out, "    %s%" PRIu64 " not shown; --limit N lists more, and --json all\n",
			report->truncated ? "more than " : "", rest);
}

static void print_differences(struct draft *draft, const struct text_report *report)
{
	const size_t lines_around_groups = 3;
	const struct view *views = report->comparison->views;
	struct draft ending;

	print_first(draft->file, report);
	draft_init(&ending);
	print_inputs(ending.file, &report->comparison->inputs, "Inputs that differed later",
		     INPUT_LINES / 2, MAX(report->first_position, 1), UINT64_MAX);
	print_hidden(ending.file, report->comparison);
	if (!views[SIDE_A].is_trace || !views[SIDE_B].is_trace)
		fputs("Tree files hold only calls; the traces give more, such as branches and "
		      "values.\n",
		      ending.file);

	size_t end = SCREEN_LINES - draft_lines(&ending) - lines_around_groups;

	closeup_print(draft->file, &report->closeup, end - draft_lines(draft), report->colour);

	size_t room = end - MIN(end, draft_lines(draft));
	AUTO_FREE char *ending_text = draft_finish(&ending);

	print_next(draft->file, report, report->limit ? report->groups.count : room);
	fputs(ending_text, draft->file);
}

bool report_text(struct comparison *comparison, uint64_t limit, bool colour, struct output *out)
{
	struct text_report report = { .comparison = comparison, .colour = colour, .limit = limit };
	struct draft draft;

	align_views(comparison->views, add_difference, &report);
	draft_init(&draft);
	print_run(draft.file, "A", &comparison->views[SIDE_A]);
	print_run(draft.file, "B", &comparison->views[SIDE_B]);
	if (report.groups.items)
		print_differences(&draft, &report);
	else
		print_agreement(draft.file, &report);

	AUTO_FREE char *text = draft_finish(&draft);

	output_text(out, text);
	vec_each(group, &report.groups)
		free(group->text);
	closeup_deinit(&report.closeup);
	vec_free(&report.groups);
	map_deinit(&report.group_numbers);
	return report.count != 0;
}
