/* The inputs that differ between two recordings of tests/programs/reader.c. */
#include "tests/unit/trace_fixture.h"

#include "common/tracee/tracee.h"
#include "replayer/cause/changes/changes.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static char folder[] = "/tmp/test-changes-XXXXXX";
static struct pair pair;
static struct changes *changes;

static int run_shell(char *command)
{
	int status = system(command); // NOLINT(cert-env33-c)

	free(command);
	return status;
}

static int build_reader(void **state)
{
	(void)state;
	if (!mkdtemp(folder))
		return -1;
	return run_shell(
		xasprintf("ln -s \"$(realpath ${CALLTRACE:-build/calltrace})\" %s/calltrace && "
			  "gcc -w tests/programs/reader.c -o %s/reader -ldl",
			  folder, folder));
}

static int remove_folder(void **state)
{
	(void)state;
	return run_shell(xasprintf("rm -r %s", folder));
}

static void open_traces(const char *a, const char *b)
{
	assert_true(pair_open(&pair, (const char *[]){ a, b }));
	changes = changes_find(&pair);
}

static int close_traces(void **state)
{
	(void)state;
	changes_free(changes);
	pair_close(&pair);
	changes = NULL;
	pair = (struct pair){ 0 };
	return 0;
}

/* The script runs in an empty folder, and records the runs with its functions `a` and `b`. */
static void record(const char *script)
{
	static char traces[SIDES][sizeof folder + sizeof "/a"];

	assert_int_equal(
		run_shell(xasprintf(
			"set -e; t=%s; rm -rf $t/a $t/b $t/work; mkdir $t/work; cd $t/work; "
			"run() { o=$1; shift; $t/calltrace record -o $t/$o -- $t/reader \"$@\"; }; "
			"a() { run a \"$@\"; }; b() { run b \"$@\"; }; %s",
			folder, script)),
		0);
	for (enum side side = 0; side < SIDES; side++)
		snprintf(traces[side], sizeof traces[side], "%s/%c", folder, "ab"[side]);
	open_traces(traces[SIDE_A], traces[SIDE_B]);
}

static void assert_strong(const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t size, count;
	FILE *out = open_memstream(&text, &size);
	const struct input_change *list = changes_list(changes, &count);

	for (const struct input_change *change = list; change < list + count; change++)
		if (change->weight == WEIGHT_STRONG)
			fprintf(out, "%s%s: %s | %s\n", change->name,
				change->has_moved ? " moved" : "", change->values[SIDE_A] ?: "-",
				change->values[SIDE_B] ?: "-");
	fclose(out);
	assert_string_equal(text, expected);
}

static const struct input_change *assert_touch(enum side side, struct origin origin,
					       enum touch expected, const char *name)
{
	enum touch touch;
	const struct input_change *change = changes_touch(changes, side, &origin, &touch);

	assert_int_equal(touch, expected);
	assert_string_equal(change ? change->name : "", name);
	return change;
}

static bool ends_with(const char *path, const char *end)
{
	return path && strlen(path) >= strlen(end) &&
	       !strcmp(path + strlen(path) - strlen(end), end);
}

static struct origin in_file(enum side side, const char *name, uint64_t offset, uint64_t size)
{
	size_t count;
	const struct input_file *file = inputs_files(pair.runs[side].inputs, &count);

	for (; !ends_with(file->path, name); file++)
		assert_true(--count);
	return inputs_given_origin(pair.runs[side].inputs, file, offset, size);
}

/* Of the last call with that name, and with that end to its path if one is given. */
static struct origin of_call(enum side side, const char *name, const char *path)
{
	struct origin found = { 0 };
	struct input_call call;

	for (size_t i = 0; inputs_call(pair.runs[side].inputs, 0, i, &call); i++)
		if (strstr(call.origin.name, name) && (!path || ends_with(call.origin.path, path)))
			found = call.origin;
	assert_non_null(found.name);
	return found;
}

