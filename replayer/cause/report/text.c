/* Prints a verdict on one screen: the symptom, the cause, the way between them, and the rest. */
#include "common/base/text.h"
#include "replayer/cause/calls/describe.h"
#include "replayer/cause/report/report.h"
#include "replayer/moments/where.h"

#include <stdlib.h>
#include <string.h>

enum {
	TOP_LINES = 30, /* that have the cause and all the steps */
	STEP_ROWS_MIN = 6,
	UNRELATED_LINES = 2,
	CLOSEUP_LINES = 16,
	FURTHER_LINES = 6,
	SIDE_COLUMNS = REPORT_COLUMNS - (sizeof "- A:  " - 1),
};

static const char *const standing_texts[] = {
	[STANDING_WEAKER] = "Perhaps also",
	[STANDING_RIVAL] = "Or",
	[STANDING_ON_WAY] = "By way of",
};

struct printer {
	struct draft draft;
	FILE *out;
	const struct verdict *verdict;
	bool colour;
};

/* `absent` stands for a text that is NULL; with none, that run gets no line. */
static void print_sides(const struct printer *printer, const char *a, const char *b,
			const char *absent)
{
	const char *texts[SIDES] = { a ? a : absent, b ? b : absent };
	char *escaped[SIDES], *fitted[SIDES];

	for (enum side side = 0; side < SIDES; side++)
		escaped[side] = text_escaped(!texts[side]   ? ""
					     : *texts[side] ? texts[side]
							    : "(empty)");
	fit_pair(fitted, (const char *const *)escaped, SIDE_COLUMNS);
	for (enum side side = 0; side < SIDES; side++) {
		if (texts[side]) {
			describe_side_start(printer->out, side, printer->colour);
			fputs(fitted[side], printer->out);
			describe_side_end(printer->out, printer->colour);
		}
		free(escaped[side]);
		free(fitted[side]);
	}
}

static void print_symptom(const struct printer *printer)
{
	const struct symptom *symptom = &printer->verdict->symptom;
	const struct sign *sign = symptom->signs.count ? symptom->signs.items : NULL;

	if (symptom->kind == SYMPTOM_NONE)
		fputs("\nThe runs printed and ended the same, but made other calls.\n",
		      printer->out);
	if (symptom->summary) {
		fputs(symptom->kind == SYMPTOM_NONE ? "But " : "\nSymptom: ", printer->out);
		text_print_escaped(printer->out, symptom->summary);
		fputc('\n', printer->out);
		if (sign && sign->kind == SIGN_BYTES)
			print_sides(printer, sign->texts[SIDE_A], sign->texts[SIDE_B],
				    "(no such line)");
	}
}

static char *title_of(const struct cause *cause)
{
	const struct code_change *code = cause->code;

	if (!code)
		return text_escaped(cause->input ? cause->input->title : cause->race->title);

	const char *src = code->src[SIDE_B] ? code->src[SIDE_B] : code->src[SIDE_A];
	AUTO_FREE char *title = xasprintf("the code %s %s, in %s",
					  !code->src[SIDE_B]   ? "that A had at"
					  : !code->src[SIDE_A] ? "that was added at"
							       : "that changed at",
					  basename(src), code->function);

	return text_escaped(title);
}

static bool has_source(const struct code_change *code, enum side side)
{
	return !code->texts[side] || !code->details[side] ||
	       strcmp(code->texts[side], code->details[side]) != 0;
}

/* Source is not set against instructions. The steps have the line that there is. */
static const char *code_text(const struct code_change *code, enum side side)
{
	return !has_source(code, other_side(side)) && code->details[side] ? code->details[side]
									  : code->texts[side];
}

static void print_values(const struct printer *printer, const struct cause *cause)
{
	if (cause->race)
		print_sides(printer, cause->race->orders[SIDE_A], cause->race->orders[SIDE_B],
			    NULL);
	else if (cause->code)
		print_sides(printer, code_text(cause->code, SIDE_A), code_text(cause->code, SIDE_B),
			    "(no such line)");
	else if (cause->input->is_module
			 ? cause->input->has_moved
			 : cause->input->values[SIDE_A] || cause->input->values[SIDE_B])
		print_sides(printer, cause->input->values[SIDE_A], cause->input->values[SIDE_B],
			    cause->input->kind == ORIGIN_ENV ? "(not set)" : "(none)");
}

static bool is_certain(const cause_list *causes)
{
	for (size_t i = 1; i < causes->count; i++)
		if (causes->items[i].standing == STANDING_RIVAL)
			return false;
	return causes->count && causes->items->evidence == EVIDENCE_TRACED;
}

/* It says no more than is known. */
static const char *heading_of(const cause_list *causes)
{
	const struct cause *first = causes->items;

	if (first->evidence == EVIDENCE_GUESSED)
		return "Possible cause";
	return is_certain(causes) ? "Cause" : "Likely cause";
}

