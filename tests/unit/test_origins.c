/* The index of inputs, on recordings of tests/programs/origins.c. */
#include "tests/unit/trace_fixture.h"

#include "common/base/names.h"
#include "common/tracee/tracee.h"
#include "replayer/flow/inputs/private.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

static char folder[] = "/tmp/test-origins-XXXXXX";

struct scene {
	struct replay *replay;
	census images;
	struct inputs *inputs;
};

/* A mark of the program, and the sources of its bytes in words. */
struct expectation {
	const char *mark, *sources;
};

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
		"c=$(realpath ${CALLTRACE:-build/calltrace}) && "
		"gcc -w -pthread tests/programs/origins.c -o %s/origins && cd %s && "
		"printf 'one\\ntwo\\nthree\\n' >given.txt && echo old >log && export COLOUR=red && "
		"$c record -o whole -- ./origins word && $c record -o late --checkpoint-every 10ms "
		"--max-size 6M -- ./origins outlast 2>/dev/null",
		folder, folder));
}

static int remove_runs(void **state)
{
	(void)state;
	return run_shell(xasprintf("rm -r %s", folder));
}

static void open_scene(struct scene *scene, const char *trace)
{
	scene->replay = replay_open(trace, FAILURE_IS_FATAL);
	scene->images = census_take(scene->replay);
	scene->inputs = inputs_open(scene->replay, &scene->images);
}

static void close_scene(struct scene *scene)
{
	inputs_close(scene->inputs);
	census_free(&scene->images);
	replay_close(scene->replay);
}

static struct moment find_mark(const struct scene *scene, const char *name)
{
	AUTO_FREE char *path = xasprintf("/mark:%s", name);
	size_t count;
	const struct origin *failures = inputs_failures(scene->inputs, &count);

	for (size_t i = 0; i < count; i++)
		if (failures[i].path && !strcmp(failures[i].path, path))
			return failures[i].moment;
	fail_msg("there is no mark '%s'", name);
	return moment_start(0);
}

/* The thread's last call before a mark, which a sleeping or joining thread's may follow. */
static struct moment call_before(const struct scene *scene, struct moment mark)
{
	const struct image_inputs *image = inputs_image(scene->inputs, mark.image);
	size_t index = COUNT_BEFORE(&image->calls, mark) - 1;

	while (image->calls.items[index].number == SYS_futex ||
	       image->calls.items[index].number == SYS_write ||
	       image->calls.items[index].number == SYS_rt_sigprocmask ||
	       image->calls.items[index].number == SYS_clock_nanosleep)
		index--;
	return image->calls.items[index].moment;
}

static void print_earlier_bytes(FILE *out, const struct scene *scene, const struct source *source)
{
	char bytes[64] = { 0 };

	assert_in_range(source->size, 1, sizeof bytes - 1);
	assert_int_equal(replay_go_to(scene->replay, source->earlier_moment), ARRIVED);
	assert_true(tracee_read(replay_view(scene->replay)->tracee, GUEST(source->earlier_address),
				bytes, source->size));
	fprintf(out, "'%s' of %s", bytes,
		inputs_explain_result(scene->inputs, source->earlier_moment).name);
}

static void print_origin(FILE *out, const struct scene *scene, const struct origin *origin)
{
	static const char *const kinds[] = { "env",	"argument",	"directory", "file",
					     "syscall", "clock",	"random",    "schedule",
					     "code",	"uninitialised" };
	AUTO_FREE char *line = inputs_line_text(scene->inputs, origin);
	const char *value = inputs_value_of(scene->inputs, origin);

	fputs(kinds[origin->kind], out);
	if (origin->name)
		fprintf(out, " %s", origin->name);
	if (origin->path)
		fprintf(out, " %s",
			!strcmp(origin->path, folder) ? "."
			: !strncmp(origin->path, folder, strlen(folder))
				? origin->path + sizeof folder
				: origin->path);
	if (origin->kind == ORIGIN_ARGUMENT)
		fprintf(out, " %" PRIu32, origin->index);
	if (value && origin->kind != ORIGIN_DIRECTORY)
		fprintf(out, "=%s", value);
	if (origin->kind <= ORIGIN_FILE && !origin->lacks_offset)
		fprintf(out, " %" PRIu64 "+%" PRIu64, origin->offset, origin->size);
	if (line)
		fprintf(out, " line %" PRIu64 " %s", inputs_line_of(scene->inputs, origin), line);
	if (origin->error)
		fprintf(out, " %s", errno_name(origin->error).text);
}

