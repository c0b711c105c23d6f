/* Prints steps as a table: where, the line's text, and what each run had there. */
#include "common/base/text.h"
#include "replayer/cause/report/report.h"

#include <stdlib.h>
#include <string.h>

enum column {
	COLUMN_WHO, /* the process or the thread */
	COLUMN_FUNCTION,
	COLUMN_PLACE,
	COLUMN_TEXT,
	COLUMN_A,
	COLUMN_B,
	COLUMNS,
};

enum {
	GAP = 2
};

/* No column is made narrower than this, and the one that is widest beyond it shrinks first. */
static const size_t fair_widths[COLUMNS] = { 8, 12, 22, 34, 12, 14 };

struct row {
	char *cells[COLUMNS]; /* escaped; all NULL for steps that are left out */
};

/* Its first argument that is no option, which for an interpreter is the script. */
static const char *script_of(const struct census_image *image)
{
	for (size_t i = 1; i < image->command.count; i++)
		if (*image->command.items[i] != '-')
			return basename(image->command.items[i]);
	return "";
}

const char *step_program(const struct verdict *verdict, const struct step *step)
{
	const struct run *run = &verdict->pair.runs[step->side];
	const char *program = run_program(run, step->moment.image);
	const char *script = script_of(census_image(&run->images, step->moment.image));
	bool has_others = false, has_other_scripts = false;

	vec_each(image, &run->images) {
		const bool is_namesake = !strcmp(run_program(run, image->number), program);

		has_others |= !is_namesake;
		has_other_scripts |= is_namesake && strcmp(script_of(image), script) != 0;
	}
	return has_other_scripts && strchr(script, '.') && !strchr(script, ' ') && !has_others
		       ? script
	       : has_others ? program
			    : NULL;
}

static char *who_text(const struct verdict *verdict, const struct step *step)
{
	const char *program = step_program(verdict, step);
	bool has_threads = false;

	vec_each(other, &verdict->steps) {
		const char *theirs = step_program(verdict, other);

		has_threads |= strcmp(other->site.thread, step->site.thread) != 0 &&
			       other->side == step->side &&
			       (!program || !theirs || strcmp(program, theirs) == 0);
	}
	return xasprintf("%s%s%s", program ? program : "", program && has_threads ? " " : "",
			 has_threads ? step->site.thread : "");
}

/* A place in a function that has no name is one offset, and needs no module if that is the program.
 */
static char *function_text(const struct verdict *verdict, const struct step *step)
{
	const char *function = step->site.function, *start = strstr(function, "+0x");
	const char *offset = start ? strstr(start + 1, "+0x") : NULL;

	if (!offset)
		return xstrdup(function);

	const char *program = run_program(&verdict->pair.runs[step->side], step->moment.image);
	const int length = (int)(start - function);

	return xasprintf("%.*s+%#llx",
			 strstr(function, program) && step_program(verdict, step) ? 0 : length,
			 function, strtoull(start, NULL, 16) + strtoull(offset, NULL, 16));
}

static char *line_text(const struct step *step)
{
	const char *text = step->site.text ? step->site.text : step->name ? step->name : "";
	const bool adds_name = step->site.text && step->name && !strstr(text, step->name);

	if (step->called_at)
		return xasprintf("(from %s)  %s", basename(step->called_at), text);
	return adds_name ? xasprintf("%s  (%s)", text, step->name) : xstrdup(text);
}

static char *value_text(const struct step *step, enum side side)
{
	if (step->values[side] || !step->is_alone)
		return xstrdup(step->values[side] ? step->values[side] : "");
	return xstrdup(side == step->side ? "runs" : "not run");
}

static struct row row_of(const struct verdict *verdict, const struct step *step)
{
	struct row row = { { who_text(verdict, step), function_text(verdict, step),
			     xstrdup(step->site.src ? basename(step->site.src) : ""),
			     line_text(step), value_text(step, SIDE_A),
			     value_text(step, SIDE_B) } };

	for (enum column column = 0; column < COLUMNS; column++) {
		AUTO_FREE char *raw = row.cells[column];

		row.cells[column] = text_escaped(raw);
	}
	return row;
}

