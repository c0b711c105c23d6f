/* The report on two runs' calls: whole, or in parts for a report that has more to say. */
#pragma once

#include "common/base/output.h"
#include "replayer/cause/calls/closeup/closeup.h"
#include "replayer/cause/calls/fit.h"

/* What an alignment found. */
struct call_verdict {
	uint64_t count; /* of differences; 0 if the calls and the exits are the same */
	bool truncated; /* there are more */

	/* Of the first difference, if there is one. */
	const char *thread;
	bool is_only_exit; /* the calls are the same */
};

/* Lets the caller of report_json add members, each after a comma. It is called once, after the
 * differences and before the closer look, so it may still set the comparison's `output_differs`. */
struct report_hook {
	void (*write)(void *context, const struct call_verdict *verdict, struct output *out);
	void *context;
};

/* Aligns the trees, and returns whether they differ. Lists the first `limit` differences, or all if
 * that is 0. The hook may be NULL. */
bool report_json(struct comparison *comparison, uint64_t limit, const struct report_hook *hook,
		 struct output *out);

/* The text. No line is wider than REPORT_COLUMNS. */
struct call_report;

/* Aligns the trees, and replays nothing. It keeps `limit` groups of like differences, or if that is
 * 0, as many as fit one screen. */
struct call_report *call_report_create(struct comparison *comparison, uint64_t limit, bool colour);
void call_report_destroy(struct call_report *report);

const struct call_verdict *call_report_verdict(const struct call_report *report);

/* Takes the closer look, unless that was done. It is empty if the comparison has no traces. */
const struct closeup *call_report_closeup(struct call_report *report);

/* The whole report, header and all. */
void call_report_print(FILE *out, struct call_report *report);

/* Its parts follow. None prints an empty line before or after itself. */

/* Two lines: "A: good.dir  python3 app.py  exit status 0". An ending is escaped here; for NULL, the
 * run's exit is given. */
void call_report_print_header(FILE *out, const struct comparison *comparison,
			      const char *const endings[SIDES]);

/* One or two lines: "First difference in the calls: …", or "No difference in N calls." */
void call_report_print_first(FILE *out, const struct call_report *report);

/* The closer look in at most `lines` indented lines, or none: the branch at the first difference,
 * and the calls there whose values differ. */
void call_report_print_closeup(FILE *out, struct call_report *report, size_t lines);

/* The differences after the first, under a title: as many as the limit, or with no limit, at most
 * `lines` lines in all. Prints nothing if there are none. */
void call_report_print_further(FILE *out, const struct call_report *report, size_t lines);