static void variables_and_arguments(void **state)
{
	struct origin variable = { ORIGIN_ENV, "LIST", .size = 2 };

	(void)state;
	record("(export LIST=ab:cd OLD=1; a -x -O1 -z); (export LIST=ab:ce NEW=2; b -x -g -O2 -z)");
	assert_string_equal(changes_variable(changes, "OLD")->values[SIDE_A], "1");
	assert_false(changes_variable(changes, "OLD")->is_in[SIDE_B]);
	assert_null(changes_variable(changes, "PATH"));
	assert_touch(SIDE_B, variable, TOUCH_NEAR, "LIST");
	variable.offset = 3;
	assert_touch(SIDE_B, variable, TOUCH_BYTES, "LIST");
	assert_touch(SIDE_A, (struct origin){ ORIGIN_ENV, .name = "NEW" }, TOUCH_BYTES, "NEW");
	assert_touch(SIDE_B, (struct origin){ ORIGIN_ARGUMENT, .index = 4, .size = 2 }, TOUCH_NONE,
		     "");

	struct json_object *json = change_json(
		changes,
		assert_touch(SIDE_A, (struct origin){ ORIGIN_ARGUMENT, .index = 2, .size = 3 },
			     TOUCH_BYTES, "argument 3"));

	assert_string_equal(json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN),
			    "{\"kind\":\"argument\",\"index\":3,\"value\":\"-O2\",\"a\":\"-O1\","
			    "\"b\":\"-O2\"}");
	json_object_put(json);
}

static void lines_are_aligned_across_folders(void **state)
{
	(void)state;
	record("mkdir x y; printf 'a=1\\nb=1044 c=2\\nd=3\\ngone\\ne=4\\n' >x/conf; "
	       "printf '# new\\na=1\\nb=1O44 c=2\\nd=3\\ne=4\\n' >y/conf; "
	       "(cd x; a r conf); (cd y; b r conf)");
	assert_strong(
		"conf:1: - | # new\nconf:3: b=1044 c=2 | b=1O44 c=2\nconf:4 of A: gone | -\n");
	assert_touch(SIDE_B, in_file(SIDE_B, "conf", 8, 1), TOUCH_NONE, "");
	assert_touch(SIDE_B, in_file(SIDE_B, "conf", 12, 1), TOUCH_BYTES, "conf:3");
	assert_touch(SIDE_B, in_file(SIDE_B, "conf", 19, 1), TOUCH_NEAR, "conf:3");
	assert_touch(SIDE_B, in_file(SIDE_B, "conf", 21, 3), TOUCH_NONE, "");
	assert_touch(SIDE_B, in_file(SIDE_B, "conf", 24, 2), TOUCH_BYTES, "conf:4 of A");
	assert_touch(SIDE_A, in_file(SIDE_A, "conf", 6, 4), TOUCH_BYTES, "conf:3");
}

static void an_argument_names_a_twin(void **state)
{
	(void)state;
	record("echo 1 >one; echo 2 >two; echo p | a r one r ''; echo q | b r two r ''");
	assert_strong("argument 2: one | two\ntwo:1: 1 | 2\n<stdin>:1: p | q\n");
}

static void what_was_not_read_or_was_written_is_no_change(void **state)
{
	(void)state;
	record("seq 5000 >long; echo 1 >log; a r long a log; echo 1 >log; b h long a log a log");
	assert_strong("argument 1: r | h\nargument 5: - | a\nargument 6: - | log\n");
}

static void a_shorter_file_lacks_lines(void **state)
{
	(void)state;
	record("seq 3 >rows; echo x >last; a r rows r last; seq 2 >rows; : >last; b r rows r last");
	assert_strong("rows:3 of A: 3 | -\nlast:1 of A: x | -\n");
}

static void windows_of_a_long_text_join_up(void **state)
{
	(void)state;
	record("seq 1200000 >rows; a r rows; sed -i '2d; 524289s/$/x/; 1100000s/^/y/' rows; b r "
	       "rows");
	assert_strong("rows:2 of A: 2 | -\nrows:524288: 524289 | 524289x\nrows:1099999: 1100000 | "
		      "y1100000\n");
}

