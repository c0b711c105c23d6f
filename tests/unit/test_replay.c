/* Replays as objects, on a recording of tests/programs/driven.c. */
#include "tests/unit/trace_fixture.h"

#include "common/base/macros.h"
#include "common/trace/scan.h"
#include "common/tracee/tracee.h"
#include "replayer/replay/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	COUNTER_AT = 0x10000000,
	ROUNDS = 20000000,
	LAST_COUNT = ROUNDS + SIGHUP + 9,
	GRANDCHILD_COUNT = 1000,
	TICKS_IN_LOOP = 1000000, /* by then the program is counting, once for each tick */
};

static char folder[] = "/tmp/test-replay-XXXXXX";
static char *trace;

static int run_shell(char *command)
{
	int status = system(command); // NOLINT(cert-env33-c)

	free(command);
	return status;
}

static int record_run(void **state)
{
	(void)state;
	if (!mkdtemp(folder))
		return -1;
	trace = xasprintf("%s/run", folder);
	return run_shell(
		xasprintf("d=%s && gcc -static -pthread tests/programs/driven.c -o $d/driven && "
			  "${CALLTRACE:-build/calltrace} record --checkpoint-every 1ms "
			  "-o $d/run -- $d/driven",
			  folder));
}

static int remove_run(void **state)
{
	(void)state;
	free(trace);
	return run_shell(xasprintf("rm -r %s", folder));
}

static uint64_t count_in(struct replay *replay)
{
	uint64_t count;

	assert_true(
		tracee_read(replay_view(replay)->tracee, GUEST(COUNTER_AT), &count, sizeof count));
	return count;
}

static struct replay *open_at(struct moment moment)
{
	struct replay *replay = replay_open(trace, FAILURE_IS_FATAL);

	assert_int_equal(replay_go_to(replay, moment), ARRIVED);
	return replay;
}

static void assert_no_children(void)
{
	assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
	assert_int_equal(errno, ECHILD);
}

static void two_replays_go_to_their_own_moments(void **state)
{
	struct replay *early = open_at((struct moment){ .ticks = TICKS_IN_LOOP });
	struct replay *late = open_at((struct moment){ .ticks = TICKS_IN_LOOP + ROUNDS / 2 });
	const uint64_t count = count_in(early);

	(void)state;
	assert_int_equal(replay_now(early).ticks, TICKS_IN_LOOP);
	assert_int_equal(count_in(late), count + ROUNDS / 2);

	assert_int_equal(replay_go_to(early, moment_end(0)), ARRIVED_AT_END);
	assert_int_equal(replay_go_to(late, (struct moment){ .ticks = TICKS_IN_LOOP - 7 }),
			 ARRIVED);
	assert_int_equal(count_in(early), LAST_COUNT);
	assert_int_equal(count_in(late), count - 7);
	assert_int_equal(replay_step(early), ARRIVED_AT_END);
	replay_close(early);
	replay_close(late);
	assert_no_children();
}

struct footprint {
	struct moment moment;
	struct guest_regs regs;
};

/* The last steps pass a signal, a thread's life and many system calls. */
static void each_step_is_a_moment_that_can_be_found_again(void **state)
{
	struct replay *walker = open_at(moment_start(0)), *jumper = open_at(moment_start(0));
	VEC(struct footprint) trail = { 0 };

	(void)state;
	assert_int_equal(replay_now(walker).ticks, 0);
	assert_int_equal(replay_go_to(walker, moment_end(0)), ARRIVED_AT_END);

	const struct moment end = replay_now(walker);

	assert_int_equal(replay_go_to(walker, (struct moment){ .ticks = end.ticks - 500 }),
			 ARRIVED);
	assert_true(count_in(walker) < ROUNDS);
	do
		vec_push(&trail, (struct footprint){ replay_now(walker), replay_regs(walker) });
	while (replay_step(walker) == ARRIVED);
	assert_int_equal(moment_compare(replay_now(walker), end), 0);
	assert_int_equal(count_in(walker), LAST_COUNT);

	for (size_t i = 1; i < trail.count; i++)
		assert_true(moment_compare(trail.items[i - 1].moment, trail.items[i].moment) < 0);
	for (size_t i = 0; i < trail.count; i += 7) {
		assert_int_equal(replay_go_to(jumper, trail.items[i].moment), ARRIVED);

		const struct guest_regs regs = replay_regs(jumper);

		assert_int_equal(moment_compare(replay_now(jumper), trail.items[i].moment), 0);
		assert_memory_equal(regs.gpr, trail.items[i].regs.gpr, sizeof regs.gpr);
	}
	vec_free(&trail);
	replay_close(walker);
	replay_close(jumper);
}

static void a_copy_goes_its_own_way(void **state)
{
	struct replay *original = open_at((struct moment){ .ticks = TICKS_IN_LOOP });

	(void)state;
	assert_int_equal(replay_step(original), ARRIVED);

	struct replay *copy = replay_copy(original, FAILURE_IS_FATAL);
	const struct moment copied = replay_now(original);
	const uint64_t count = count_in(original);

	assert_int_equal(replay_go_to(original, moment_end(0)), ARRIVED_AT_END);
	replay_close(original);
	assert_int_equal(moment_compare(replay_now(copy), copied), 0);
	assert_int_equal(count_in(copy), count);

	struct replay *second = replay_copy(copy, FAILURE_IS_FATAL);

	while (count_in(copy) < count + 3)
		assert_int_equal(replay_step(copy), ARRIVED);
	assert_int_equal(count_in(second), count);
	assert_int_equal(replay_go_to(second, moment_end(0)), ARRIVED_AT_END);
	assert_int_equal(count_in(second), LAST_COUNT);
	replay_close(copy);
	replay_close(second);
	assert_no_children();
}

