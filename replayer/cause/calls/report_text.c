/* A diff's report for people: the first difference in full, what may explain it, then the rest. */
#include "common/base/text.h"
#include "replayer/cause/calls/describe.h"
#include "replayer/cause/calls/report.h"

#include <inttypes.h>

enum {
	BRIEF_CALLS = 3,
	FIRST_CALLS = 6,
	PATH_LINES = 21,
	PATH_LINES_WITH_VALUES = 12,
	CLOSEUP_LINES = 9,
	INPUT_LINES = 6,	  /* before the first difference; half as many after it */
	DIFFERENCES_MAX = 100000, /* counted, unless more are to be listed */
};

/* Like differences, described by the first of them. */
struct group {
	struct brief brief;
	uint64_t count; /* of differences */
	uint64_t times; /* that they happened */
};

struct call_report {
	struct comparison *comparison;
	bool colour;
	uint64_t limit;
	VEC(struct group) groups;
	struct map group_numbers; /* by likeness */
	struct call_verdict verdict;
	char *first_in_full;
	uint64_t first_position;
	struct closeup closeup;
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void note_first(struct call_report *report, const struct difference *difference)
{
	struct comparison *comparison = report->comparison;
	struct draft draft;

	closeup_aim(&report->closeup, comparison, difference);
	draft_init(&draft);
	describe_in_full(draft.file, comparison->views, difference,
			 comparison->traces[SIDE_A] ? PATH_LINES_WITH_VALUES : PATH_LINES,
			 report->colour);
	report->first_in_full = draft_finish(&draft);
	report->first_position = difference->position;
	report->verdict.thread = difference->thread;
	report->verdict.is_only_exit = !report->closeup.calls_differ;
}

static void add_group(struct call_report *report, const struct difference *difference)
{
	const struct brief brief =
		describe_briefly(report->comparison->views, difference,
				 report->groups.count ? BRIEF_CALLS : FIRST_CALLS);

	if (!report->groups.count)
		note_first(report, difference);
	vec_push(&report->groups, (struct group){ .brief = brief });
	map_set(&report->group_numbers, difference->likeness, report->groups.count);
}

static bool add_difference(void *context, const struct difference *difference)
{
	struct call_report *report = context;

	report->verdict.truncated = report->verdict.count == MAX(report->limit, DIFFERENCES_MAX);
	if (report->verdict.truncated)
		return false;
	report->verdict.count++;
	if (!map_get(&report->group_numbers, difference->likeness) &&
	    report->groups.count < (report->limit ? report->limit : REPORT_LINES))
		add_group(report, difference);

	uint64_t number = map_get(&report->group_numbers, difference->likeness);

	if (number) {
		struct group *group = &report->groups.items[number - 1];

		group->count++;
		group->times = count_add(group->times, difference->times);
	}
	return true;
}

struct call_report *call_report_create(struct comparison *comparison, uint64_t limit, bool colour)
{
	struct call_report *report = xcalloc(1, sizeof *report);