static void check(const struct scene *scene, const struct expectation *expected, bool is_written)
{
	const struct moment mark = find_mark(scene, expected->mark);
	source_list sources = { 0 };
	AUTO_FREE char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	assert_int_equal(replay_go_to(scene->replay, mark), ARRIVED);

	const struct guest_regs regs = replay_regs(scene->replay);
	uint64_t address = regs.gpr[GPR_RDX];
	const uint64_t size = regs.gpr[GPR_R10], end = address + size;

	if (!address) {
		const struct origin result =
			inputs_explain_result(scene->inputs, call_before(scene, mark));

		print_origin(out, scene, &result);
	} else if (is_written) {
		inputs_explain_write(scene->inputs, call_before(scene, mark), address, size,
				     &sources);
	} else {
		inputs_explain_untouched(scene->inputs, mark, address, size, &sources);
	}
	vec_each(source, &sources) {
		assert_int_equal(source->address, address);
		address += source->size;
		fputs(source == sources.items ? "" : ", ", out);
		if (source->is_passed_on)
			print_earlier_bytes(out, scene, source);
		else
			print_origin(out, scene, &source->origin);
	}
	fclose(out);
	if (strcmp(text, expected->sources) != 0)
		fail_msg("%s: \"%s\", not \"%s\"", expected->mark, text, expected->sources);
	assert_true(!sources.count || address == end);
	vec_free(&sources);
}

static void check_all(const char *name, const struct expectation *expected, bool is_written)
{
	AUTO_FREE char *trace = xasprintf("%s/%s", folder, name);
	struct scene scene;

	open_scene(&scene, trace);
	for (; expected->mark; expected++)
		check(&scene, expected, is_written);
	close_scene(&scene);
}

static void reads_have_offsets_and_lines(void **state)
{
	static const struct expectation expected[] = {
		{ "first", "file given.txt 0+4 line 1 one" },
		{ "after child", "file given.txt 8+6 line 3 three" },
		{ "pread", "file given.txt 5+2 line 2 two" },
		{ "readv", "file given.txt 6+2 line 2 two, file given.txt 4+2 line 2 two" },
		{ "raced", "file given.txt" },
		{ 0 },
	};

	(void)state;
	check_all("whole", expected, true);
}

static void files_lead_to_their_writers(void **state)
{
	static const struct expectation expected[] = {
		{ "rewritten", "'aa' of write, 'bb' of pwrite64, 'aa' of write" },
		{ "aliased", "file final 0+6 line 1 cccccc" },
		{ "appended", "file log 0+4 line 1 old, 'new\n' of write" },
		{ 0 },
	};

	(void)state;
	check_all("whole", expected, true);
}

static void streams_lead_to_their_writers(void **state)
{
	static const struct expectation expected[] = {
		{ "pipe start", "'from ' of write" },
		{ "pipe rest", "'a child' of write" },
		{ "sendfile", "file given.txt 4+3 line 2 two" },
		{ "tie", "file <pipe> 0+8 line 1 samesame" },
		{ "peek", "'le' of writev" },
		{ "socket", "'left' of writev, 'RIGHT' of writev" },
		{ "thread", "'to a thread' of write" },
		{ "race", "'quick' of write, 'slow' of write" },
		{ 0 },
	};

	(void)state;
	check_all("whole", expected, true);
}

static void the_kernel_is_an_origin(void **state)
{
	static const struct expectation expected[] = {
		{ "missing", "syscall openat absent ENOENT" },
		{ "clock", "clock clock_gettime" },
		{ "getrandom", "random getrandom" },
		{ "urandom", "random /dev/urandom" },
		{ "getcwd", "directory getcwd . 0+4" },
		{ "stat", "syscall stat given.txt" },
		{ "signal", "syscall signal" },
		{ 0 },
	};

	(void)state;
	check_all("whole", expected, true);
}