static uint32_t last_fork(uint32_t streams)
{
	AUTO_CLOSE int fd = open(trace, O_RDONLY);

	while (!scan_for_lead(fd, --streams).is_fork)
		continue;
	return streams;
}

static void a_fork_is_reached_through_its_forebears(void **state)
{
	struct replay *replay = replay_open(trace, FAILURE_IS_FATAL);
	const uint32_t grandchild = last_fork(replay_manifest(replay)->streams);

	(void)state;
	assert_int_equal(replay_go_to(replay, moment_start(grandchild)), ARRIVED);
	assert_int_equal(replay_now(replay).image, grandchild);
	assert_int_equal(replay_regs(replay).gpr[GPR_RAX], 0);
	assert_int_equal(count_in(replay), ROUNDS);
	assert_int_equal(replay_go_to(replay, moment_end(grandchild)), ARRIVED_AT_END);
	assert_int_equal(count_in(replay), GRANDCHILD_COUNT);
	replay_close(replay);
	assert_no_children();
}

static void a_whole_run_leaves_other_children_alone(void **state)
{
	struct replay *waiting = open_at((struct moment){ .ticks = TICKS_IN_LOOP });
	struct replay *whole = replay_open(trace, FAILURE_IS_FATAL);
	const pid_t bystander = fork();

	(void)state;
	if (!bystander)
		_exit(0);
	assert_int_equal(replay_run(whole, &(struct replay_observer){ .jobs = 2 }), REPLAY_WHOLE);
	assert_int_equal(waitpid(bystander, NULL, 0), bystander);
	assert_int_equal(replay_go_to(waiting, moment_end(0)), ARRIVED_AT_END);
	replay_close(whole);
	replay_close(waiting);
}

/* Writes a stream again, with valid checksums and each system call one tick late. */
static void write_late_stream(const char *copy, uint32_t stream)
{
	AUTO_CLOSE int from = open(trace, O_RDONLY);
	AUTO_CLOSE int to = open(copy, O_RDONLY);
	AUTO_FREE char *path = xasprintf("%s/streams/%u", copy, stream);
	struct scan scan;

	scan_init(&scan, from, stream);

	const struct record *record = scan_next(&scan);

	if (!record) { /* it holds pages */
		scan_deinit(&scan);
		return;
	}
	assert_int_equal(unlink(path), 0);

	struct stream_writer *writer = stream_create(to, stream);

	for (; record; record = scan_next(&scan)) {
		if (record->kind == RECORD_SYSCALL)
			((struct record_point *)record)->ticks++;
		assert_int_equal(stream_write(writer, record, record_span(record)), 0);
	}
	scan_deinit(&scan);
	assert_int_equal(stream_finish(writer), 0);
}

static void a_damaged_trace_gives_an_error_back(void **state)
{
	AUTO_FREE char *damaged = xasprintf("%s/damaged", folder);
	struct replay *sound = open_at((struct moment){ .ticks = TICKS_IN_LOOP });
	struct failure failure = { 0 };

	(void)state;
	assert_null(replay_open(damaged, &failure));
	assert_mentions(failure.message, damaged);
	failure_deinit(&failure);

	assert_int_equal(run_shell(xasprintf("cp -r %s %s", trace, damaged)), 0);
	for (uint32_t stream = 0; stream < replay_manifest(sound)->streams; stream++)
		write_late_stream(damaged, stream);
	for (int is_driven = 0; is_driven <= 1; is_driven++) {
		struct replay *replay = replay_open(damaged, &failure);

		if (is_driven)
			assert_int_equal(replay_go_to(replay, (struct moment){ .ticks = 1 }),
					 ARRIVED);
		while (is_driven && replay_step(replay) != ARRIVAL_FAILED)
			continue;
		assert_int_equal(replay_run(replay, &(struct replay_observer){ 0 }), REPLAY_FAILED);
		assert_mentions(failure.message, "diverged in thread 1");
		replay_close(replay);
		failure_deinit(&failure);
	}
	assert_int_equal(replay_go_to(sound, moment_end(0)), ARRIVED_AT_END);
	replay_close(sound);
	assert_no_children();
}

static void a_moment_of_no_image_is_an_error(void **state)
{
	struct failure failure = { 0 };
	struct replay *replay = replay_open(trace, &failure);

	(void)state;
	assert_int_equal(replay_go_to(replay, moment_start(999)), ARRIVAL_FAILED);
	assert_mentions(failure.message, "999");
	replay_close(replay);
	failure_deinit(&failure);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_replays_go_to_their_own_moments),
		cmocka_unit_test(each_step_is_a_moment_that_can_be_found_again),
		cmocka_unit_test(a_copy_goes_its_own_way),
		cmocka_unit_test(a_fork_is_reached_through_its_forebears),
		cmocka_unit_test(a_whole_run_leaves_other_children_alone),
		cmocka_unit_test(a_damaged_trace_gives_an_error_back),
		cmocka_unit_test(a_moment_of_no_image_is_an_error),
	};

	return cmocka_run_group_tests(tests, record_run, remove_run);
}
