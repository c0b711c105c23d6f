/* Writes an answer for people. */
#include "common/base/names.h"
#include "common/base/text.h"
#include "replayer/calls/shorten.h"
#include "replayer/flow/why.h"

#include <inttypes.h>
#include <string.h>

enum column {
	COLUMN_THREAD,
	COLUMN_FUNCTION,
	COLUMN_PLACE,
	COLUMN_TEXT,
	COLUMN_VALUE,
	COLUMNS
};

enum {
	SOURCE_WIDTH = 64,
	VALUE_WIDTH = 56,
	DETAIL_WIDTH = 100,
	GUTTER = 2,
};

static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text; width++)
		text += MAX(text_sequence_length(text), 1);
	return width;
}

/* Safe for a terminal, and of so many characters at most. The caller frees it. */
static char *fitted(const char *text, size_t width)
{
	AUTO_FREE char *safe = text_escaped(text ? text : "");
	const char *end = safe;

	if (width_of(safe) <= width)
		return xstrdup(safe);
	while (--width)
		end += MAX(text_sequence_length(end), 1);
	return xasprintf("%.*s…", (int)(end - safe), safe);
}

static const char *last_part(const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash ? slash + 1 : path;
}

static const char *place_of(const struct flow_site *site)
{
	return site->src ? last_part(site->src) : site->function;
}

static char *label_line(const struct label *label)
{
	AUTO_FREE char *value = fitted(label->value, VALUE_WIDTH);
	AUTO_FREE char *name = fitted(label->name, VALUE_WIDTH);

	return xasprintf("%s%s%s", name, label->name && label->value ? " = " : "", value);
}

struct row {
	char *cells[COLUMNS];
};

static struct row row_of(const struct flow_step *step, bool names_thread)
{
	AUTO_FREE char *label = label_line(&step->label);

	return (struct row){ {
		names_thread ? xasprintf("[%s]", step->site.thread) : xstrdup(""),
		text_escaped(shorten_name(step->site.function).text),
		fitted(last_part(step->site.src), SOURCE_WIDTH),
		fitted(step->site.text, SOURCE_WIDTH),
		xasprintf("%s%s%s", label, *label && step->repeats ? "  " : "",
			  step->repeats ? "(repeatedly)" : ""),
	} };
}

static void print_row(FILE *out, const struct row *row, const size_t *widths)
{
	size_t owed = GUTTER;

	for (size_t i = 0; i < COLUMNS; i++) {
		if (*row->cells[i]) {
			fprintf(out, "%*s%s", (int)owed, "", row->cells[i]);
			owed = 0;
		}
		owed += widths[i] ? widths[i] - width_of(row->cells[i]) + GUTTER : 0;
		free(row->cells[i]);
	}
	fputc('\n', out);
}

static void print_steps(FILE *out, const flow_steps *steps)
{
	AUTO_FREE struct row *rows = xcalloc(steps->count + 1, sizeof *rows);
	size_t widths[COLUMNS] = { 0 };
	bool has_threads = false;

	vec_each(step, steps)
		has_threads |= strcmp(step->site.thread, steps->items->site.thread) != 0;
	for (size_t i = 0; i < steps->count; i++) {
		rows[i] = row_of(&steps->items[i], has_threads);
		for (size_t column = 0; column < COLUMNS; column++)
			widths[column] = MAX(widths[column], width_of(rows[i].cells[column]));
	}
	if (steps->count)
		fprintf(out, "\nHow it got there, newest first%s:\n",
			has_threads ? ", with each thread" : "");
	for (size_t i = 0; i < steps->count; i++) {
		print_row(out, &rows[i], widths);
		if (steps->items[i].omitted)
			fprintf(out, "  … %zu more steps …\n", steps->items[i].omitted);
	}
}

static char *syscall_text(const struct origin *origin)
{
	static const struct {
		const char *name, *text;
	} no_calls[] = {
		{ "shared memory", "another process, by way of shared memory; ask again in that "
				   "one, with --thread" },
		{ "signal", "the kernel, as it delivered a signal" },
		{ "the processor", "the processor, asked about itself" },
		{ ORIGIN_NAME_DROPPED, "before the trace begins" },
	};

	for (size_t i = 0; origin->name && i < COUNT_OF(no_calls); i++)
		if (!strcmp(origin->name, no_calls[i].name))
			return xstrdup(no_calls[i].text);
	return xasprintf("the %s of the system call %s%s%s%s%s",
			 origin->error ? "failure" : "result", origin->name ? origin->name : "",
			 origin->path ? " on " : "", origin->path ? origin->path : "",
			 origin->error ? ": " : "",
			 origin->error ? errno_name(origin->error).text : "");
}

