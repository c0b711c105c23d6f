/* The info command, on traces that are whole, unfinished and damaged. */
#include "common/base/alloc.h"
#include "common/base/commands.h"
#include "common/base/macros.h"
#include "common/trace/files.h"
#include "common/trace/folder.h"
#include "common/trace/manifest.h"
#include "common/trace/stream.h"
#include "tests/unit/trace_fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define INFO(...) run_in_child(info, (char *[]){ "info", __VA_ARGS__, NULL })

static int info(const void *words)
{
	char **argv = (char **)words;
	int argc = 0;

	while (argv[argc])
		argc++;
	signal(SIGPIPE, SIG_IGN); /* as main does */
	return info_command.run(argc, argv);
}

/* Makes trace.dir, and returns the recorder's descriptor for it. */
static int record(bool complete)
{
	char *command[] = { "sh", "-c", "echo 'hi'", "", "\x1b[2J\xff" };
	char *warnings[] = { "an unknown ioctl" };
	struct manifest_checkpoint checkpoints[] = {
		{ .id = 0, .thread = "1" },
		{ .id = 1, .thread = "1", .ticks = 99, .nanoseconds = 250000000 },
	};
	const struct manifest manifest = {
		.command = { command, COUNT_OF(command), 0 },
		.directory = "/home/me",
		.started = 1700000000,
		.nanoseconds = 1500000000,
		.streams = 1,
		.files = 1,
		.exit = { complete ? EXIT_SIGNAL : EXIT_UNKNOWN, SIGINT },
		.complete = complete,
		.warnings = { warnings, COUNT_OF(warnings), 0 },
		.checkpoints = { checkpoints, COUNT_OF(checkpoints), 0 },
	};
	int trace = trace_folder_create("trace.dir");
	struct stream_writer *writer = stream_create(trace, 0);
	struct file_store *store = file_store_open(trace);
	AUTO_CLOSE int fd = open("mapped", O_RDWR | O_CREAT, 0600);
	uint64_t stored_offset;

	assert_int_equal(ftruncate(fd, 1536), 0);
	assert_non_null(file_store_add(store, fd, 0, 1, &stored_offset));
	file_store_close(store);
	assert_int_equal(stream_write(writer, "records", 7), 0);
	if (complete)
		assert_int_equal(stream_finish(writer), 0);
	else
		stream_abandon(writer);
	assert_int_equal(manifest_write(trace, &manifest), 0);
	return trace;
}

static void a_whole_trace_as_text(void **state)
{
	(void)state;
	close(record(true));
	setenv("TZ", "UTC0", true);

	struct outcome outcome = INFO("trace.dir/");

	assert_string_equal(outcome.out,
			    "Command      sh -c 'echo '\\''hi'\\''' '' '\\x1b[2J\xef\xbf\xbd'\n"
			    "Directory    /home/me\n"
			    "Started      2023-11-14 22:13:20 +0000\n"
			    "Took         1.500 s\n"
			    "Exit         killed by SIGINT\n"
			    "Trace        whole\n"
			    "Streams      1, taking 31 B (7 B uncompressed)\n"
			    "Mapped files 1.5 KiB\n"
			    "Warning      an unknown ioctl\n"
			    "\n"
			    "Checkpoint    Time (s)           Ticks  Thread\n"
			    "         0       0.000               0  1\n"
			    "         1       0.250              99  1\n");
	assert_string_equal(outcome.err, "");
	assert_int_equal(outcome.status, 0);
}

