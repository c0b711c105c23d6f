/* The manifest reads back as written, and any other content is refused by name. */
#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/trace/folder.h"
#include "common/trace/manifest.h"
#include "tests/unit/trace_fixture.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define PATH "trace/manifest.json"
#define COMPACT JSON_C_TO_STRING_NOSLASHESCAPE

static const struct program_exit success = { EXIT_STATUS, 0 };

static void write_sample(struct program_exit exit)
{
	char *command[] = { "./prog", "two  words", "", "caf\xe9 \xc3\xa9\x1b\"\\\n" };
	char *warnings[] = { "an unknown ioctl" };
	struct manifest_checkpoint checkpoints[] = {
		{ .id = 0, .thread = "1" },
		{ .id = 7,
		  .stream = 1,
		  .thread = "1.2",
		  .ticks = 1ULL << 63,
		  .nanoseconds = 12345 },
	};
	const struct manifest manifest = {
		.command = { command, COUNT_OF(command), 0 },
		.directory = "/home/me",
		.started = 1700000000,
		.nanoseconds = 5000000000,
		.region = 0x7e0000000000,
		.streams = 2,
		.files = 3,
		.exit = exit,
		.complete = true,
		.warnings = { warnings, COUNT_OF(warnings), 0 },
		.checkpoints = { checkpoints, COUNT_OF(checkpoints), 0 },
	};
	AUTO_CLOSE int trace = trace_folder_create("trace");

	assert_int_equal(manifest_write(trace, &(struct manifest){ 0 }), 0);
	assert_int_equal(manifest_write(trace, &manifest), 0);
	assert_false(path_exists("trace/manifest.new"));
}

static void assert_is_sample(struct program_exit exit)
{
	struct manifest manifest;

	close(manifest_open_trace("trace/", &manifest, FAILURE_IS_FATAL));
	assert_int_equal(manifest.command.count, 4);
	assert_string_equal(manifest.command.items[1], "two  words");
	assert_string_equal(manifest.command.items[2], "");
	assert_string_equal(manifest.command.items[3], "caf\xef\xbf\xbd \xc3\xa9\x1b\"\\\n");
	assert_string_equal(manifest.directory, "/home/me");
	assert_int_equal(manifest.started, 1700000000);
	assert_int_equal(manifest.nanoseconds, 5000000000);
	assert_int_equal(manifest.region, 0x7e0000000000);
	assert_int_equal(manifest.streams, 2);
	assert_int_equal(manifest.files, 3);
	assert_int_equal(manifest.exit.kind, exit.kind);
	assert_int_equal(manifest.exit.code, exit.code);
	assert_true(manifest.complete);
	assert_string_equal(manifest.warnings.items[0], "an unknown ioctl");
	assert_int_equal(manifest.checkpoints.count, 2);
	assert_int_equal(manifest.checkpoints.items[1].id, 7);
	assert_int_equal(manifest.checkpoints.items[1].stream, 1);
	assert_string_equal(manifest.checkpoints.items[1].thread, "1.2");
	assert_int_equal(manifest.checkpoints.items[1].ticks, 1ULL << 63);
	assert_int_equal(manifest.checkpoints.items[1].nanoseconds, 12345);
	manifest_deinit(&manifest);
}

static int open_trace(const void *path)
{
	struct manifest manifest;

	return manifest_open_trace(path, &manifest, FAILURE_IS_FATAL) < 0;
}

static void assert_refused(const char *path, const char *cause)
{
	struct outcome outcome = run_in_child(open_trace, path);

	assert_int_equal(outcome.status, 2);
	assert_mentions(outcome.err, path);
	assert_mentions(outcome.err, cause);
}

