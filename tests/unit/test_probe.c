/* The probe, on recordings of tests/programs/values/choice.c. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "replayer/build/from_trace.h"
#include "replayer/cause/calls/report.h"
#include "replayer/select/select.h"

static char folder[] = "/tmp/test-probe-XXXXXX";

static int run_shell(char *command)
{
	int status = system(command); // NOLINT(cert-env33-c)

	free(command);
	return status;
}

static int record_runs(void **state)
{
	(void)state;
	if (!mkdtemp(folder))
		return -1;
	return run_shell(xasprintf(
		"d=%s && gcc -g tests/programs/values/choice.c -o $d/choice && "
		"for run in 33 x3 34; do ${CALLTRACE:-build/calltrace} record -o $d/$run -- "
		"$d/choice ${run%%?} ${run#?} || exit; done",
		folder));
}

static int remove_runs(void **state)
{
	(void)state;
	return run_shell(xasprintf("rm -r %s", folder));
}

struct pair {
	char *traces[SIDES];
	struct tree trees[SIDES];
	struct selection cut;
	struct noise_options options;
	struct comparison comparison;
	struct call_report *report;
};

static const struct closeup *look_closer(struct pair *pair, const char *a, const char *b)
{
	*pair = (struct pair){ .options.cut = &pair->cut };
	for (enum side side = 0; side < SIDES; side++) {
		pair->traces[side] = xasprintf("%s/%s", folder, side == SIDE_A ? a : b);
		comparison_tree_init(&pair->trees[side]);
		tree_from_trace(
			&pair->trees[side],
			&(struct tree_source){ .trace = pair->traces[side], .milestones = true });
	}
	comparison_init(&pair->comparison, pair->trees, (const char *const *)pair->traces,
			&pair->options);
	for (enum side side = 0; side < SIDES; side++)
		pair->comparison.traces[side] = pair->traces[side];
	pair->report = call_report_create(&pair->comparison, 1, false);
	return call_report_closeup(pair->report);
}

static void pair_deinit(struct pair *pair)
{
	call_report_destroy(pair->report);
	comparison_deinit(&pair->comparison);
	for (enum side side = 0; side < SIDES; side++) {
		comparison_tree_deinit(&pair->trees[side]);
		free(pair->traces[side]);
	}
}

static void names_the_branch_and_the_values(void **state)
{
	struct pair pair;
	const struct closeup *closeup = look_closer(&pair, "33", "x3");
	const struct probe a = closeup->probes[SIDE_A], b = closeup->probes[SIDE_B];
	struct probe_parting parting;

	(void)state;
	assert_true(closeup->has_probes);
	assert_string_equal(vec_last(&a.enclosing)->arguments, "round=3, chosen=3");
	assert_string_equal(vec_last(&a.enclosing)[-1].name, "main");
	assert_string_equal(vec_last(&a.enclosing)[-1].result, "0");
	assert_int_equal(a.finished.count, 1);
	assert_string_equal(a.finished.items[0].result, "6");
	assert_string_equal(a.next.result, "-3");
	assert_string_equal(b.next.name, "common");
	assert_true(probes_part(&a, &b, &parting));
	assert_string_equal(parting.a->source, "tests/programs/values/choice.c:20");
	assert_string_equal(parting.a->way, "not taken");
	assert_string_equal(parting.b->way, "taken");
	assert_memory_equal(*vec_last(&parting.a->code), "jne ", 4);
	assert_false(probes_part(&a, &a, &parting));
	pair_deinit(&pair);
}

static void reaches_the_end_of_a_call_and_no_further(void **state)
{
	struct pair pair;
	struct probe_position position = look_closer(&pair, "33", "x3")->locations[SIDE_A].gap;
	struct probe probe;

	(void)state;
	position.finished[position.finished_count++] = position.next;
	position.next.number = 0;
	assert_true(probe_take(&probe, pair.traces[SIDE_A], &position));
	assert_null(probe.next.name);
	assert_string_equal(vec_last(&probe.finished)->name, "rare");
	probe_deinit(&probe);
	position.next = (struct call_extent){ position.finished[1].number + 1, 1 };
	assert_false(probe_take(&probe, pair.traces[SIDE_A], &position));
	pair_deinit(&pair);
}

static void finds_the_first_result_that_differs(void **state)
{
	AUTO_FREE char *a = xasprintf("%s/33", folder);
	AUTO_FREE char *b = xasprintf("%s/34", folder);
	const struct noise_options options = { .cut = &(struct selection){ .depth = 0 } };
	struct probe_mismatch mismatch;

	(void)state;
	assert_false(probe_find_mismatch(&mismatch, (const char *[]){ a, a }, &options));
	assert_true(probe_find_mismatch(&mismatch, (const char *[]){ a, b }, &options));
	assert_string_equal(*vec_last(&mismatch.path), "main");
	assert_string_equal(mismatch.a.name, "twice");
	assert_string_equal(mismatch.a.result, "6");
	assert_string_equal(mismatch.b.result, "8");
	probe_mismatch_deinit(&mismatch);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_the_branch_and_the_values),
		cmocka_unit_test(reaches_the_end_of_a_call_and_no_further),
		cmocka_unit_test(finds_the_first_result_that_differs),
	};

	return cmocka_run_group_tests(tests, record_runs, remove_runs);
}