static void a_block_longer_than_a_window_is_passed(void **state)
{
	(void)state;
	record("seq 1000001 2300000 >rows; a r rows; sed -i '2,600001d; 1200000s/^2/9/' rows; b r "
	       "rows");
	assert_touch(SIDE_B, in_file(SIDE_B, "rows", 16, 4000000), TOUCH_NONE, "");
	assert_touch(SIDE_A, in_file(SIDE_A, "rows", 4800008, 4000000), TOUCH_NONE, "");
	assert_touch(SIDE_A, in_file(SIDE_A, "rows", 9599992, 1), TOUCH_BYTES, "rows:600000");
}

static void lines_beyond_the_list_are_touched(void **state)
{
	(void)state;
	record("seq 1000 1999 >rows; a r rows; seq 2000 2999 >rows; b r rows");
	assert_string_equal(
		assert_touch(SIDE_B, in_file(SIDE_B, "rows", 4500, 4), TOUCH_BYTES, "rows:901")
			->values[SIDE_A],
		"1900");
}

static void one_long_line_differs_only_in_its_word(void **state)
{
	(void)state;
	record("seq -s, 10000 59999 >row; a r row; sed -i 's/10001,/1,/; s/50000/7/' row; b r row");
	assert_touch(SIDE_B, in_file(SIDE_B, "row", 6, 1), TOUCH_BYTES, "row:1");
	assert_touch(SIDE_B, in_file(SIDE_B, "row", 120000, 5), TOUCH_NONE, "");
	assert_touch(SIDE_B, in_file(SIDE_B, "row", 239996, 1), TOUCH_BYTES, "row:1");
}

static void binary_files_differ_by_bytes(void **state)
{
	(void)state;
	record("printf '\\0abcdef' >data; a m data; printf '\\0aXcdYZ' >data; b m data");
	assert_strong("data: 62 | 58\n");
	assert_touch(SIDE_B, in_file(SIDE_B, "data", 3, 2), TOUCH_NONE, "");

	const struct origin origin = in_file(SIDE_B, "data", 6, 1);

	changes_focus(changes, SIDE_B, &origin);
	assert_string_equal(assert_touch(SIDE_B, origin, TOUCH_BYTES, "data")->title,
			    "data, at byte 5");
	assert_strong("data: 65 66 | 59 5a\n");
}

static void a_missing_file_ends_a_search(void **state)
{
	(void)state;
	record(": >rc; a r rc r absent; rm rc; b r rc r absent r etc/rc");
	assert_strong(
		"argument 5: - | r\nargument 6: - | etc/rc\nopenat of rc: succeeds | ENOENT\n");
	assert_touch(SIDE_A, of_call(SIDE_A, "openat", "work/rc"), TOUCH_BYTES, "openat of rc");
	assert_touch(SIDE_B, of_call(SIDE_B, "openat", "absent"), TOUCH_NONE, "");

	const struct origin last = of_call(SIDE_B, "openat", "etc/rc");
	const struct origin shared = of_call(SIDE_B, "openat", "absent");
	const struct lone_path *lone = changes_lone_path(changes, SIDE_B, &last);
	char given[sizeof "etc/rc"];

	assert_touch(SIDE_B, last, TOUCH_NEAR, "openat of rc");
	assert_null(changes_lone_path(changes, SIDE_B, &shared));
	assert_non_null(lone);
	assert_string_equal(lone->thread, "1");
	assert_int_equal(lone->size, sizeof given);
	assert_int_equal(replay_go_to(pair.runs[SIDE_B].replay, lone->origin.moment), ARRIVED);
	assert_true(tracee_read(replay_view(pair.runs[SIDE_B].replay)->tracee, GUEST(lone->address),
				given, sizeof given));
	assert_string_equal(given, "etc/rc");
}

static void listings_and_statuses(void **state)
{
	(void)state;
	record("mkdir d; : >f; chmod 644 f; a l d s f s d/new; : >d/new; chmod 600 f; b l d s f s "
	       "d/new");

	struct origin status = of_call(SIDE_B, "stat", "work/f");

	assert_touch(SIDE_B, in_file(SIDE_B, "work/d", 0, 72), TOUCH_BYTES, "d/new");
	status.size = sizeof(uint32_t);
	assert_touch(SIDE_B, status, TOUCH_NONE, "");
	status.offset = offsetof(struct stat, st_mode);
	assert_string_equal(
		assert_touch(SIDE_B, status, TOUCH_BYTES, "the mode of f")->values[SIDE_B],
		"file, 0600");
}

