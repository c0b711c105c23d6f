/* Going back, watching memory, running a copy loose, and slicing: on tests/programs/travelled.c. */
#include "tests/unit/trace_fixture.h"

#include "common/base/macros.h"
#include "common/tracee/tracee.h"
#include "replayer/flow/slice.h"
#include "replayer/moments/where.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* As in the program. */
enum {
	CELLS_AT = 0x10000000,
	WAYS = 8,
	CELL_BYTES = 128,
	FILE_CELL = 7,
};

static char folder[] = "/tmp/test-travel-XXXXXX";
static struct replay *replay;
static struct timeline *timeline;
static struct moment printed;

static int run_shell(char *command)
{
	int status = system(command); // NOLINT(cert-env33-c)

	free(command);
	return status;
}

static int record_run(void **state)
{
	struct destination found;

	(void)state;
	if (!mkdtemp(folder) ||
	    run_shell(xasprintf("d=%s && gcc -O2 -g -pthread -z lazy tests/programs/travelled.c -o "
				"$d/travelled && echo 12345678 > $d/input && "
				"${CALLTRACE:-build/calltrace} record --checkpoint-every 5ms -o "
				"$d/run -- $d/travelled $d/input 4100 > $d/output",
				folder)))
		return -1;

	AUTO_FREE char *trace = xasprintf("%s/run", folder);

	replay = replay_open(trace, FAILURE_IS_FATAL);
	timeline = timeline_open(replay, FAILURE_IS_FATAL);
	where_find(replay, "output:done", NULL, &found, FAILURE_IS_FATAL);
	printed = found.moment;
	return 0;
}

static int remove_run(void **state)
{
	(void)state;
	timeline_close(timeline);
	replay_close(replay);
	return run_shell(xasprintf("rm -r %s", folder));
}

static uint64_t word_at(struct moment moment, uint64_t address)
{
	struct replay *there = timeline_visit(timeline, moment);
	uint64_t word;

	assert_true(tracee_read(replay_view(there)->tracee, GUEST(address), &word, sizeof word));
	replay_close(there);
	return word;
}

static void a_step_back_undoes_a_step(void **state)
{
	struct moment moment = printed, previous;

	(void)state;
	for (int i = 0; i < 40; i++, moment = previous) {
		assert_true(timeline_previous(timeline, moment, &previous));

		struct replay *there = timeline_visit(timeline, previous);

		assert_int_equal(moment_compare(replay_now(there), previous), 0);
		assert_int_equal(replay_step(there), ARRIVED);
		assert_int_equal(moment_compare(replay_now(there), moment), 0);
		replay_close(there);
	}
	assert_false(timeline_previous(timeline, timeline_first(timeline, 0), &previous));
}

struct watching {
	struct watched_range range;
	struct look last;
	bool is_found;
};

static void start_watching(void *context, struct replay_view *view,
			   const struct replay_view *parent, const struct record_spawn *spawn)
{
	(void)parent, (void)spawn;
	replay_view_sight(view)->kinds = LOOK_BIT(LOOK_ACCESS);
	replay_view_watch(view, &((struct watching *)context)->range, 1);
	replay_view_tailor(view, FLAVOUR_STORES, NULL);
}

static void note_access(void *context, struct replay_view *view, const struct look *look)
{
	struct watching *watching = context;

	(void)view;
	watching->last = *look;
	watching->is_found = true;
}

static void a_watch_finds_each_way_of_writing(void **state)
{
	(void)state;
	for (uint64_t way = 0; way < WAYS; way++) {
		const uint64_t address = CELLS_AT + way * CELL_BYTES;
		struct watching watching = { .range = { address, address + 1 } };
		const struct replay_observer observer = { .context = &watching,
							  .look_context = &watching,
							  .reads_modules = true,
							  .begin = start_watching,
							  .look = note_access };

		assert_int_equal(
			timeline_search_back(timeline, printed, &observer, &watching.is_found),
			TRAVEL_FOUND);

		struct moment before = watching.last.moment, after = before;

		assert_int_equal(!!(watching.last.event.flags & ACCESS_BY_KERNEL),
				 way == FILE_CELL);
		after.pc += way != FILE_CELL;
		if (way == FILE_CELL)
			assert_true(timeline_previous(timeline, after, &before));
		assert_int_equal((uint8_t)word_at(before, address), 0);
		assert_int_not_equal((uint8_t)word_at(after, address), 0);
	}
}

static void a_detached_copy_can_fault_and_changes_nothing(void **state)
{
	struct replay *copy = timeline_visit(timeline, printed);
	struct guest_regs regs = replay_regs(copy);
	const uint64_t zero = 0;

	(void)state;
	replay_detach(copy);
	assert_true(tracee_write(replay_view(copy)->tracee, GUEST(CELLS_AT), &zero, sizeof zero));
	regs.pc = CELLS_AT;
	replay_set_regs(copy, &regs);
	assert_int_equal(replay_run_to(copy, moment_end(0)), ARRIVED);
	assert_int_equal(replay_fault(copy), SIGSEGV);
	replay_close(copy);
	assert_int_not_equal(word_at(printed, CELLS_AT), 0);
}

/* The first input among the ends of a cell's slice, all of whose path has to be real moments. */
static struct origin input_of(const struct inputs *inputs, uint64_t way, uint64_t budget,
			      bool *has_given_up)
{
	const struct seed seed = { .moment = printed,
				   .kind = SEED_MEMORY,
				   .address = CELLS_AT + way * CELL_BYTES,
				   .size = 1 };
	const struct slice_request request = { .timeline = timeline,
					       .inputs = inputs,
					       .seeds = &seed,
					       .seed_count = 1,
					       .budget = budget };
	struct origin origin = { .kind = ORIGIN_CODE };
	struct slice slice;

	assert_true(slice_follow(&request, &slice));
	vec_each(end, &slice.ends) {
		if (end->origin.kind == ORIGIN_CODE || origin.kind != ORIGIN_CODE)
			continue;
		origin = end->origin;
		for (uint32_t node = end->node; node; node = slice.nodes.items[node].parent) {
			struct replay *there =
				timeline_visit(timeline, slice.nodes.items[node].moment);

			assert_int_equal(
				moment_compare(replay_now(there), slice.nodes.items[node].moment),
				0);
			replay_close(there);
		}
	}
	*has_given_up = slice.has_given_up;
	slice_deinit(&slice);
	return origin;
}

/* The budget is far less than the program's loop, which therefore has to be skipped. */
static void a_slice_follows_each_way_to_its_input(void **state)
{
	census images = census_take(replay);
	struct inputs *inputs = inputs_open(replay, &images);
	bool has_given_up;

	(void)state;
	for (uint64_t way = 0; way < WAYS; way++) {
		const struct origin origin = input_of(inputs, way, 60000000, &has_given_up);

		assert_false(has_given_up);
		assert_int_equal(origin.kind, way == FILE_CELL ? ORIGIN_FILE : ORIGIN_ARGUMENT);
		assert_int_equal(origin.index, way == FILE_CELL ? 0 : 2);
	}
	assert_int_equal(input_of(inputs, 0, 1, &has_given_up).kind, ORIGIN_CODE);
	assert_true(has_given_up);
	inputs_close(inputs);
	census_free(&images);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_step_back_undoes_a_step),
		cmocka_unit_test(a_watch_finds_each_way_of_writing),
		cmocka_unit_test(a_detached_copy_can_fault_and_changes_nothing),
		cmocka_unit_test(a_slice_follows_each_way_to_its_input),
	};

	return cmocka_run_group_tests(tests, record_run, remove_run);
}
