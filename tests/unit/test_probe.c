/* The probe, on recordings of tests/programs/values/choice.c. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "replayer/build/from_trace.h"
#include "replayer/cause/calls/probe.h"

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
		"for run in 33 73 34; do ${CALLTRACE:-build/calltrace} record -o $d/$run -- "
		"$d/choice ${run%%?} ${run#?} || exit; done",
		folder));
}

static int remove_runs(void **state)
{
	(void)state;
	return run_shell(xasprintf("rm -r %s", folder));
}

struct finder {
	uint64_t calls, rounds, number;
	char *thread;
};

static void find_fourth_round(struct listener *listener, const struct open_call *call)
{
	struct finder *finder = listener->context;

	finder->calls++;
	if (strcmp(listener_function(listener, call)->name, "decide") == 0 &&
	    ++finder->rounds == 4) {
		finder->number = finder->calls;
		finder->thread = xstrdup(listener_thread_id(listener, call));
		listener_leave(listener);
	}
}

static bool probe_fourth_round(struct probe *probe, const char *run, uint64_t before)
{
	AUTO_FREE char *trace = xasprintf("%s/%s", folder, run);
	struct finder finder = { 0 };

	listen_to_trace(&(struct listener){ .context = &finder, .open = find_fourth_round }, trace);

	AUTO_FREE char *thread = finder.thread;

	return probe_take(probe, trace, &(struct probe_position){ thread, finder.number, before });
}

static void names_the_branch_and_the_values(void **state)
{
	struct probe a, b;
	struct probe_parting parting;

	(void)state;
	assert_true(probe_fourth_round(&a, "33", 1));
	assert_true(probe_fourth_round(&b, "73", 1));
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
	probe_deinit(&a);
	probe_deinit(&b);
}

static void reaches_the_end_of_a_call_and_no_further(void **state)
{
	struct probe probe;

	(void)state;
	assert_true(probe_fourth_round(&probe, "33", 2));
	assert_null(probe.next.name);
	assert_string_equal(vec_last(&probe.finished)->name, "rare");
	probe_deinit(&probe);
	assert_false(probe_fourth_round(&probe, "33", 3));
}

static void finds_the_first_result_that_differs(void **state)
{
	AUTO_FREE char *a = xasprintf("%s/33", folder);
	AUTO_FREE char *b = xasprintf("%s/34", folder);
	struct probe_mismatch mismatch;

	(void)state;
	assert_false(probe_find_mismatch(&mismatch, a, a));
	assert_true(probe_find_mismatch(&mismatch, a, b));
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