static void shrink_to_fit(size_t widths[COLUMNS])
{
	size_t total = 0;

	for (enum column column = 0; column < COLUMNS; column++)
		total += widths[column] ? widths[column] + GAP : 0;
	for (; total > REPORT_COLUMNS; total--) {
		enum column widest = 0;

		for (enum column column = 1; column < COLUMNS; column++)
			if (widths[column] + fair_widths[widest] >
			    widths[widest] + fair_widths[column])
				widest = column;
		widths[widest]--;
	}
}

static void print_row(FILE *out, const struct row *row, const size_t widths[COLUMNS])
{
	char *fitted[COLUMNS];
	size_t pad = 0;

	for (enum column column = 0; column < COLUMN_A; column++)
		fitted[column] = (column == COLUMN_TEXT ? fit_start : fit_middle)(
			row->cells[column], widths[column]);
	if (fit_width(row->cells[COLUMN_A]) > widths[COLUMN_A] &&
	    fit_width(row->cells[COLUMN_B]) > widths[COLUMN_B]) {
		fit_pair(fitted + COLUMN_A, (const char *const *)row->cells + COLUMN_A,
			 MIN(widths[COLUMN_A], widths[COLUMN_B]));
	} else {
		fitted[COLUMN_A] = fit_start(row->cells[COLUMN_A], widths[COLUMN_A]);
		fitted[COLUMN_B] = fit_start(row->cells[COLUMN_B], widths[COLUMN_B]);
	}
	for (enum column column = 0; column < COLUMNS; column++) {
		pad += widths[column] ? GAP : 0;
		if (*fitted[column]) {
			fprintf(out, "%*s%s", (int)pad, "", fitted[column]);
			pad = 0;
		}
		pad += widths[column] - fit_width(fitted[column]);
		free(fitted[column]);
	}
	fputc('\n', out);
}

static unsigned worth_of(const step_list *steps, size_t index)
{
	const struct step *step = &steps->items[index];
	const bool is_end = !index || index + 1 == steps->count;
	const bool has_values = step->values[SIDE_A] || step->values[SIDE_B];

	if (is_end)
		return UINT32_MAX;
	return (step->site.src && !step->is_in_library ? 4U : 0) +
	       (step->is_parting || step->is_alone ? 2 : 0) + has_values;
}

/* Leaves out the least telling, and among those the ones nearest to the middle. */
static void choose_steps(const step_list *steps, size_t rows, bool *is_left_out)
{
	for (size_t left = steps->count; left > rows; left--) {
		size_t worst = 0;

		for (size_t i = 1; i < steps->count; i++) {
			const size_t at = i % 2 ? i / 2 + 1 : steps->count - i / 2;

			if (!is_left_out[at] && worth_of(steps, at) <= worth_of(steps, worst))
				worst = at;
		}
		is_left_out[worst] = true;
	}
}

static void print_title(FILE *out, const char *title, const size_t widths[COLUMNS])
{
	size_t before = GAP;

	for (enum column column = 0; column < COLUMN_A; column++)
		before += widths[column] ? widths[column] + GAP : 0;
	fprintf(out, "%-*s%-*sB\n", (int)before, title, (int)widths[COLUMN_A] + GAP, "A");
}

void steps_print(FILE *out, const struct verdict *verdict, const char *title, size_t rows)
{
	const step_list *steps = &verdict->steps;
	AUTO_FREE bool *is_left_out = xcalloc(steps->count, sizeof *is_left_out);
	size_t widths[COLUMNS] = { [COLUMN_TEXT] = strlen(title), [COLUMN_A] = 1, [COLUMN_B] = 1 };
	VEC(struct row) table = { 0 };

	choose_steps(steps, steps->count > rows ? rows - 1 : rows, is_left_out);
	for (size_t i = 0; i < steps->count; i++)
		if (!is_left_out[i])
			vec_push(&table, row_of(verdict, &steps->items[i]));
	vec_each(row, &table)
		for (enum column column = 0; column < COLUMNS; column++)
			widths[column] = MAX(widths[column], fit_width(row->cells[column]));
	shrink_to_fit(widths);
	print_title(out, title, widths);
	vec_each(row, &table) {
		print_row(out, row, widths);
		for (enum column column = 0; column < COLUMNS; column++)
			free(row->cells[column]);
	}
	if (table.count < steps->count)
		fprintf(out, "  (%zu steps between these are left out; --json has them all)\n",
			steps->count - table.count);
	vec_free(&table);
}