static char *file_text(const struct finding *finding)
{
	const char *path = finding->origin.path ? finding->origin.path : "a file with no name";

	if (finding->origin.lacks_offset)
		return xstrdup(path);
	return finding->line ? xasprintf("%s:%" PRIu64, path, finding->line)
			     : xasprintf("%s, at byte %" PRIu64, path, finding->origin.offset);
}

static char *placed(const char *what, const char *link, const struct finding *finding)
{
	if (finding->site)
		return xasprintf("%s%s %s", what, link, place_of(finding->site));
	if (finding->origin.path)
		return xasprintf("%s in %s", what, last_part(finding->origin.path));
	return xstrdup(what);
}

char *why_finding_text(const struct finding *finding)
{
	const struct origin *origin = &finding->origin;

	switch (origin->kind) {
	case ORIGIN_ENV:
		if (!origin->name)
			return xstrdup("the environment");
		return xasprintf("the environment variable %s%s", origin->name,
				 finding->is_absent ? ", which is not set" : "");
	case ORIGIN_ARGUMENT:
		return xasprintf("argument %u of the command line", origin->index);
	case ORIGIN_DIRECTORY:
		return xstrdup("the working folder");
	case ORIGIN_FILE:
		return file_text(finding);
	case ORIGIN_SYSCALL:
		return syscall_text(origin);
	case ORIGIN_CLOCK:
		return placed("the clock", ", read at", finding);
	case ORIGIN_RANDOM:
		return placed("random bytes", ", taken at", finding);
	case ORIGIN_SCHEDULE:
		return xstrdup("the order of threads");
	case ORIGIN_UNINITIALISED:
		return placed("memory that nothing had written", ", read at", finding);
	default:
		return placed("a constant",
			      finding->site && !finding->site->is_direct ? " from the call at"
									 : " at",
			      finding);
	}
}

/* The line of the file or of the source, or the value. The caller frees it; it may be NULL. */
static char *detail_of(const struct inputs *inputs, const struct finding *finding)
{
	const struct origin *origin = &finding->origin;

	if (origin->kind == ORIGIN_FILE)
		return finding->line ? inputs_line_text(inputs, origin) : NULL;
	if (origin->kind > ORIGIN_SYSCALL)
		return finding->site && finding->site->text ? xstrdup(finding->site->text) : NULL;

	const char *value = finding->is_absent ? NULL : inputs_value_of(inputs, origin);

	return value ? text_quoted(value) : NULL;
}

static void print_findings(FILE *out, const struct why_answer *answer)
{
	const struct findings *findings = &answer->findings;

	if (findings->list.count)
		fputs("\nIt came from:\n", out);
	else if (!answer->slice.has_given_up)
		fputs("\nNo origin was found. Choose a value with --value.\n", out);
	vec_each(finding, &findings->list) {
		AUTO_FREE char *text = why_finding_text(finding);
		AUTO_FREE char *detail = detail_of(answer->run->inputs, finding);
		AUTO_FREE char *shown = fitted(detail, DETAIL_WIDTH);

		fputs("  ", out);
		text_print_escaped(out, text);
		fprintf(out, "%s%s%s\n", finding->is_by_branch ? " (by way of a branch)" : "",
			detail ? ":  " : "", shown);
	}
	if (findings->omitted)
		fprintf(out, "  and %zu more input%s\n", findings->omitted,
			findings->omitted == 1 ? "" : "s");
}

static void print_heading(FILE *out, const struct why_answer *answer)
{
	const struct subject *subject = &answer->subject;
	const char *last = NULL;

	if (answer->failure) {
		fputs("Failure:   ", out);
		text_print_escaped(out, answer->failure);
		fputc('\n', out);
	}
	fputs("Following: ", out);
	text_print_escaped(out, subject->title);
	vec_each(label, &subject->labels) {
		const bool is_title = label->name && !strcmp(label->name, subject->title);
		AUTO_FREE char *text =
			label_line(is_title ? &(struct label){ NULL, label->value } : label);

		if (*text && !(last && label->name && !strcmp(last, label->name)))
			fprintf(out, "%s%s", is_title ? " = " : ", ", text);
		last = label->name;
	}
	fputc('\n', out);
}

void why_write_text(FILE *out, const struct why_answer *answer)
{
	print_heading(out, answer);
	print_steps(out, &answer->steps);
	print_findings(out, answer);
	if (answer->slice.has_given_up) {
		fputs("\nThe search gave up at ", out);
		text_print_escaped(out, place_of(&answer->gave_up_in));
		fprintf(out, " (%s), so there may be earlier origins.\n",
			moment_text(answer->slice.gave_up_at).text);
	}
	if (answer->steps.count)
		fprintf(out, "\nLook at the oldest step: calltrace stack --values --at %s\n",
			moment_text(vec_last(&answer->steps)->moment).text);
}
