/* The two forms of a whole diff's report. docs/diff.md describes them. */
#pragma once

#include "replayer/cause/calls/report.h"
#include "replayer/cause/verdict.h"

/* Adds its members to an object that is being written, each after a comma. */
void verdict_write_json(struct output *out, const struct verdict *verdict);

void verdict_print(FILE *out, const struct verdict *verdict, const struct comparison *comparison,
		   struct call_report *calls, bool colour);

/* table.c: prints the steps under a title, in at most `rows` rows. */
void steps_print(FILE *out, const struct verdict *verdict, const char *title, size_t rows);

/* The command of a step's process, as in "cc1"; NULL if the runs have only one program. */
const char *step_program(const struct verdict *verdict, const struct step *step);