static void a_module_from_another_path(void **state)
{
	(void)state;
	record("for v in 1 2; do mkdir $v; echo \"int v = $v;\" | gcc -shared -xc - -o $v/libv.so; "
	       "done; "
	       "(export LD_LIBRARY_PATH=1; a d libv.so); (export LD_LIBRARY_PATH=2; b d libv.so)");
	assert_strong("LD_LIBRARY_PATH: 1 | 2\n2/libv.so moved: 1/libv.so | 2/libv.so\n");

	const struct input_change *module =
		assert_touch(SIDE_B, in_file(SIDE_B, "libv.so", 0, 1), TOUCH_NEAR, "2/libv.so");

	assert_true(module->is_module);
	assert_non_null(changes_lone_path(changes, SIDE_B, &module->origins[SIDE_B]));
}

static void python_is_compared_by_source_and_not_by_cache(void **state)
{
	(void)state;
	record("mkdir __pycache__; echo x=1 >m.py; echo x=1 >n.py; echo 1 >__pycache__/n.v.pyc; "
	       "set -- r m.py s n.py r __pycache__/n.v.pyc; a $@; "
	       "echo x=2 >m.py; echo x=10 >n.py; echo 2 >__pycache__/n.v.pyc; b $@");
	assert_strong("m.py: m.py | m.py\nn.py: n.py | n.py\n");

	const struct origin origin = in_file(SIDE_B, "m.py", 2, 1);

	changes_focus(changes, SIDE_B, &origin);
	assert_string_equal(assert_touch(SIDE_B, origin, TOUCH_BYTES, "m.py")->title, "m.py:1");
}

static void chance_has_readable_values(void **state)
{
	(void)state;
	record("a c . x .; b c . x .");
	assert_strong("");

	const struct origin clock = of_call(SIDE_B, "clock_gettime", NULL);
	const struct origin random = of_call(SIDE_B, "getrandom", NULL);

	changes_focus(changes, SIDE_B, &clock);
	changes_focus(changes, SIDE_B, &random);
	assert_true(ends_with(assert_touch(SIDE_B, clock, TOUCH_BYTES, "the clock")->values[SIDE_A],
			      " UTC"));
	assert_int_equal(
		strlen(assert_touch(SIDE_B, random, TOUCH_BYTES, "random bytes")->values[SIDE_A]),
		strlen("00 00 00 00"));
	assert_touch(SIDE_B, of_call(SIDE_B, "set_tid_address", NULL), TOUCH_BYTES, "process ids");
}

static void a_trace_of_format_1_equals_itself(void **state)
{
	size_t count;

	(void)state;
	open_traces("tests/fixtures/format-1/trace", "tests/fixtures/format-1/trace");
	changes_list(changes, &count);
	assert_int_equal(count, 0);
}

static void format_1_compares_with_format_2(void **state)
{
	(void)state;
	open_traces("tests/fixtures/format-1/trace", "tests/fixtures/format-2/trace");
	assert_strong("GLIBC: - | 1\n");
}

#define TEST(function) cmocka_unit_test_teardown(function, close_traces)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(variables_and_arguments),
		TEST(lines_are_aligned_across_folders),
		TEST(an_argument_names_a_twin),
		TEST(what_was_not_read_or_was_written_is_no_change),
		TEST(a_shorter_file_lacks_lines),
		TEST(windows_of_a_long_text_join_up),
		TEST(a_block_longer_than_a_window_is_passed),
		TEST(lines_beyond_the_list_are_touched),
		TEST(one_long_line_differs_only_in_its_word),
		TEST(binary_files_differ_by_bytes),
		TEST(a_missing_file_ends_a_search),
		TEST(listings_and_statuses),
		TEST(a_module_from_another_path),
		TEST(python_is_compared_by_source_and_not_by_cache),
		TEST(chance_has_readable_values),
		TEST(a_trace_of_format_1_equals_itself),
		TEST(format_1_compares_with_format_2),
	};

	return cmocka_run_group_tests(tests, build_reader, remove_folder);
}
