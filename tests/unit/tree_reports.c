/* Runs both of diff's reports on the calls. */
#include "tests/unit/tree_reports.h"

#include "common/base/diag.h"
#include "replayer/cause/calls/describe.h"
#include "replayer/select/select.h"

#include <sys/mman.h>

bool report_both_ways(struct tree trees[SIDES])
{
	AUTO_CLOSE int fd = memfd_create("report", 0);
	const struct noise_options options = { .cut = &(struct selection){ .depth = 0 } };
	struct comparison comparison;
	struct output out;

	output_init(&out, fd);
	comparison_init(&comparison, trees, (const char *[]){ "a", "b" }, &options);

	const bool differ = report_json(&comparison, 0, NULL, &out);
	struct call_report *report = call_report_create(&comparison, 0, true);
	struct draft draft;

	draft_init(&draft);
	call_report_print(draft.file, report);
	free(draft_finish(&draft));
	ENSURE((call_report_verdict(report)->count != 0) == differ);
	call_report_destroy(report);
	ENSURE(output_finish(&out) == 0);
	comparison_deinit(&comparison);
	return differ;
}