static void print_causes(const struct printer *printer)
{
	const struct verdict *verdict = printer->verdict;
	FILE *out = printer->out;

	fputc('\n', out);
	if (!verdict->causes.count)
		fputs("No cause was found: no input or code that differs could be tied to it.\n",
		      out);
	vec_each(cause, &verdict->causes) {
		AUTO_FREE char *title = title_of(cause);
		const bool is_first = cause == verdict->causes.items;

		fprintf(out, "%s: %s",
			is_first ? heading_of(&verdict->causes) : standing_texts[cause->standing],
			title);
		if (is_first && cause->reason)
			fprintf(out,
				fit_width(title) + strlen(cause->reason) +
							sizeof "Possible cause:  ()" >
						REPORT_COLUMNS
					? "\n  (%s)"
					: " (%s)",
				cause->reason);
		fputc('\n', out);
		if (is_first || cause->standing != STANDING_WEAKER)
			print_values(printer, cause);
	}
	if (verdict->has_run_out &&
	    (!verdict->causes.count || verdict->causes.items->evidence != EVIDENCE_TRACED))
		fputs("The search ran out of its budget, and this is what it had by then.\n", out);
}

static void print_unrelated(const struct printer *printer, const char *lead)
{
	const struct verdict *verdict = printer->verdict;
	const size_t room = REPORT_COLUMNS - sizeof " and 1000000 more.";
	size_t column = strlen(lead), lines = 1, shown = 0;

	if (!verdict->unrelated.count)
		return;
	fputs(lead, printer->out);
	for (; shown < verdict->unrelated.count; shown++) {
		AUTO_FREE char *escaped = text_escaped(verdict->unrelated.items[shown]);
		AUTO_FREE char *name = fit_middle(escaped, REPORT_COLUMNS / 2);
		const bool wraps = shown && column + fit_width(name) > room;

		if (wraps && lines++ == UNRELATED_LINES)
			break;
		fprintf(printer->out, "%s%s", !shown ? " " : wraps ? ",\n  " : ", ", name);
		column = (wraps ? 0 : column) + strlen(", ") + fit_width(name);
	}
	if (shown < verdict->unrelated.count)
		fprintf(printer->out, " and %zu more", verdict->unrelated.count - shown);
	fputs(".\n", printer->out);
}

static unsigned appeal_of(const struct step *step)
{
	const bool is_own = step->site.src && !step->is_in_library;

	return (step->is_parting ? 2U : 0) + (is_own ? 4 : 0) + (is_own && step->site.is_direct);
}

/* The first place in the user's code where the runs parted, or else the next best. */
static const struct step *step_to_visit(const step_list *steps)
{
	const struct step *best = NULL;

	vec_each(step, steps)
		if (step->side == SIDE_B && step->moment.pc &&
		    (!best || appeal_of(step) > appeal_of(best)))
			best = step;
	return best;
}

static void print_advice(const struct printer *printer)
{
	const struct verdict *verdict = printer->verdict;
	const struct input_change *first =
		verdict->causes.count ? verdict->causes.items->input : NULL;
	const struct step *step = step_to_visit(&verdict->steps);

	if (first && first->kind == ORIGIN_RANDOM)
		fputs("To give every run the same random bytes, record them with --seed N.\n",
		      printer->out);
	if (!step)
		return;

	AUTO_FREE char *word = text_shell_word(verdict->pair.runs[SIDE_B].trace);

	fprintf(printer->out, "Look around: calltrace debug --at %s %s\n",
		moment_text(step->moment).text, word);
}

static size_t lines_left(const struct printer *printer, size_t limit)
{
	return limit - MIN(limit, draft_lines(&printer->draft));
}

static void print_findings(struct printer *printer, struct call_report *calls)
{
	const struct verdict *verdict = printer->verdict;
	const bool is_traced =
		verdict->causes.count && verdict->causes.items->evidence == EVIDENCE_TRACED;
	FILE *out = printer->out;

	print_symptom(printer);
	print_causes(printer);
	if (verdict->steps.count) {
		fputc('\n', out);
		steps_print(out, verdict,
			    verdict->leads_to_cause ? "How it led there"
						    : "As far as it was followed",
			    MAX(lines_left(printer, TOP_LINES - 1), STEP_ROWS_MIN));
	}
	fputc('\n', out);
	print_unrelated(printer, is_certain(&verdict->causes)
					 ? "Also different, with no part in it:"
					 : "Also different:");
	call_report_print_first(out, calls);
	if (!is_traced)
		call_report_print_closeup(out, calls, CLOSEUP_LINES);
	call_report_print_further(
		out, calls,
		is_traced ? 0 : MIN(lines_left(printer, REPORT_LINES - 2), FURTHER_LINES));
	print_advice(printer);
}

void verdict_print(FILE *out, const struct verdict *verdict, const struct comparison *comparison,
		   struct call_report *calls, bool colour)
{
	struct printer printer = { .verdict = verdict, .colour = colour };

	draft_init(&printer.draft);
	printer.out = printer.draft.file;
	call_report_print_header(printer.out, comparison,
				 (const char *const *)verdict->symptom.endings);
	if (verdict->symptom.kind != SYMPTOM_NONE || call_report_verdict(calls)->count) {
		print_findings(&printer, calls);
	} else {
		fputc('\n', printer.out);
		call_report_print_first(printer.out, calls);
		print_unrelated(&printer, "Different, with no effect:");
	}

	AUTO_FREE char *text = draft_finish(&printer.draft);

	fit_print_lines(out, text);
}