static void it_reads_back_with_each_kind_of_exit(void **state)
{
	(void)state;
	const struct {
		struct program_exit exit;
		const char *json;
	} cases[] = {
		{ { EXIT_STATUS, 255 }, "{\"status\":255}" },
		{ { EXIT_SIGNAL, SIGSEGV }, "{\"signal\":\"SIGSEGV\"}" },
		{ { EXIT_UNKNOWN, 0 }, "null" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct json_object *json = program_exit_to_json(cases[i].exit);

		assert_string_equal(json_object_to_json_string_ext(json, COMPACT), cases[i].json);
		json_object_put(json);
		write_sample(cases[i].exit);
		assert_is_sample(cases[i].exit);
	}
}

static void spacing_may_change(void **state)
{
	(void)state;
	write_sample(success);

	const int tabs = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_PRETTY_TAB;
	struct json_object *document = json_object_from_file(PATH);
	AUTO_FREE char *padded =
		xasprintf("\r\n %s\r\n\r\n", json_object_to_json_string_ext(document, tabs));

	put_text(PATH, padded);
	assert_is_sample(success);
	put_text(PATH, json_object_to_json_string_ext(document, COMPACT));
	assert_is_sample(success);
	json_object_put(document);
}

static void nothing_else_may_change(void **state)
{
	(void)state;
	size_t size;

	write_sample(success);

	AUTO_FREE char *good = get_bytes(PATH, &size);

	for (size_t at = 0; at < size; at++) {
		put_bytes(PATH, good, size);
		flip_bit(PATH, at);
		assert_refused("trace",
			       strchr(good, ':') + 2 == good + at ? "format 6" : "manifest.json");
		if (at % 16 == 0 && at < size - 1) {
			put_bytes(PATH, good, at);
			assert_refused("trace", "manifest.json is damaged");
		}
	}
	put_bytes(PATH, good, size + 1);
	assert_refused("trace", "not JSON");
}

/* Sets a member, or with no value removes it, and mends the checksum as the docs describe. */
static void rewrite(const char *key, const char *value)
{
	struct json_object *document = json_object_from_file(PATH);

	json_object_object_del(document, "checksum");
	if (value)
		json_object_object_add(document, key, json_tokener_parse(value));
	else
		json_object_object_del(document, key);

	const char *text = json_object_to_json_string_ext(document, COMPACT);
	AUTO_FREE char *checksum = xasprintf("%016" PRIx64, XXH3_64bits(text, strlen(text)));

	json_object_object_add(document, "checksum", json_object_new_string(checksum));
	assert_int_equal(json_object_to_file(PATH, document), 0);
	json_object_put(document);
}

#define CHECKPOINT(image)                                                                          \
	"{\"id\":0,\"thread\":\"1\",\"image\":" #image ",\"process\":0,\"first\":true,"            \
	"\"ticks\":0,\"nanoseconds\":0}"

static void impossible_members_are_named(void **state)
{
	(void)state;
	static const struct {
		const char *key, *value, *cause;
	} cases[] = {
		{ "command", NULL, "\"command\"" },
		{ "command", "[1]", "\"command\"" },
		{ "command", "[\"a\\u0000b\"]", "\"command\"" },
		{ "directory", "null", "\"directory\"" },
		{ "images", "4294967295", "\"images\"" },
		{ "region", "-1", "\"region\"" },
		{ "complete", "1", "\"complete\"" },
		{ "exit", NULL, "\"exit\"" },
		{ "exit", "3", "\"status\"" },
		{ "exit", "{\"status\":256}", "\"status\"" },
		{ "exit", "{\"signal\":\"SIGNONE\"}", "\"signal\"" },
		{ "checkpoints", "{}", "\"checkpoints\"" },
		{ "checkpoints", "[null]", "\"id\"" },
		{ "checkpoints", "[" CHECKPOINT(0) "," CHECKPOINT(1) "]", "\"id\"" },
		{ "checkpoints", "[" CHECKPOINT(2) "]", "\"image\"" },
		{ "checkpoints", "[{\"id\":0,\"thread\":\".1\",\"thread_base\":1}]",
		  "\"thread_base\"" },
		{ "calltrace_trace", "\"1\"", "format" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		write_sample(success);
		rewrite(cases[i].key, cases[i].value);
		assert_refused("trace", cases[i].cause);
	}
	write_sample(success);
	rewrite("added_later", "[1]");
	assert_is_sample(success);
}

static void ids_stay_whole_when_their_bases_are_dropped(void **state)
{
	(void)state;
	static const struct {
		const char *rest;
		uint32_t base;
	} parts[] = { { "1", 0 }, { ".2", 1 }, { ".3", 1 }, { ".4", 2 }, { ".5", 2 }, { "", 2 } };
	static const char *const kept[] = { "1.2", "1.2.3.5", "1.2.4" };
	struct manifest manifest = { 0 };

	for (uint32_t i = 0; i < COUNT_OF(parts); i++)
		vec_push(&manifest.checkpoints,
			 (struct manifest_checkpoint){ .stream = i,
						       .thread = xstrdup(parts[i].rest),
						       .thread_base = parts[i].base });
	vec_push(&manifest.dropped_streams, (struct stream_range){ 0, 0 });
	vec_push(&manifest.dropped_streams, (struct stream_range){ 2, 3 });
	manifest_drop_checkpoints(&manifest);
	assert_int_equal(manifest.checkpoints.count, COUNT_OF(kept));
	for (size_t i = 0; i < COUNT_OF(kept); i++) {
		AUTO_FREE char *id = manifest_thread_of(&manifest.checkpoints.items[i]);

		assert_string_equal(id, kept[i]);
	}
	assert_string_equal(manifest.checkpoints.items[1].thread, ".3.5");
	manifest_deinit(&manifest);
}

static void what_is_no_trace_is_told_apart(void **state)
{
	(void)state;
	assert_refused("absent", "No such file");
	put_text("tree.json", "{}");
	assert_refused("tree.json", "is not a trace");
	mkdir("trace", 0700);
	assert_refused("trace", "is not a trace");
	close(trace_folder_create("trace"));
	assert_refused("trace", "manifest.json is missing");
	mkfifo(PATH, 0600);
	assert_refused("trace", "not a regular file");
	unlink(PATH);
	put_text(PATH, "{\"name\":\"a web app\"}");
	assert_refused("trace", "is not a trace");
	put_text(PATH, "null\n");
	assert_refused("trace", "is not a trace");
	put_text(PATH, "{\"calltrace_trace\":3}");
	assert_refused("trace", "has trace format 3");
	assert_int_equal(truncate(PATH, (off_t)MIB(65)), 0);
	assert_refused("trace", "too large");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(it_reads_back_with_each_kind_of_exit),
		scratch_test(spacing_may_change),
		scratch_test(nothing_else_may_change),
		scratch_test(impossible_members_are_named),
		cmocka_unit_test(ids_stay_whole_when_their_bases_are_dropped),
		scratch_test(what_is_no_trace_is_told_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