	*report =
		(struct call_report){ .comparison = comparison, .colour = colour, .limit = limit };
	align_views(comparison->views, add_difference, report);
	return report;
}

void call_report_destroy(struct call_report *report)
{
	vec_each(group, &report->groups)
		brief_deinit(&group->brief);
	closeup_deinit(&report->closeup);
	vec_free(&report->groups);
	map_deinit(&report->group_numbers);
	free(report->first_in_full);
	free(report);
}

const struct call_verdict *call_report_verdict(const struct call_report *report)
{
	return &report->verdict;
}

const struct closeup *call_report_closeup(struct call_report *report)
{
	closeup_take(&report->closeup, report->comparison);
	return &report->closeup;
}

void call_report_print_closeup(FILE *out, struct call_report *report, size_t lines)
{
	closeup_print(out, call_report_closeup(report), lines, report->colour);
}

/* The place gives way to the change, but keeps a third of the line. */
static void print_brief(FILE *out, const char *lead, const struct brief *brief, const char *end)
{
	const char *colon = *brief->place ? ": " : "";
	const size_t room = REPORT_COLUMNS - fit_width(lead) - strlen(colon) - fit_width(end);
	AUTO_FREE char *change =
		fit_middle(brief->change, room - MIN(fit_width(brief->place), room / 3));
	AUTO_FREE char *place = fit_middle(brief->place, room - fit_width(change));

	fprintf(out, "%s%s%s%s%s\n", lead, place, colon, change, end);
}

static void print_no_difference(FILE *out, const struct comparison *comparison)
{
	const uint64_t calls = comparison->views[SIDE_A].total.shown;

	if (comparison->warnings.count)
		fputs("No difference in what could be compared; see the warnings.\n", out);
	else
		fprintf(out, "No difference in %" PRIu64 " call%s.\n", calls, plural(calls));
}

void call_report_print_first(FILE *out, const struct call_report *report)
{
	static const char lead[] = "First difference in the calls: ";

	if (!report->verdict.count || report->verdict.is_only_exit) {
		print_no_difference(out, report->comparison);
		return;
	}

	const struct brief *brief = &report->groups.items[0].brief;

	if (fit_width(brief->place) + fit_width(brief->change) + sizeof lead < REPORT_COLUMNS) {
		print_brief(out, lead, brief, "");
		return;
	}

	AUTO_FREE char *place = fit_middle(brief->place, REPORT_COLUMNS - sizeof lead);

	fprintf(out, "%s%s%s\n", lead, place, *place ? ":" : "");
	print_brief(out, "    ", &(struct brief){ "", brief->change }, "");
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
	size_t column = 0;

	for (enum noise noise = 0; noise < NOISE_NONE; noise++) {
		const uint64_t count = comparison_hidden(comparison, noise);

		if (!count)
			continue;

		const char *words = noise_names[noise].words;
		AUTO_FREE char *item =
			column ? xasprintf("%" PRIu64 " %s", count, words)
			       : xasprintf("Left out of the two trees: %" PRIu64 " call%s %s",
					   count, plural(count), words);
		const bool fits = column && column + strlen(item) + strlen(", .") <= REPORT_COLUMNS;

		fprintf(out, "%s%s", fits ? ", " : column ? ",\n" : "\n", item);
		column = (fits ? column + strlen(", ") : 0) + strlen(item);
	}
	if (column)
		fputs(comparison->views->options->all
			      ? ".\n"
			      : ".\n--all compares those too, unless --ignore names them.\n",
		      out);
}

static void print_agreement(FILE *out, struct call_report *report)
{
	struct comparison *comparison = report->comparison;

	fputc('\n', out);
	print_no_difference(out, comparison);
	call_report_print_closeup(out, report, CLOSEUP_LINES);
	print_inputs(out, &comparison->inputs, "Inputs that differed, with no effect on the calls",
		     INPUT_LINES, 0, UINT64_MAX);
	print_hidden(out, comparison);
}

static void print_first(FILE *out, struct call_report *report)
{
	const struct group *first = report->groups.items;

	fprintf(out, "\n%s%" PRIu64 " difference%s%s thread ",
		report->verdict.truncated ? "More than " : "", report->verdict.count,
		plural(report->verdict.count),
		report->verdict.count == 1 ? ", in" : ". The first is in");
	text_print_escaped(out, report->verdict.thread);
	fprintf(out, ":\n%s", report->first_in_full);
	if (first->times > 1)
		fprintf(out, "This happened %" PRIu64 " times.\n", first->times);
	call_report_print_closeup(out, report, CLOSEUP_LINES);
	print_inputs(out, &report->comparison->inputs, "Inputs that differed before it",
		     INPUT_LINES, 0, report->first_position ? report->first_position - 1 : 0);
}

void call_report_print_further(FILE *out, const struct call_report *report, size_t lines)
{
	const size_t lines_around = 2; /* the title, and what was not shown */
	uint64_t rest = report->verdict.count;

	rest -= rest ? report->groups.items[0].count : 0;
	if (!rest || (!report->limit && lines < lines_around))
		return;
	fputs("Next differences:\n", out);
	for (size_t i = 1; i < report->groups.count && (report->limit || i + lines_around <= lines);
	     i++) {
		const struct group *group = &report->groups.items[i];
		AUTO_FREE char *times = xasprintf("  (×%" PRIu64 ")", group->times);

		print_brief(out, "    ", &group->brief, group->times > 1 ? times : "");
		rest -= group->count;
	}
	if (rest)
		fprintf(out, "    %s%" PRIu64 " not shown; --limit N lists more, and --json all\n",
			report->verdict.truncated ? "more than " : "", rest);
}

static void print_missing_traces(FILE *out, const struct call_report *report)
{
	const struct comparison *comparison = report->comparison;

	if (!comparison->lacks_traces)
		return;
	if (comparison->views[SIDE_A].tree->trace && comparison->views[SIDE_B].tree->trace)
		fputs("The trees' traces were not found beside them or in this folder, so only "
		      "the calls were compared.\n",
		      out);
	else if (report->verdict.count)
		fputs("Tree files hold only calls; the traces give more, such as branches and "
		      "values.\n",
		      out);
}

static void print_differences(struct draft *draft, struct call_report *report)
{
	struct draft ending;

	print_first(draft->file, report);
	draft_init(&ending);
	print_inputs(ending.file, &report->comparison->inputs, "Inputs that differed later",
		     INPUT_LINES / 2, MAX(report->first_position, 1), UINT64_MAX);
	print_hidden(ending.file, report->comparison);
	print_missing_traces(ending.file, report);

	const size_t end = REPORT_LINES - draft_lines(&ending);
	AUTO_FREE char *ending_text = draft_finish(&ending);

	if (report->verdict.count > report->groups.items[0].count)
		fputc('\n', draft->file);
	call_report_print_further(draft->file, report, end - MIN(end, draft_lines(draft)));
	fputs(ending_text, draft->file);
}

void call_report_print(FILE *out, struct call_report *report)
{
	struct draft draft;

	draft_init(&draft);
	call_report_print_header(draft.file, report->comparison, NULL);
	if (report->groups.items) {
		print_differences(&draft, report);
	} else {
		print_agreement(draft.file, report);
		print_missing_traces(draft.file, report);
	}

	AUTO_FREE char *text = draft_finish(&draft);

	fit_print_lines(out, text);
}
