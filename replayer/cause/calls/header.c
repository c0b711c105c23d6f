/* The two lines that open a report: each run's name, command and ending, in columns. */
#include "common/base/text.h"
#include "replayer/cause/calls/describe.h"
#include "replayer/cause/calls/report.h"

enum {
	NAME_COLUMNS = 32,   /* at least, if it needs them */
	ENDING_COLUMNS = 48, /* the same */
	FIXED_COLUMNS = sizeof "A:     " - 1,
};

enum column {
	COLUMN_NAME,
	COLUMN_COMMAND,
	COLUMN_ENDING,
	COLUMNS,
};

static char *cell_text(const struct view *view, enum column column, const char *ending)
{
	struct draft draft;

	draft_init(&draft);
	if (column == COLUMN_NAME)
		text_print_escaped(draft.file, view->name);
	else if (column == COLUMN_COMMAND)
		describe_command(draft.file, view->tree->command.items, view->tree->command.count);
	else if (ending)
		text_print_escaped(draft.file, ending);
	else
		describe_exit(draft.file, view->tree->exit);
	return draft_finish(&draft);
}

/* The command gives way first, and then leaves what it does not need to the others. */
static void share_columns(size_t widths[COLUMNS])
{
	const size_t room = REPORT_COLUMNS - FIXED_COLUMNS;
	const size_t name = MIN(widths[COLUMN_NAME], (size_t)NAME_COLUMNS);
	const size_t ending = MIN(widths[COLUMN_ENDING], (size_t)ENDING_COLUMNS);

	widths[COLUMN_COMMAND] = MIN(widths[COLUMN_COMMAND], room - name - ending);
	widths[COLUMN_ENDING] = MIN(widths[COLUMN_ENDING], room - name - widths[COLUMN_COMMAND]);
	widths[COLUMN_NAME] =
		MIN(widths[COLUMN_NAME], room - widths[COLUMN_COMMAND] - widths[COLUMN_ENDING]);
}

void call_report_print_header(FILE *out, const struct comparison *comparison,
			      const char *const endings[SIDES])
{
	char *cells[COLUMNS][SIDES], *fitted[COLUMNS][SIDES];
	size_t widths[COLUMNS] = { 0 };

	for (enum column column = 0; column < COLUMNS; column++) {
		for (enum side side = 0; side < SIDES; side++) {
			cells[column][side] = cell_text(&comparison->views[side], column,
							endings ? endings[side] : NULL);
			widths[column] = MAX(widths[column], fit_width(cells[column][side]));
		}
	}
	share_columns(widths);
	for (enum column column = 0; column < COLUMNS; column++)
		fit_pair(fitted[column], (const char *const *)cells[column], widths[column]);
	for (enum side side = 0; side < SIDES; side++) {
		fputs(side == SIDE_A ? "A: " : "B: ", out);
		for (enum column column = 0; column < COLUMNS; column++) {
			const size_t gap = widths[column] - fit_width(fitted[column][side]) + 2;

			fputs(fitted[column][side], out);
			if (column != COLUMN_ENDING && widths[column])
				fprintf(out, "%*s", (int)gap, "");
			free(cells[column][side]);
			free(fitted[column][side]);
		}
		fputc('\n', out);
	}
}