static void a_whole_trace_as_json(void **state)
{
	(void)state;
	close(record(true));

	struct outcome outcome = INFO("--json");

	assert_string_equal(
		outcome.out,
		"{\"calltrace\":1,"
		"\"command\":[\"sh\",\"-c\",\"echo 'hi'\",\"\",\"\\u001b[2J\xef\xbf\xbd\"],"
		"\"exit\":{\"signal\":\"SIGINT\"},\"complete\":true,\"dropped\":false,"
		"\"directory\":\"/home/me\",\"cpu\":\"\","
		"\"started\":1700000000,\"nanoseconds\":1500000000,\"images\":1,\"files\":1,"
		"\"warnings\":[\"an unknown ioctl\"],\"checkpoints\":["
		"{\"id\":0,\"thread\":\"1\",\"image\":0,\"process\":0,\"first\":false,"
		"\"ticks\":0,\"nanoseconds\":0},"
		"{\"id\":1,\"thread\":\"1\",\"image\":0,\"process\":0,\"first\":false,"
		"\"ticks\":99,\"nanoseconds\":250000000}],"
		"\"bytes\":{\"streams\":31,\"records\":7,\"files\":1536},"
		"\"modules\":[],\"problems\":[]}\n");
	assert_int_equal(outcome.status, 0);
}

static void assert_partial(const char *cause)
{
	struct outcome json = INFO("trace.dir", "--json");
	struct outcome text = INFO("trace.dir");

	assert_int_equal(json.status, 1);
	assert_mentions(json.out, "\"complete\":false");
	assert_mentions(json.out, cause);
	assert_int_equal(text.status, 1);
	assert_mentions(text.out, "partial");
	assert_mentions(text.err, cause);
}

static void an_unfinished_trace_is_partial(void **state)
{
	(void)state;
	int trace = record(false);
	struct outcome outcome = INFO("--json");

	assert_mentions(outcome.out, "\"exit\":null");
	assert_partial("still being recorded");
	close(trace);
	assert_partial("stopped before the program ended");
}

static void damage_is_found_and_named(void **state)
{
	(void)state;
	close(record(true));
	flip_bit("trace.dir/streams/0", 40);
	assert_partial("streams/0 is damaged from byte 31");
	assert_int_equal(truncate("trace.dir/streams/0", 35), 0);
	assert_partial("streams/0 is cut short after byte 31");
	unlink("trace.dir/streams/0");
	assert_partial("streams/0 is missing");

	close(record(true));
	put_text("trace.dir/files/00112233445566778899aabbccddeeff", "other content");
	assert_partial("files/00112233445566778899aabbccddeeff is damaged");
	scratch_remove("trace.dir/files");
	assert_partial("files is missing");
	mkdir("trace.dir/files", 0755);
	assert_partial("files lacks 1 of its 1");
}

static void assert_fails(struct outcome outcome, const char *cause)
{
	assert_int_equal(outcome.status, 2);
	assert_string_equal(outcome.out, "");
	assert_mentions(outcome.err, cause);
}

static void mistakes_are_named(void **state)
{
	(void)state;
	struct outcome help = INFO("--help");

	assert_int_equal(help.status, 0);
	assert_mentions(help.out, "examples:");
	assert_fails(INFO("absent.dir"), "absent.dir");
	assert_fails(INFO("a", "--jason"), "--jason");
	assert_fails(INFO("--json=1"), "--json=1");
	assert_fails(INFO("-xy"), "-x");
	assert_fails(INFO("a", "b"), "one trace");
}

static int info_into(const void *fd)
{
	dup2(*(const int *)fd, STDOUT_FILENO);
	return info((char *[]){ "info", NULL });
}

static void a_full_disk_is_an_error_and_a_closed_pipe_is_not(void **state)
{
	(void)state;
	AUTO_CLOSE int full = open("/dev/full", O_WRONLY);
	int ends[2];

	close(record(true));
	assert_fails(run_in_child(info_into, &full), "No space");
	assert_int_equal(pipe(ends), 0);
	close(ends[0]);

	struct outcome outcome = run_in_child(info_into, &ends[1]);

	assert_int_equal(outcome.status, 0);
	assert_string_equal(outcome.err, "");
	close(ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_whole_trace_as_text),
		scratch_test(a_whole_trace_as_json),
		scratch_test(an_unfinished_trace_is_partial),
		scratch_test(damage_is_found_and_named),
		scratch_test(mistakes_are_named),
		scratch_test(a_full_disk_is_an_error_and_a_closed_pipe_is_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