static void untouched_memory_has_its_mappings_origin(void **state)
{
	static const struct expectation expected[] = {
		{ "mapped", "file given.txt 8+3 line 3 three" },
		{ "shared", "file given.txt 4+3 line 2 two" },
		{ "argument", "argument 1=word 1+2" },
		{ "argc", "argument 2 0+8" },
		{ "argv", "code" },
		{ "variable", "env COLOUR=red 0+2, env COLOUR=red 0+3" },
		{ "AT_RANDOM", "random AT_RANDOM" },
		{ "constant", "code origins" },
		{ "bss", "code origins" },
		{ "heap", "uninitialised" },
		{ "before", "file given.txt 0+3 line 1 one" },
		{ "replaced", "uninitialised" },
		{ "moved", "'moved' of mremap" },
		{ "forked", "argument 1=word 0+2" },
		{ "child argument", "'passed' of execve" },
		{ "child variable", "'blue' of execve" },
		{ 0 },
	};

	(void)state;
	check_all("whole", expected, false);
}

static void what_was_dropped_is_not_guessed(void **state)
{
	static const struct expectation untouched[] = {
		{ "late variable", "env COLOUR=red 0+3" },
		{ "late heap", "syscall dropped" },
		{ 0 },
	};
	static const struct expectation written[] = { { "late read", "file given.txt" }, { 0 } };

	(void)state;
	check_all("late", untouched, false);
	check_all("late", written, true);
}

static void given_bytes_leave_out_what_the_run_appended(void **state)
{
	AUTO_FREE char *trace = xasprintf("%s/whole", folder), *path = xasprintf("%s/log", folder);
	struct scene scene;
	char bytes[16] = { 0 };
	size_t count;

	(void)state;
	open_scene(&scene, trace);

	const struct input_file *file = inputs_files(scene.inputs, &count), *end = file + count;

	while (file < end && strcmp(file->path, path) != 0)
		file++;
	assert_true(file < end && file->was_written);
	assert_int_equal(inputs_given_bytes(scene.inputs, file, 2, bytes, sizeof bytes), 2);
	assert_string_equal(bytes, "d\n");
	assert_int_equal(inputs_given_range(scene.inputs, file, 1).size, 3);
	assert_int_equal(inputs_given_range(scene.inputs, file, 4).size, 0);

	const struct origin origin = inputs_given_origin(scene.inputs, file, 2, 1);

	assert_int_equal(inputs_line_of(scene.inputs, &origin), 1);
	close_scene(&scene);
}

static void format_1_has_its_inputs(void **state)
{
	struct scene scene;
	size_t count;

	(void)state;
	open_scene(&scene, "tests/fixtures/format-1/trace");

	const struct input_start *start = inputs_start_of(scene.inputs, 0);
	const struct input_file *files = inputs_files(scene.inputs, &count);

	assert_true(start->has_variables && count && files->is_module);
	assert_string_equal(start->arguments.items[0],
			    replay_manifest(scene.replay)->command.items[0]);
	close_scene(&scene);
}

static void layers_agree_with_a_plain_search(void **state)
{
	enum {
		RANGES = 60,
		PLACES = 120
	};
	struct layers layers = { 0 };

	(void)state;
	for (uint64_t i = 0; i < RANGES; i++)
		layers_add(&layers, i * 37 % 101, i * i % 23);
	for (uint64_t place = 0; place < PLACES; place++) {
		size_t top = NO_LAYER;

		for (size_t limit = 0; limit < RANGES; limit++) {
			uint64_t size = PLACES;

			assert_int_equal(layers_find(&layers, place, limit, &size), top);
			assert_int_equal(layers_find(&layers, place + size - 1, limit, &size), top);
			if (place >= layers.ranges.items[limit].start &&
			    place < layers.ranges.items[limit].end)
				top = limit;
		}
	}
	layers_deinit(&layers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_have_offsets_and_lines),
		cmocka_unit_test(files_lead_to_their_writers),
		cmocka_unit_test(streams_lead_to_their_writers),
		cmocka_unit_test(the_kernel_is_an_origin),
		cmocka_unit_test(untouched_memory_has_its_mappings_origin),
		cmocka_unit_test(what_was_dropped_is_not_guessed),
		cmocka_unit_test(given_bytes_leave_out_what_the_run_appended),
		cmocka_unit_test(format_1_has_its_inputs),
		cmocka_unit_test(layers_agree_with_a_plain_search),
	};

	return cmocka_run_group_tests(tests, record_runs, remove_runs);
}
